"""Audition on 25 real projects, held against their own suites: `python tests/bench/proving_ground [PROJECT...]`."""

import argparse
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import msgspec
from catalogue import ENTRIES, GROUND, Subject, install_tools
from drawing import draw
from plain_suite import PlainSuite
from table import faults, table
from trial import Outcome, try_function


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", metavar="PROJECT", help="the default is all of projects.toml")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2, help="projects at a time")
    parser.add_argument(
        "--resume", action="store_true", help="use the results of projects that an earlier run finished"
    )
    options = parser.parse_args()
    if unknown := set(options.projects) - set(ENTRIES):
        parser.error(f"not in projects.toml: {', '.join(unknown)}")
    names = options.projects or list(ENTRIES)
    install_tools()
    with ThreadPoolExecutor(options.jobs) as pool:
        results = dict(zip(names, pool.map(lambda name: prove(name, options.seed, options.resume), names), strict=True))
    print(table(results))


def prove(name, seed, resume):
    file = GROUND / name / f"outcomes-{seed}.json"
    if not (resume and file.exists()):
        subject = Subject(name)
        suite = PlainSuite(subject)
        for folder in (".cache/audition", ".local/share/audition"):  # what Audition learned in an earlier run
            shutil.rmtree(subject.home / folder, ignore_errors=True)
        outcomes = []
        for function in draw(subject, suite, seed):
            outcomes.append(outcome := try_function(subject, suite, function))
            print(f"{name} {function.target} {outcome.run_seconds:.0f} s", *faults(outcome), sep="\n  ", flush=True)
        file.write_bytes(msgspec.json.encode((suite.seconds, outcomes)))
    return msgspec.json.decode(file.read_bytes(), type=tuple[float, list[Outcome]])


main()
