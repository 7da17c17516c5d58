"""Branches, worktrees and patches: reading them, choosing among them, and committing one."""

import os

import pytest

from review.bags import (
    BAG,
    BROKEN,
    FAITHFUL,
    KEEPS_REPEATS,
    SHOWS_REPEATS,
    TEST_FILE,
    TESTS,
    behaviours,
    branch,
    review,
)

slow = pytest.mark.slow


@slow
def test_the_faithful_attempt_is_recommended_and_committed_whole(bag, tmp_path):
    project, worktree = bag(), tmp_path / "third"
    branch(project, "first", {"bag.py": BROKEN})
    branch(project, "second", {"bag.py": KEEPS_REPEATS})
    project.git("worktree", "add", "--quiet", "--detach", worktree)
    (worktree / "bag.py").write_text(FAITHFUL)
    (worktree / "run.sh").write_text("#!/bin/sh\n")
    (worktree / "run.sh").chmod(0o755)
    project.write({"mine.txt": "precious\n", TEST_FILE: TESTS + "# a thought\n"})

    answer = review(project, "first", "second", worktree)
    assert (answer.code, answer.verdicts, answer["recommended"]) == (0, ["failed", "passed", "passed"], "c3")
    assert answer["disagreements"][0]["call"] == "tidy([2, 2])"
    assert project.audition("accept").code == 0
    assert project.git("show", "HEAD:bag.py") == project.read("bag.py") == FAITHFUL
    assert project.git("ls-tree", "HEAD", "run.sh").startswith("100755") and os.access(project.root / "run.sh", os.X_OK)
    assert project.git("status", "--porcelain") == f" M {TEST_FILE}\n?? mine.txt\n"
    assert project.audition("verify", "--rerun").code == 0


@slow
def test_each_attempt_meets_the_others_new_tests_and_an_answer_chooses(bag):
    project = bag()
    branch(project, "first", {"bag.py": FAITHFUL})
    branch(project, "second", {"bag.py": KEEPS_REPEATS, TEST_FILE: TESTS + SHOWS_REPEATS})
    answer = review(project, "first", "second")
    assert "0/1" in project.audition("show", as_json=False).stdout
    answered = project.audition("answer", answer["run"], answer["candidates"][0]["group"])
    assert (answered.verdicts, answered["recommended"]) == (["passed", "failed"], "c1")
    assert project.audition("accept").code == 0
    assert "test_tidy_of_" in project.git("show", f"HEAD:{TEST_FILE}") and not project.git("status", "--porcelain")


@slow
def test_accepting_the_working_tree_commits_what_was_reviewed(bag):
    project = bag({"gone.txt": "old\n"})
    project.write({"bag.py": FAITHFUL, "NEWS": "Tidier.\n", "logo.bin": b"\0\xff", "gone.txt": None})
    review(project)
    project.git("add", "NEWS", "logo.bin")
    project.write({"later.txt": "mine\n"})
    assert project.audition("accept", "-m", "Tidy up").code == 0
    assert project.git("status", "--porcelain") == "?? later.txt\n"
    assert "Audition-Function: bag.py::tidy" in project.git("log", "-1")
    assert project.audition("verify", "--rerun").code == 0


@slow
def test_an_edit_after_the_review_is_neither_committed_nor_lost(bag):
    project = bag()
    project.write({"bag.py": FAITHFUL})
    review(project)
    project.write({"bag.py": KEEPS_REPEATS})
    before = project.state()
    assert "bag.py" in project.audition("accept").refusal
    assert project.state() == before


@slow
def test_a_branch_is_held_against_its_merge_base(bag):
    project = bag()
    branch(project, "feature", {"bag.py": KEEPS_REPEATS})
    project.commit({"bag.py": BAG.replace("n, LIMIT", "n, 5")})
    assert behaviours(review(project, "feature")) == {"tidy": "differs"}
    project.git("checkout", "--quiet", "feature")
    assert behaviours(review(project, "--base", "main")) == {"tidy": "differs"}


@slow
@pytest.mark.parametrize(
    "saved",
    [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), lambda text: text.rstrip("\n").encode()],
    ids=["clean", "from Windows", "with no last line end"],
)
def test_a_patch_file(bag, saved):
    project = bag()
    project.write({"bag.py": KEEPS_REPEATS})
    (project.home / "a.patch").write_bytes(saved(project.git("diff")))
    project.write({"bag.py": BAG})
    assert behaviours(review(project, project.home / "a.patch")) == {"tidy": "differs"}


