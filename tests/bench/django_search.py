"""Inputs a second that a review's search compares, where the tests use Django's database.

Usage: python tests/bench/django_search.py [--audition PROGRAM] [--seconds N] [CASE ...]

The time is what a review takes beyond one with no search, so it includes starting the search and telling noise apart.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("proving_ground")))

from catalogue import Subject
from subjects import edit

# The project, the function that is edited, and whether the tests keep Django's own slow hashing of passwords.
CASES = {
    "comments": ("django-contrib-comments", "django_comments/views/moderation.py::perform_flag", False),
    "filter": ("django-filter", "django_filters/filters.py::RangeFilter.filter", False),
    "guardian": ("django-guardian", "guardian/shortcuts.py::get_users_with_perms", False),
    "guardian-as-released": ("django-guardian", "guardian/shortcuts.py::get_users_with_perms", True),
}


def review(program, project, target, seconds):
    """Of a faithful edit: the inputs, and the seconds that it took."""
    project.git("checkout", "--quiet", "--", ".")
    edit(project.root, target, time.time_ns())
    env = {**project.env, "AUDITION_COMPARE_SECONDS": str(seconds), "AUDITION_BUDGET_SECONDS": str(seconds)}
    started = time.monotonic()
    done = subprocess.run([program, "review", "--json"], cwd=project.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    (function,) = json.loads(done.stdout)["candidates"][0]["functions"]
    return function["inputs"], time.monotonic() - started


def measure(program, case, seconds):
    name, target, hashes_slowly = CASES[case]
    project = Subject(name)
    if hashes_slowly:
        project.env["AUDITION_PYTEST_ARGS"] = "-k GetUsersWithPermsTest"  # the whole suite would take many minutes
        for path, line in project.entry.appended.items():
            project.commit({path: project.read(path).replace(line, "")})
    review(program, project, target, 0)  # the first also makes worktrees, and learns which tests matter
    without, with_search = (review(program, project, target, limit) for limit in (0, seconds))
    project.restore()
    return [more - less for more, less in zip(with_search, without, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--audition", default=Path(sys.executable).with_name("audition"), help="the build to measure")
    parser.add_argument("--seconds", type=int, default=20, help="of each search")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - CASES.keys():
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    print("| case | inputs | seconds | a second |\n|---|---|---|---|")
    for case in arguments.cases or CASES:
        inputs, seconds = measure(arguments.audition, case, arguments.seconds)
        print(f"| {case} | {inputs} | {seconds:.1f} | {inputs / seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
