"""Who ran a command, and which run they mean when they name none."""

import json

import pytest

from audition.cli.inputs import calling_agent
from projects import ALSO_RIGHT, LOOSE_TESTS, RIGHT, SOLVED, WRONG


@pytest.mark.parametrize(
    ("variables", "is_a_terminal", "agent"),
    [
        ({"CURSOR_TRACE_ID": "1", "CODEX_HOME": "x", "TERM_PROGRAM": "vscode"}, False, None),
        ({"CLAUDECODE": "1"}, True, None),
        ({"CLAUDECODE": "1"}, False, "claude-code"),
        ({"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"}, True, "claude-code"),
        ({"GEMINI_CLI": "1"}, True, "gemini-cli"),
        ({"AI_AGENT": "another"}, True, "another"),
    ],
)
def test_variables_tell_an_agent_from_a_person_in_its_editor(monkeypatch, variables, is_a_terminal, agent):
    monkeypatch.setattr("os.environ", variables)
    monkeypatch.setattr("sys.stdin.isatty", lambda: is_a_terminal)
    assert calling_agent() == agent


@pytest.mark.slow
def test_an_agent_in_a_shell_is_recorded_as_one(make):
    project = make({"tests/test_prices.py": LOOSE_TESTS})
    project.env["CODEX_THREAD_ID"] = "1"
    project.run(WRONG, RIGHT, flags=("--example", "discount(1, 0) == 1"))
    assert project.audition("answer", "B").code == 0
    assert project.audition("accept", "--with-tests").code == 0
    record = project.audition("record")["records"][0]["predicate"]
    assert record["person"] == [] and [action["agent"] for action in record["agents"]] == ["codex"] * 3
    assert project.audition("recheck", "--all").code == 0


@pytest.mark.slow
def test_a_command_that_names_no_run_means_the_last_that_its_user_saw(make):
    project = make()
    as_a_person = dict(project.env)
    project.env = as_a_person | {"CURSOR_AGENT": "1"}
    agents_run = project.run(ALSO_RIGHT)["run"]
    project.env = as_a_person
    assert f"audition show {agents_run}" in project.audition("accept").refusal
    seen = project.run(RIGHT)["run"]

    project.write({"notes.py": "PRIVATE = 1\n"})
    project.audition("hook", as_json=False, stdin=json.dumps({"cwd": str(project.root)}).encode())
    project.git("add", "notes.py")
    project.env = as_a_person | {"PRE_COMMIT": "1"}
    assert project.audition("review", "--staged")["run"]
    project.env = as_a_person | {"CURSOR_AGENT": "1"}
    assert project.audition("show")["run"] == agents_run
    project.env = as_a_person
    assert "empty name" in project.audition("accept", "").refusal
    assert project.audition("show")["run"] == seen and project.audition("accept").code == 0
    assert project.git("show", "--name-only", "--format=").split() == ["prices.py"]
    assert project.git("show", "HEAD:prices.py") == SOLVED
