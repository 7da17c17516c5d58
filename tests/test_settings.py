import pytest

from audition import settings
from audition.errors import Refusal


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "audition").mkdir()

    def with_files(user="", project="", **layers):
        (tmp_path / "audition/config.toml").write_text(user, encoding="utf-8-sig")
        (tmp_path / "pyproject.toml").write_text(f"[tool.audition]\n{project}")
        return settings.load(settings.project_file(tmp_path, tmp_path), **layers)

    return with_files


def test_each_source_overrides_those_below_it(load, monkeypatch):
    monkeypatch.setenv("AUDITION_SAMPLES", "4")
    monkeypatch.setenv("AUDITION_REPAIR", "4")
    found, _ = load(
        user="samples = 1\nrepair = 1\njobs = 1\ntimeout = 1\nconcurrency = 1",
        project="samples = 2\nrepair = 2\njobs = 2\ntimeout = 2",
        editor={"samples": 3, "repair": 3, "jobs": 3, "timeout": None},
        flags={"samples": "5"},
    )
    assert (found.samples, found.repair, found.jobs, found.timeout, found.concurrency) == (5, 4, 3, 2, 1)


def test_a_repository_cannot_choose_the_endpoint_the_weights_or_the_sandbox(load):
    project = 'base_url = "http://x"\nsandbox = "none"\nmodel = "a/b"\npython = "evil"\nprovider = "openai"'
    found, warnings = load(project=project)
    assert found == settings.Settings()
    assert [warning.split("`")[1] for warning in warnings] == ["base_url", "sandbox", "model", "python", "provider"]
    assert load(user='provider = "openai"', project='model = "a/b"')[0].model == "a/b"


def test_only_the_user_can_name_a_command_as_the_model(load):
    project = 'provider = "command"\ncommand = "touch ran"'
    assert load(project=project)[0] == settings.Settings()
    found, warnings = load(user="provider = 'command'\ncommand = 'llm -s \"be brief\"'", project=project)
    assert found.command == ("llm", "-s", "be brief") and len(warnings) == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("timeuot = 3", "Did you mean `timeout`"),
        ("samples = 0", "`samples` in .*config.toml"),
        ('provider = "ollama"', "Choose from embedded, openai, anthropic"),
        ('effort = "lots"', "Choose from none, minimal, low"),
        ('command = "llm \'open"', "No closing quotation"),
        ('checks = "ruff"', "Expected `array`"),
        ("samples = ", "not valid TOML"),
        ('env = {A = "\\u0000"}', "`env` .* holds a NUL"),
    ],
)
def test_a_mistake_is_named(load, text, words):
    with pytest.raises(Refusal, match=words):
        load(user=text)


def test_the_key_does_not_show(load):
    found, _ = load(user='api_key = "hunter2 "')
    assert found.api_key.value == "hunter2"
    assert "hunter2" not in repr(found)
