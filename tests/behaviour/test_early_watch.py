"""Versions that have passed are watched while the model is still writing the others."""

import pytest

from fake_model import FakeModel
from projects import eventually, fenced

SOURCE = "SEEN = []\n\n\ndef f(n):\n    return n + n"
# The function's text is rewritten to be watched, so only then does its code name the guest's recorder.
TESTS = """
    def test_it():
        assert f(3) > 0
        with open({log!r}, "a") as log:
            log.write("w" * ("recording" in f.__code__.co_names))
"""


@pytest.fixture
def two_replies(small, tmp_path):
    """Gives the run, and how many watched runs it took. The second reply waits until two have been made."""
    log = tmp_path / "watched"
    log.touch()

    def run(first, second):
        project, waiting = small(SOURCE, TESTS.format(log=str(log))).project, [first, second]

        def answer(_):
            eventually(lambda: len(waiting) == 2 or len(log.read_text()) == 2)
            return fenced(f"def f(n):\n    {waiting.pop(0)}")

        with FakeModel(answer) as model:
            project.env |= model.variables | {"AUDITION_JOBS": "2", "AUDITION_CONCURRENCY": "1"}
            project.env["AUDITION_SANDBOX"] = "none"  # so that the tests can write the log
            found = project.audition("run", "m.py::f", "-n", 2)
        assert found.verdicts == ["passed", "passed"], found.text
        return found, len(log.read_text())

    return run


def test_no_version_is_watched_again_after_the_last_reply(two_replies):
    run, watched = two_replies("return 2 * n", "return n * 2")
    assert watched == 3 and len({candidate["group"] for candidate in run["candidates"]}) == 1


@pytest.mark.parametrize("second", ["return n * n", "SEEN.append(n); return n + n"], ids=["result", "new variable"])
def test_a_later_reply_is_told_apart_from_those_that_were_watched_before_it(two_replies, second):
    run, _ = two_replies("return 2 * n", second)
    assert [bool(candidate["differs_from_current"]) for candidate in run["candidates"]] == [False, True]
