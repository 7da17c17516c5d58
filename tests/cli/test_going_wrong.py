"""What the terminal says when candidates differ, or things go wrong."""

import signal
import subprocess

import pytest

from fake_model import Cut, FakeModel, Raw, failure
from projects import ALSO_RIGHT, LOOSE_TESTS, RIGHT, SOLVED, TARGET, WRONG, reply

TESTS = "tests/test_prices.py"
ONLY_TEST = "from prices import discount\n\ndef test_all():\n    assert discount(80, 150) == 0\n"


def test_nothing_passes(make):
    shown = make({TESTS: ONLY_TEST}).run(WRONG, reply("return price"), as_json=False).stdout
    assert "all 2 fail `test_all`" in shown and "exclude" not in shown
    assert shown.split("Next: ")[1].startswith("audition refine r-")


@pytest.mark.slow
def test_the_current_functions_result_can_be_the_answer_and_is_added_once(make):
    project = make({TESTS: LOOSE_TESTS, "prices.py": SOLVED})
    first = project.run(WRONG, reply("return abs(price - price * percent / 100)"), ALSO_RIGHT)
    assert [question["current"] for question in first["disagreements"]] == ["0"]
    for _ in range(2):
        shown = project.audition("answer", first["run"], "current", as_json=False).stdout
    assert project.read(TESTS).count("def test_discount_of_") == 1
    assert shown.split("Next: ")[1].splitlines()[0].split()[4] == "--with-tests"


@pytest.mark.slow
def test_a_cancel_keeps_what_was_checked_and_points_to_an_earlier_pass(make):
    project, replies = make(), [WRONG]
    earlier = project.run(RIGHT)["run"]
    with FakeModel(lambda _: replies.pop() if replies else Raw("", hang=True)) as model:
        project.env |= model.variables | {"AUDITION_CONCURRENCY": "1"}
        command = project.command("run", TARGET, "-n", "2")
        with subprocess.Popen(command, cwd=project.root, env=project.env, stderr=subprocess.PIPE, text=True) as process:
            assert "Waiting for the model\n" in list(iter(process.stderr.readline, "c1 failed 2/3\n"))
            process.send_signal(signal.SIGINT)
            said = process.stderr.read()
        assert process.returncode == 130 and "(0/1 pass, 1 cancelled) can still be used" in said
        cancelled = said.split("audition show ")[1].split()[0]
        assert f"or: audition show {earlier}" in project.audition("show", as_json=False).stdout

        replies.append(RIGHT)
        refined = project.audition("refine", cancelled, "c1", "clamp at zero")
        assert refined.verdicts == ["failed", "passed"] and refined["stats"]["pass_at_k"] == {}


@pytest.mark.slow
def test_a_revision_that_is_lost_or_fails_says_why(make):
    project = make()
    project.run(WRONG)
    with FakeModel([failure(500, "Out of order", {"x-should-retry": "false"}), reply("return 0")]) as model:
        project.env |= model.variables
        lost, failed = (project.audition("refine", "c1", f"try {n}", as_json=False) for n in (1, 2))
    assert lost.code == 1 and "The model gave no revision of c1" in lost.stdout and "Out of order" in lost.stdout
    assert failed.code == 1 and "c3, the revision of c1, does not pass: `test_half`" in failed.stdout


@pytest.mark.slow
def test_no_repair_is_bought_for_a_cut_off_reply_and_a_lost_one_is_not_held_against_the_model(make):
    project = make()
    with FakeModel([Cut(""), failure(500, "Out of order", {"x-should-retry": "false"})]) as model:
        project.env |= model.variables
        shown = project.audition("run", TARGET, "-n", 2, "--repair", 1, as_json=False).stdout
    assert len(model.requests) == 2 and "Raise `max_tokens`, or lower `effort`" in shown
    assert "0/1 pass, 1 request failed" in shown


def test_a_test_as_the_target_is_pointed_out(make):
    shown = make({"prices.py": SOLVED}).run(RIGHT, target=f"{TESTS}::test_half", as_json=False).stdout
    assert "`test_half` is itself a test" in shown
