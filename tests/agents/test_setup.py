"""`audition setup` keeps the rest of the user's configuration, and can be undone."""

import json
import shlex
import subprocess
import tomllib

import pytest

THEIR_HOOK = {"type": "command", "command": "say done"}
THEIRS = {
    "claude": {
        ".mcp.json": '\ufeff{\r\n\t"mcpServers": {"other": {"command": "é"}}\r\n}',
        ".claude/settings.local.json": json.dumps({"model": "x", "hooks": {"Stop": [{"hooks": [THEIR_HOOK]}]}}),
    },
    "codex": {".codex/config.toml": '# precious\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "é"  # too\n'},
    "cursor": {".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "say done"}]}}'},
}


def setup(project, *words):
    return project.audition("setup", *words, as_json=False)


@pytest.mark.parametrize("has_its_own", [False, True])
@pytest.mark.parametrize("agent", THEIRS)
def test_it_shows_then_writes_once_and_undoes_to_the_byte(make, agent, has_its_own):
    project = make(THEIRS[agent] if has_its_own else {})
    before = project.state()
    unasked = setup(project, agent)
    assert unasked.code == 2 and "+name: audition" in unasked.stdout and project.state() == before
    assert setup(project, agent, "--yes").code == 0
    assert "already" in setup(project, agent, "--yes").stdout
    assert setup(project, agent, "--undo", "--yes").code == 0 and project.state() == before


def test_what_is_written_has_each_agents_form_and_runs(make):
    project = make(THEIRS["claude"] | THEIRS["codex"] | THEIRS["cursor"])
    for agent in THEIRS:
        setup(project, agent, "--yes")
    theirs, ours = json.loads(project.read(".claude/settings.local.json"))["hooks"]["Stop"]
    assert theirs == {"hooks": [THEIR_HOOK]} and json.loads(project.read(".codex/hooks.json")) == {
        "hooks": {"UserPromptSubmit": [ours], "Stop": [ours]}
    }
    command = ours["hooks"][0]["command"]
    assert json.loads(project.read(".cursor/hooks.json"))["hooks"]["stop"][1]["command"] == command
    assert subprocess.run(command, shell=True, input=b"{}", cwd=project.root, env=project.env).returncode == 0

    servers = (
        json.loads(project.read(".mcp.json"))["mcpServers"],
        tomllib.loads(project.read(".codex/config.toml"))["mcp_servers"],
    )
    for listed in servers:
        assert listed["other"] == {"command": "é"}
        assert [listed["audition"]["command"], *listed["audition"]["args"]] == [*shlex.split(command)[:-1], "mcp"]
    assert project.read(".codex/config.toml").startswith(THEIRS["codex"][".codex/config.toml"])


def test_undo_keeps_what_was_added_or_edited_since(make):
    project, settings, skill = make(), ".claude/settings.local.json", ".claude/skills/audition/SKILL.md"
    setup(project, "claude", "--yes")
    edited = json.loads(project.read(settings))
    edited["hooks"]["Stop"][0]["hooks"].append(THEIR_HOOK)
    project.write({settings: json.dumps(edited), skill: "precious"})
    setup(project, "claude", "--undo", "--yes")
    assert json.loads(project.read(settings)) == {"hooks": {"Stop": [{"hooks": [THEIR_HOOK]}]}}
    assert project.read(skill) == "precious" and not (project.root / ".mcp.json").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"hooks": {}, // precious\n}', "line 1 has a comment"),
        ('{"hooks": []}', "`hooks` must be a table"),
        ("[]", "its content must be a table"),
        ('{"note": "precious", "note": 2}', "`note` is given twice"),
        ("{}".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_file_that_it_does_not_understand_is_named_and_nothing_is_written(make, content, cause):
    project = make({".cursor/hooks.json": content})
    before, answer = project.state(), setup(project, "cursor", "--yes")
    assert answer.code == 2 and ".cursor/hooks.json" in answer.text and project.state() == before
    assert cause in answer.text


@pytest.mark.parametrize("servers", ['mcp_servers.other.command = "x"', 'mcp_servers = {other = {command = "x"}}'])
def test_the_other_settings_in_toml_stay_where_they_are(make, servers):
    project = make({".codex/config.toml": f'{servers}\r\nmodel = "precious"'.encode("utf-8-sig")})
    assert setup(project, "codex", "--yes").code == 0
    written = tomllib.loads(project.read(".codex/config.toml"))
    assert (written["model"], list(written["mcp_servers"])) == ("precious", ["other", "audition"])


def test_undo_keeps_a_comment_an_empty_file_and_a_hook_of_the_users_that_calls_audition(make):
    project, later = make({".codex/hooks.json": "{}"}), '# precious\n[mcp_servers.later]\ncommand = "x"\n'
    setup(project, "codex", "--yes")
    project.write({".codex/config.toml": project.read(".codex/config.toml") + later})
    setup(project, "codex", "--undo", "--yes")
    assert (project.read(".codex/config.toml"), project.read(".codex/hooks.json")) == (later, "{}")

    project.write({".cursor/hooks.json": '{"hooks": {"stop": [{"command": "make lint && audition hook"}]}}'})
    assert "nothing of Audition's" in setup(project, "cursor", "--undo", "--yes").stdout


def test_git_ignores_claudes_local_settings_in_which_people_keep_keys(make):
    project = make()
    setup(project, "claude", "--yes")
    project.commit()
    assert project.git("ls-files", ".claude").split() == [".claude/skills/audition/SKILL.md"]


def test_codex_is_told_to_pass_on_the_variables_that_tests_need(make):
    config = '[mcp_servers.audition]\nenv_vars = ["MINE"]\n'
    project = make({".codex/config.toml": config, "shop.py": "import os\nKEY = os.environ.get('SHOP_KEY', 'x')\n"})
    project.env |= {"SHOP_KEY": "precious", "UNRELATED": "1"}
    setup(project, "codex", "--yes")
    written = project.read(".codex/config.toml")
    names = set(tomllib.loads(written)["mcp_servers"]["audition"]["env_vars"])
    assert names >= {"MINE", "SHOP_KEY", "VIRTUAL_ENV", "DATABASE_URL", "AUDITION_JOBS"}
    assert "UNRELATED" not in names and "precious" not in written
