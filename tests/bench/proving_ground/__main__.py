"""Audition on 25 real projects, held against their own suites: `python tests/bench/proving_ground [PROJECT...]`."""

import argparse
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import msgspec
from catalogue import ENTRIES, GROUND, Subject, install_tools
from drawing import draw
from plain_suite import PlainSuite
from table import faults, table
from trial import Outcome, try_function
from warm_and_cold import Compared, compare_with_cold, summary


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", metavar="PROJECT", help="the default is all of projects.toml")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2, help="projects at a time")
    parser.add_argument(
        "--resume", action="store_true", help="use the results of projects that an earlier run finished"
    )
    parser.add_argument("--functions", type=int, help="the most that are drawn from one project")
    parser.add_argument("--cold", action="store_true", help="hold the verdicts against cold ones, and accept nothing")
    options = parser.parse_args()
    if unknown := set(options.projects) - set(ENTRIES):
        parser.error(f"not in projects.toml: {', '.join(unknown)}")
    names = options.projects or list(ENTRIES)
    install_tools()
    with ThreadPoolExecutor(options.jobs) as pool:
        results = dict(zip(names, pool.map(lambda name: prove(name, options), names), strict=True))
    print(summary(results) if options.cold else table(results))


def prove(name, options):
    file = GROUND / name / f"{'cold' if options.cold else 'outcomes'}-{options.seed}.json"
    if not (options.resume and file.exists()):
        subject = Subject(name)
        suite = PlainSuite(subject)
        for folder in (".cache/audition", ".local/share/audition"):  # what Audition learned in an earlier run
            shutil.rmtree(subject.home / folder, ignore_errors=True)
        outcomes = []
        for function in islice(draw(subject, suite, options.seed), options.functions):
            outcome = compare_with_cold(subject, function) if options.cold else try_function(subject, suite, function)
            outcomes.append(outcome)
            found = outcome.faults if options.cold else faults(outcome)
            print(f"{name} {function.target} {outcome.run_seconds:.0f} s", *found, sep="\n  ", flush=True)
        file.write_bytes(msgspec.json.encode((suite.seconds, outcomes)))
    return msgspec.json.decode(file.read_bytes(), type=tuple[float, list[Compared if options.cold else Outcome]])


main()
