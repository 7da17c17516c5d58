"""One map serves every branch, worktree and command, and grows over runs that are too short to finish it."""

import copy

import pytest

from projects import RIGHT, SOLVED, TESTS, WRONG

OTHER = "def other():\n    return 1\n"
THROUGH_DISCOUNT = "from prices import discount\ndef other():\n    return discount(1, 0)\n"
COUNTED = "tests/test_other.py::test_counted"


def with_a_counted_test(make, tally, seconds):
    """`test_counted` adds a dot to `tally` each time that it runs. The first time, it takes these seconds."""
    test = f"""\
import time
from other import other

def test_counted():
    with open({str(tally)!r}, "a") as tally:
        time.sleep(0.15 if tally.tell() else {seconds})
        tally.write(".")
    assert other()
"""
    project = make({"prices.py": SOLVED, "other.py": OTHER, "tests/test_other.py": test})
    project.env["AUDITION_SANDBOX"] = "none"  # so that the tally can be written
    return project


def test_another_worktree_uses_the_map_and_another_branch_renews_what_differs(make, tmp_path):
    project = with_a_counted_test(make, tally := tmp_path / "tally", 0.15)
    assert project.run(RIGHT).verdicts == ["passed"]
    worktree = copy.copy(project)
    worktree.root = tmp_path / "worktree"
    project.git("worktree", "add", "--quiet", "-b", "elsewhere", str(worktree.root))
    worktree.commit({"NEWS": "Words.\n"})
    python = ["--python", project.root / ".venv/bin/python"]
    assert (worktree.run(WRONG, flags=python).verdicts, tally.read_text()) == (["failed"], ".")

    worktree.commit({"other.py": THROUGH_DISCOUNT})
    assert COUNTED in worktree.run(RIGHT, flags=python)["tests"]
    assert COUNTED not in project.run(RIGHT)["tests"]


def test_each_run_goes_on_where_the_last_one_stopped(make):
    waiting = "".join(f"def test_{number}():\n    __import__('time').sleep(0.3)\n" for number in range(3))
    project = make({"tests/test_prices.py": TESTS, "tests/test_waiting.py": waiting})
    project.env["AUDITION_PROBE_SECONDS"] = "0.25"
    left = [project.run(RIGHT)["selection"]["unprobed"]]
    while left[-1]:
        left.append(project.run(RIGHT)["selection"]["unprobed"])
        assert len(left) < 8
    assert left[0] > 0 and left == sorted(left, reverse=True)


@pytest.mark.slow
def test_a_review_leaves_out_a_long_test_only_while_the_change_cannot_reach_it(make, tmp_path):
    project = with_a_counted_test(make, tally := tmp_path / "tally", 10.1)
    project.write({"prices.py": SOLVED.replace("max(0, ", "max(0 * 0, ")})
    assert (project.audition("review").code, tally.read_text()) == (0, ".")
    project.write({"prices.py": SOLVED.replace("max(0, ", "max(0 + 0, ")})
    shown = project.audition("review", as_json=False)
    assert (shown.code, tally.read_text()) == (0, ".")
    assert "only an accept runs them" in " ".join(shown.text.split())

    project.write({"other.py": OTHER.replace("1", "0")})
    assert project.audition("review").verdicts == ["failed"]
