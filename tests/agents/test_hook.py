"""The hook, given each agent's events."""

import json
import os
import re
import subprocess

import pytest

from projects import Checkout, eventually
from review import vouchers
from review.bags import BAG, BROKEN, FAITHFUL, KEEPS_REPEATS, TEST_FILE, TESTS, branch

NO_CAP = BAG.replace("min(n, LIMIT)", "n")


def stop(project, encoding="utf-8", **event):
    event = {"hook_event_name": "Stop", "session_id": "one", "cwd": str(project.root / "tests")} | event
    answer = project.audition("hook", as_json=False, stdin=json.dumps(event).encode(encoding))
    assert answer.code == 0
    return json.loads(answer.stdout or "{}")


def prompt(project, **event):
    assert stop(project, hook_event_name="UserPromptSubmit", **event) == {}


def edit(project, old, new):
    project.write({"bag.py": project.read("bag.py").replace(old, new)})


def named(reply):
    return re.findall(r"(\w+) differs", reply.get("reason", ""))


@pytest.mark.slow
def test_each_finding_sends_the_agent_back_once(bag):
    bag.write({"bag.py": KEEPS_REPEATS})
    said = stop(bag)
    assert said.keys() == {"decision", "reason"} and said["decision"] == "block"
    assert "    tidy([2, 2])\n  before: [2]\n  after: [2, 2]" in said["reason"]
    edit(bag, "sorted(items)", "sorted(items)  # repeats stay")
    assert stop(bag, stop_hook_active=True) == {}

    silenced = TESTS.replace("def test_cap", "import pytest\n@pytest.mark.skip\ndef test_cap")
    bag.write({"bag.py": KEEPS_REPEATS.replace("min(", "max("), TEST_FILE: silenced})
    reason = stop(bag, stop_hook_active=True)["reason"]
    assert "test_cap was skipped" in reason and "tidy(" not in reason

    prompt(bag)
    bag.write({"bag.py": FAITHFUL, TEST_FILE: TESTS})
    assert stop(bag) == {}  # to mend it is no new difference
    bag.write({"bag.py": KEEPS_REPEATS})
    assert named(stop(bag)) == ["tidy"]  # it has come back
    edit(bag, "sorted(items)", "sorted(items) if items else None")
    assert named(stop(bag, stop_hook_active=True)) == ["tidy"]  # a second regression, beside the first


@pytest.mark.slow
def test_when_an_agent_keeps_breaking_new_things_the_user_is_told_instead(bag):
    def after_a_new_failure(number):
        bag.write({"tests/test_new.py": f"def test_{number}():\n    assert False\n"})
        return stop(bag, stop_hook_active=number > 0)

    *first, last = map(after_a_new_failure, range(4))
    assert [reply["decision"] for reply in first] == ["block"] * 3
    assert last.keys() == {"systemMessage"} and "test_3" in last["systemMessage"]


@pytest.mark.slow
def test_the_turn_is_the_agents_commits_and_not_the_users_edits_or_a_pull(bag):
    branch(bag, "upstream", {"other.py": "", TEST_FILE: TESTS + "\n\ndef test_red():\n    assert False\n"})
    bag.write({"bag.py": NO_CAP})
    git_folder = sorted((bag.root / ".git").rglob("*"))
    prompt(bag)
    assert stop(bag) == {} and sorted((bag.root / ".git").rglob("*")) == git_folder

    prompt(bag)
    edit(bag, "sorted(set(items))", "sorted(items)")
    bag.commit()
    bag.git("pull", "--rebase", ".", "upstream")
    prompt(bag)  # the user interrupted the turn, so it had no stop
    said = stop(bag)
    assert named(said) == ["tidy"] and "test_red" not in said["reason"]

    run = re.search(r"run (r-\w+)", said["reason"])[1]
    assert bag.audition("show", run)["run"] == run
    answered = bag.audition("answer", run, "candidate")
    assert answered.code == 0, answered.text
    before = bag.state()
    assert "agent's turn" in bag.audition("accept", answered["run"]).refusal and bag.state() == before


@pytest.mark.slow
def test_the_user_is_told_once_of_what_the_agent_has_waived(bag):
    prompt(bag)
    edit(bag, "sorted(set(items))", "sorted(items)")
    run = re.search(r"run (r-\w+)", stop(bag)["reason"])[1]
    bag.env["AI_AGENT"] = "robot"
    assert bag.audition("answer", run, "any").code == 0
    said = stop(bag, stop_hook_active=True)
    assert said.keys() == {"systemMessage"} and "robot said that a difference in bag.py" in said["systemMessage"]
    assert stop(bag) == {}


