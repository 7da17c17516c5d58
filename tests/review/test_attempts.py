"""Several attempts at one change are held to the same tests, and asked about only what is shown."""

import pytest

from review.bags import BAG, FAITHFUL, KEEPS_REPEATS, TEST_FILE, TESTS, branch, review

pytestmark = pytest.mark.slow
RED = "\n\ndef test_none():\n    assert tidy(None) == []\n"
MENDED = BAG.replace("set(items)", "set(items or ())")


@pytest.mark.parametrize(
    "tests",
    [TESTS + RED, TESTS, TESTS + RED.replace("tidy(None)", "tidy([])")],
    ids=["left red", "removed", "weakened"],
)
def test_a_test_that_one_attempt_turns_green_counts_for_all(bag, tests):
    project = bag({TEST_FILE: TESTS + RED})
    branch(project, "misses", {"bag.py": FAITHFUL, TEST_FILE: tests})
    branch(project, "mends", {"bag.py": MENDED})
    answer = review(project, "misses", "mends")
    misses = answer["candidates"][0]
    assert (answer.verdicts, answer["recommended"]) == (["failed", "passed"], "c2")
    assert (misses["passed"], misses["total"]) == (3, 4) and "test_none" in misses["reason"]


def test_an_answer_is_about_the_call_that_was_shown(bag):
    project = bag()
    both = BAG.replace("n, LIMIT", "n, 20")
    branch(project, "one", {"bag.py": both})
    branch(project, "two", {"bag.py": KEEPS_REPEATS.replace("n, LIMIT", "n, 20")})
    asked = review(project, "one", "two")
    assert asked["disagreements"][0]["call"] == "tidy([2, 2])"
    assert "Answer A, B" in project.audition("answer", asked["run"], "candidate").refusal
    answered = project.audition("answer", asked["run"], "current")
    assert project.read(TEST_FILE).endswith("assert tidy([2, 2]) == [2]\n")
    assert answered.verdicts == ["passed", "failed"]


def test_an_attempt_with_tests_of_its_own_is_accepted_after_an_answer(bag):
    project = bag()
    for name, source in (("one", MENDED), ("two", MENDED.replace("set(items or ())", "items or ()"))):
        branch(project, name, {"bag.py": source, TEST_FILE: TESTS + RED.replace("none", name)})
    answered = project.audition("answer", review(project, "one", "two")["run"], "A")
    accepted = project.audition("accept", answered["run"], "c1")
    assert accepted.code == 0, accepted.text
    committed = project.git("show", f"HEAD:{TEST_FILE}")
    assert committed.count("def test_") == 5 and "test_one" in committed and not project.git("status", "--porcelain")


def test_a_secret_in_a_worktree_that_has_since_been_removed_is_not_committed(bag, tmp_path):
    project, worktree = bag(), tmp_path / "attempt"
    project.git("worktree", "add", "--quiet", "--detach", worktree)
    (worktree / "bag.py").write_text(FAITHFUL)
    (worktree / "credentials.json").write_text('{"key": "made up"}')
    run = review(project, worktree)["run"]
    project.git("worktree", "remove", "--force", worktree)
    assert project.audition("accept", run, "c1")["left_untracked"] == ["credentials.json"]
    assert project.git("show", "--name-only", "--format=").split() == ["bag.py"]
