"""A review of a linter's automatic fixes to a whole project: its time, and the memory of Audition and its processes.

Usage: python tests/bench/autofix.py [--audition PROGRAM] [--budget SECONDS] [PROJECT ...]
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from subjects import fetch

SOURCES = {"bottle": "bottle.py", "boltons": "boltons"}
RULES = "UP,SIM,C4,RET,PIE,B,PERF,FURB,RUF,PLR,E,F"


def megabytes(process):
    """Its proportional share, so that the pages which forks share count once."""
    try:
        return int(re.search(r"Pss: +(\d+)", Path(f"/proc/{process}/smaps_rollup").read_text())[1]) / 1024
    except (OSError, TypeError):  # it has ended
        return 0


def descendants(process):
    try:
        children = [
            child for file in Path(f"/proc/{process}/task").glob("*/children") for child in file.read_text().split()
        ]
    except OSError:
        return []
    return [each for child in children for each in (child, *descendants(child))]


def measure(program, flags, name, home):
    project, _ = fetch(name, home)
    del project.env["AUDITION_COMPARE_SECONDS"], project.env["AUDITION_MUTANTS"]
    fix = ["check", "--isolated", "--no-cache", "--fix", "--unsafe-fixes", "--select", RULES, SOURCES[name]]
    subprocess.run([sys.executable, "-m", "ruff", *fix], cwd=project.root, capture_output=True)
    started, own, whole = time.monotonic(), 0, 0
    with (home / "output").open("w") as output:
        review = subprocess.Popen(
            [program, "review", "--json", *flags],
            cwd=project.root,
            env=project.env,
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        while review.poll() is None:
            own = max(own, megabytes(review.pid))
            whole = max(whole, sum(map(megabytes, (review.pid, *descendants(review.pid)))))
            time.sleep(0.25)
    seconds, (change,) = time.monotonic() - started, json.loads((home / "output").read_text())["candidates"]
    project.git("checkout", "--quiet", "--", ".")
    behaviours = Counter(function["behaviour"] for function in change["functions"])
    print(f"{name}: {seconds:.0f} s, {own:.0f} MB in Audition and {whole:.0f} MB in all; tests {change['verdict']}")
    print(f"  {len(change['functions'])} functions:", ", ".join(f"{n} {kind}" for kind, n in behaviours.most_common()))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("projects", nargs="*", default=list(SOURCES))
parser.add_argument("--audition", default=shutil.which("audition"))
parser.add_argument("--budget", help="search for this long, even where the fixes fail a test")
options = parser.parse_args()
for project_name in options.projects:
    with tempfile.TemporaryDirectory() as folder:
        measure(options.audition, ["--budget", options.budget] if options.budget else [], project_name, Path(folder))