def test_what_cannot_be_read_gets_a_clear_line(bag):
    project = bag()
    assert "nowhere" in project.audition("review", "--base", "nowhere").refusal
    assert "nothing" in project.audition("review", "nothing").refusal
    project.write({"notes.txt": "This is no patch.\n"})
    assert "notes.txt" in project.audition("review", "notes.txt").refusal
    (project.home / "a.patch").write_bytes(b"--- /dev/null\n+++ b/caf\xe9.txt\n@@ -0,0 +1 @@\n+x\n")
    assert "is not UTF-8" in project.audition("review", project.home / "a.patch").refusal
    project.write({"bag.py": BAG + "\ndef half(:\n"})
    answer = project.audition("review", as_json=False)
    assert answer.code == 1 and "bag.py" in answer.stdout and "line 15" in answer.stdout


@slow
def test_what_no_test_can_vouch_for_is_named(bag):
    project = bag({"requirements.txt": "one\n"})
    project.write({"requirements.txt": "two\n", "model.bin": b"\0", "fast.c": "int n;\n", "bag.py": FAITHFUL})
    answer = review(project)
    assert answer.code == 0
    assert all(any(name in hint for hint in answer["hints"]) for name in ("requirements.txt", "model.bin", "fast.c"))
    accepted = project.audition("accept", as_json=False)
    assert "whatever fast.c now holds" in accepted.stdout and "requirements" in accepted.stdout, accepted.text


@slow
def test_a_recheck_shows_what_differs_from_the_record(bag):
    project = bag()
    project.write({"bag.py": FAITHFUL})
    review(project)
    assert project.audition("accept").code == 0
    project.write({"bag.py": KEEPS_REPEATS})

    strict = project.audition("recheck", "bag.py::tidy", "--strict")
    assert (strict.code, strict["recorded"], strict["differences"][0]["call"]) == (1, False, "tidy([2, 2])")
    assert [own["state"] for own in project.audition("status")["functions"]] == ["edited"]
    usual = project.audition("recheck", "bag.py::tidy", as_json=False)
    assert usual.code == 0 and "tidy([2, 2])" in usual.stdout
    assert [own["state"] for own in project.audition("status")["functions"]] == ["current"]


@slow
def test_attempts_at_a_new_function_say_what_their_comparison_left_out(bag):
    project = bag(search=True)
    tests = TESTS + "\n\ndef test_slug():\n    assert slug('Hello World') == 'hello-world'\n"
    for name, body in (("one", "'-'.join(title.lower().split())"), ("two", "title.lower().replace(' ', '-')")):
        branch(project, name, {"bag.py": f"{BAG}\n\ndef slug(title):\n    return {body}\n", TEST_FILE: tests})
    said = project.audition("review", "one", "two", as_json=False).stdout
    assert "slug(" in said and "Those that pass" in said  # as a question, or as an input too unusual to count


@slow
def test_a_failing_review_counts_its_cause_once_and_says_how_to_go_on(bag):
    project = bag()
    project.write({"bag.py": BROKEN})
    said = project.audition("review", "--base", "main", as_json=False).stdout
    assert "differs, and test_order fails" in said and "1 thing to decide" in said
    assert "Next: audition review --base main" in said and "Its diff, and its tests' output" in said


@slow
def test_a_new_function_that_no_test_calls_is_committed_and_said_to_be_untested(bag):
    project = bag()
    project.write({"bag.py": project.read("bag.py") + "\n\ndef size(items):\n    return len(items)\n"})
    review(project)
    accepted = project.audition("accept", as_json=False)
    assert accepted.code == 0 and "No test ran size." in accepted.stdout
    assert project.git("log", "-1", "--format=%s") == "Add size\n"


@slow
def test_a_review_says_that_compiled_code_was_not_built_again(bag):
    project = bag({"speedups.c": "int one = 1;\n"})
    project.write({"bag.py": FAITHFUL, "speedups.c": "int one = 2;\n"})
    assert "whatever speedups.c now holds" in " ".join(project.audition("review", as_json=False).stdout.split())
