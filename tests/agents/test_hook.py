"""The stop hook, given each agent's event."""

import json
import subprocess

import pytest

from review.bags import BAG, FAITHFUL, KEEPS_REPEATS, TEST_FILE, TESTS


def stop(project, encoding="utf-8", **event):
    event = {"hook_event_name": "Stop", "cwd": str(project.root / "tests"), "stop_hook_active": False} | event
    answer = project.audition("hook", as_json=False, stdin=json.dumps(event).encode(encoding))
    assert answer.code == 0
    return json.loads(answer.stdout or "{}")


def runs(project):
    return project.audition("show")["error"]


@pytest.mark.slow
def test_each_finding_sends_the_agent_back_once(bag):
    bag.write({"bag.py": KEEPS_REPEATS})
    said = stop(bag)
    assert said["decision"] == "block" and "    tidy([2, 2])\n  current: [2]\n  candidate: [2, 2]" in said["reason"]
    first = runs(bag)
    assert stop(bag, stop_hook_active=True) == {} and runs(bag) == first  # nothing changed, so nothing ran

    silenced = TESTS.replace("def test_cap", "import pytest\n@pytest.mark.skip\ndef test_cap")
    bag.write({"bag.py": KEEPS_REPEATS.replace("min(", "max("), TEST_FILE: silenced})
    reason = stop(bag, stop_hook_active=True)["reason"]
    assert "test_cap was skipped" in reason and "tidy(" not in reason

    bag.write({"bag.py": FAITHFUL, TEST_FILE: TESTS})
    assert stop(bag, stop_hook_active=True) == {}
    bag.write({"bag.py": KEEPS_REPEATS})
    assert stop(bag)["decision"] == "block"  # it was mended, and has come back


@pytest.mark.slow
def test_an_agent_that_keeps_breaking_new_things_is_let_go(bag):
    def after_a_new_failure(number):
        bag.write({"tests/test_new.py": f"def test_{number}():\n    assert False\n"})
        return stop(bag, stop_hook_active=number > 0)

    assert [bool(after_a_new_failure(number)) for number in range(4)] == [True, True, True, False]


def test_cursors_event_and_reply(bag):
    bag.write({"bag.py": KEEPS_REPEATS})
    event = {"hook_event_name": "stop", "cwd": None, "workspace_roots": [str(bag.home), str(bag.root)], "loop_count": 0}
    assert stop(bag, status="aborted", **event) == {}
    assert "tidy([2, 2])" in stop(bag, "utf-8-sig", status="completed", **event)["followup_message"]


def test_with_no_change_to_code_it_neither_runs_nor_imports_a_review(bag):
    bag.write({"README.md": "Words.\n"})
    event = json.dumps({"cwd": str(bag.root)})
    env = bag.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(bag.command("hook"), env=env, input=event, text=True, capture_output=True)
    assert (done.returncode, done.stdout) == (0, "") and "audition.testing" not in done.stderr


def test_nothing_that_goes_wrong_fails_the_turn_or_blocks(bag):
    for garbage in (b"", b"\xff", b"[1]", b'{"cwd": 3}', rb'{"cwd": "\u0000"}', b"[" * 100_000):
        answer = bag.audition("hook", as_json=False, stdin=garbage)
        assert (answer.code, answer.stdout) == (0, "") and "not an agent's stop event" in answer.text
    assert "over 16 MB" in bag.audition("hook", as_json=False, stdin=b" " * (16 * 2**20 + 1)).text
    bag.write({"bag.py": BAG + "\nX = 1\n"})
    bag.env["AUDITION_PYTHON"] = "no-such-python"
    assert "no Python at no-such-python" in stop(bag)["systemMessage"]
    bag.write({"bag.py": BAG + "\nX = 2\n"})
    assert stop(bag) == {}
