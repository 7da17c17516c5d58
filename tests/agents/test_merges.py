"""A review during a merge leaves out what the merge only carries in."""

import os
import subprocess

import pytest

from review.bags import BAG, FAITHFUL, KEEPS_REPEATS, TEST_FILE, TESTS, behaviours, branch, review

pytestmark = pytest.mark.slow

RED = {"tests/test_red.py": "def test_red():\n    assert False\n"}


def merge(project, ours, theirs):
    branch(project, "theirs", theirs)
    project.commit(ours)
    project.git("merge", "--no-commit", "theirs", check=False)


@pytest.mark.parametrize("git", ["", "NEWEST_GIT"])
def test_only_the_resolution_is_reviewed(bag, git):
    if git and not os.environ.get(git):
        pytest.skip(f"{git} names no git")
    if git:
        bag.env["PATH"] = os.pathsep.join((os.path.dirname(os.environ[git]), bag.env["PATH"]))
    theirs = KEEPS_REPEATS.replace("LIMIT = 10", "LIMIT = 20")
    merge(bag, {"bag.py": FAITHFUL}, {"bag.py": theirs, **RED})
    for resolved in (theirs, FAITHFUL.replace("LIMIT = 10", "LIMIT = 20")):
        bag.write({"bag.py": resolved})
        assert review(bag).code == 0

    bag.write({"bag.py": theirs.replace("sorted(items)", "sorted(items * (1 + len(items) % 3))")})
    bag.git("add", "bag.py")
    before, found = bag.state(), review(bag, "--staged")
    assert (found.code, behaviours(found)) == (1, {"tidy": "differs"})
    assert "merge" in bag.audition("accept").refusal and bag.state() == before
    assert subprocess.run(["git", "cat-file", "-e", found["base"]], cwd=bag.root).returncode  # not in the user's folder


def test_what_the_two_sides_break_only_together_is_found(bag):
    ours = {"tests/test_label.py": "import bag\n\ndef test_label():\n    assert bag.label(1) == '1 items'\n"}
    merge(bag, ours, {"bag.py": BAG.replace(" items", " things"), TEST_FILE: TESTS + "\n# More.\n"})
    found = review(bag, "--staged")
    assert found.code == 1 and "test_label" in found["candidates"][0]["reason"]


def test_a_branch_is_not_blamed_for_the_base_that_it_merges(bag):
    merge(bag, {"notes.py": "X = 1\n"}, {"bag.py": KEEPS_REPEATS})
    assert review(bag, "--base", "theirs").code == 0