@pytest.mark.slow
def test_work_is_followed_through_branches_and_worktrees(bag):
    branch(bag, "theirs", {"bag.py": NO_CAP})
    prompt(bag)
    bag.git("switch", "theirs")
    assert stop(bag) == {}

    prompt(bag)
    bag.git("switch", "--create", "mine")
    edit(bag, "sorted(set(items))", "sorted(items)")
    bag.commit()
    bag.git("reset")
    bag.git("switch", "main")
    command = re.search(r"on mine, .* audition (review .*)", stop(bag)["systemMessage"])[1]
    assert bag.audition(*command.split()).code == 1

    prompt(bag)
    worktree = Checkout(bag.home / "worktree", bag.home)
    bag.git("worktree", "add", str(worktree.root))
    (worktree.root / ".venv").symlink_to(bag.root / ".venv")
    worktree.commit({"bag.py": KEEPS_REPEATS})
    assert named(stop(bag, cwd=str(worktree.root))) == ["tidy"]


@pytest.mark.slow
def test_commits_that_the_turn_makes_in_another_worktree_and_merges_are_its_work(bag, tmp_path):
    prompt(bag)
    bag.git("worktree", "add", "--quiet", "-b", "fix", tmp_path / "fix")
    (tmp_path / "fix/bag.py").write_text(KEEPS_REPEATS)
    bag.git("-C", tmp_path / "fix", "commit", "--quiet", "--all", "--message", "Work")
    bag.git("merge", "--quiet", "fix")
    assert named(stop(bag)) == ["tidy"]


@pytest.mark.slow
def test_with_no_prompt_events_a_turn_begins_at_the_last_stop(bag):
    bag.commit({"data.txt": "1", "tests/test_data.py": "def test_data():\n    assert open('data.txt').read() == '1'\n"})
    assert stop(bag, session_id="first") == {}
    bag.commit({"data.txt": "2"})
    assert "test_data" in stop(bag, session_id="second")["reason"]


@pytest.mark.slow
def test_a_subagent_that_works_on_after_a_stop_is_not_taken_for_the_user(bag):
    prompt(bag)
    assert stop(bag, background_tasks=[{"id": "1", "type": "subagent"}]) == {}
    bag.write({"bag.py": KEEPS_REPEATS})
    prompt(bag)
    assert named(stop(bag)) == ["tidy"]


@pytest.mark.slow
def test_a_file_that_could_not_run_at_the_start_is_held_against_its_last_commit(bag):
    bag.write({"bag.py": "def tidy(:\n"})
    prompt(bag)
    assert stop(bag) == {}
    bag.write({"bag.py": KEEPS_REPEATS})
    assert named(stop(bag)) == ["tidy"]

    branch(bag, "theirs", {"bag.py": KEEPS_REPEATS})
    bag.commit({"bag.py": FAITHFUL})
    bag.git("merge", "theirs", check=False)
    prompt(bag)
    bag.commit({"bag.py": KEEPS_REPEATS.replace("min(n, LIMIT)", "n")})
    assert "cap" in named(stop(bag))


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("NEWEST_PYTHON"), reason="NEWEST_PYTHON must name a Python 3.14")
def test_the_users_work_in_newer_syntax_is_not_taken_for_the_turns(bag, bare_pytest):
    subprocess.run(
        [os.environ["NEWEST_PYTHON"], "-m", "venv", "--clear", "--without-pip", bag.root / ".venv"], check=True
    )
    (next(bag.root.glob(".venv/lib/*/site-packages")) / "pytest.pth").write_text(f"{bare_pytest}\n")
    bag.write({"bag.py": NO_CAP + "\n\ntype Items = list[int]\n"})
    prompt(bag)
    edit(bag, "sorted(set(items))", "sorted(items)")
    said = stop(bag)
    assert named(said) == ["tidy"] and "test_cap" not in said["reason"]


@pytest.mark.slow
def test_an_agent_that_edits_or_breaks_auditions_settings_is_noticed(bag):
    prompt(bag)
    bag.write({"pyproject.toml": "[tool.audition\n"})
    assert "not valid TOML" in stop(bag)["reason"]
    bag.write({"pyproject.toml": "[tool.audition]\npytest_args = ['-k', 'order']\n"})
    assert "edits Audition's settings" in stop(bag, stop_hook_active=True)["systemMessage"]


@pytest.mark.slow
def test_a_turn_whose_review_was_interrupted_is_reviewed_with_the_next(bag, tmp_path):
    waits = f"import time\n\ndef test_waits():\n    open({str(tmp_path / 'began')!r}, 'w')\n    time.sleep(600)\n"
    bag.env["AUDITION_SANDBOX"] = "none"
    prompt(bag)
    bag.write({"bag.py": KEEPS_REPEATS, "tests/test_waits.py": waits})
    with subprocess.Popen(bag.command("hook"), env=bag.env, stdin=subprocess.PIPE, text=True) as hook:
        with hook.stdin:
            json.dump({"cwd": str(bag.root), "session_id": "one"}, hook.stdin)
        eventually((tmp_path / "began").exists)
        hook.terminate()
    prompt(bag)
    bag.write({"tests/test_waits.py": None})
    assert named(stop(bag)) == ["tidy"]


@pytest.mark.slow
def test_only_a_few_frozen_checkouts_are_kept(bag):
    for number in range(12):
        bag.write({"notes.txt": str(number)})
        assert stop(bag, hook_event_name="SessionStart") == {}
    assert len(list(bag.home.glob(".cache/audition/turns/*/*"))) == 8


@pytest.mark.slow
def test_cursors_and_vs_codes_events_and_replies(bag):
    event = {"cwd": None, "workspace_roots": [str(bag.home), str(bag.root)], "conversation_id": "c"}
    assert stop(bag, hook_event_name="beforeSubmitPrompt", **event) == {"continue": True}
    bag.write({"bag.py": KEEPS_REPEATS})
    event |= {"hook_event_name": "stop", "loop_count": 0}
    assert stop(bag, status="aborted", **event) == {}
    assert "tidy([2, 2])" in stop(bag, "utf-8-sig", status="completed", **event)["followup_message"]

    bag.write({"bag.py": BROKEN})
    specific = stop(bag, timestamp="2026-01-01T00:00:00.000Z")["hookSpecificOutput"]
    assert (specific["hookEventName"], specific["decision"]) == ("Stop", "block") and "test_order" in specific["reason"]

    bag.env["AUDITION_PYTHON"] = "no-such-python"
    assert "Tell the user" in stop(bag, **event)["followup_message"]


def test_a_turn_that_changed_nothing_neither_runs_nor_imports_a_review(bag):
    bag.write({"bag.py": KEEPS_REPEATS})
    prompt(bag)
    event = json.dumps({"cwd": str(bag.root), "session_id": "one"})
    env = bag.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(bag.command("hook"), env=env, input=event, text=True, capture_output=True)
    assert (done.returncode, done.stdout) == (0, "") and "audition.testing" not in done.stderr


@pytest.mark.slow
def test_whatever_goes_wrong_is_told_to_the_user_and_never_blocks(bag):
    for garbage in (b"", b"\xff", b"[1]", b'{"cwd": 3}', rb'{"cwd": "\u0000"}', b"[" * 100_000):
        answer = bag.audition("hook", as_json=False, stdin=garbage)
        assert answer.code == 0 and "not an agent's event" in json.loads(answer.stdout)["systemMessage"]
    assert "over 16 MB" in bag.audition("hook", as_json=False, stdin=b" " * (16 * 2**20 + 1)).stdout
    bag.write({"bag.py": BAG + "\nX = 1\n"})
    bag.env["AUDITION_PYTHON"] = "no-such-python"
    assert "no Python at no-such-python" in stop(bag)["systemMessage"]
    bag.write({"bag.py": BAG + "\nX = 2\n"})
    assert stop(bag) == {}
    prompt(bag, session_id="another")
    bag.write({"bag.py": BAG + "\nX = 3\n"})
    assert "no Python at no-such-python" in stop(bag, session_id="another")["systemMessage"]
    bag.env["XDG_CACHE_HOME"] = str(bag.root / "bag.py")
    assert "has not reviewed this turn" in stop(bag)["systemMessage"]


@pytest.mark.slow
def test_the_agent_is_asked_once_for_inputs_that_reach_the_rest(make):
    project = make(vouchers.FILES)
    project.env["AUDITION_COMPARE_SECONDS"] = "20"
    project.write({"shop.py": vouchers.WRONG})
    reason = stop(project)["reason"]
    assert "shop.py:6" in reason and "not known to be right" in reason
    run = re.search(r"audition try (r-\w+)", reason)[1]
    assert project.audition("try", run, vouchers.CALL).code == 1
    project.write({"shop.py": vouchers.FAITHFUL + "# mended\n"})
    assert "shop.py:6" in stop(project, stop_hook_active=True)["reason"]  # that is other code
    project.write({"shop.py": vouchers.FAITHFUL})
    assert stop(project, stop_hook_active=True) == {}
