"""Settings, merged from their sources and validated."""

import difflib
import os
import shlex
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from audition.errors import Refusal
from audition.folders import config_file
from audition.model.code import Scope
from audition.model.samples import Effort

MAX_SAMPLES = 256
Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]


class Secret:
    """Text that does not show itself in a log or a traceback."""

    def __init__(self, value: str) -> None:
        self.value = value.strip()

    def __repr__(self) -> str:
        return "Secret(...)"


class Settings(msgspec.Struct, frozen=True):
    """docs/settings.md describes each field."""

    provider: Literal["embedded", "openai", "anthropic", "command"] = "embedded"
    base_url: str | None = None
    model: str | None = None
    api_key: Secret | None = None
    command: tuple[str, ...] = ()
    samples: Annotated[int, Meta(ge=1, le=MAX_SAMPLES)] = 8
    repair: Annotated[int, Meta(ge=0, le=10)] = 1
    scope: Scope = Scope.BODY
    temperature: Annotated[float, Meta(ge=0, le=2)] = 0.8
    effort: Effort | None = None
    max_tokens: Count | None = None
    context_tokens: Count | None = None
    concurrency: Count = 8
    review_with_model: bool = False

    python: str | None = None
    test_command: tuple[str, ...] = ()
    pytest_args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    checks: tuple[str, ...] = ()
    copy: tuple[str, ...] = ()
    jobs: Count | None = None
    timeout: Seconds | None = None
    probe_seconds: Seconds | None = None
    confirm_seconds: Annotated[float, Meta(ge=0, le=86_400)] | None = None
    compare_seconds: Annotated[float, Meta(ge=0, le=86_400)] = 5
    budget_seconds: Annotated[float, Meta(ge=0, le=86_400)] | None = None
    mutants: Annotated[int, Meta(ge=0, le=10_000)] = 500
    runner: Literal["warm", "fresh", "cold"] = "warm"

    sandbox: Literal["auto", "bubblewrap", "landlock", "sandbox-exec", "none"] = "auto"
    network: bool = False
    invented_inputs: Literal["contained", "anywhere"] = "contained"
    memory_mb: Count = 4096
    scratch_mb: Count = 4096

    @property
    def uses_a_server(self) -> bool:
        return self.provider in ("openai", "anthropic")


# A repository must not be able to send the key or the code away, weaken the sandbox, or run a program outside it.
USER_ONLY = frozenset(
    {"provider", "base_url", "api_key", "command", "review_with_model"}
    | {"python", "sandbox", "network", "invented_inputs", "memory_mb", "scratch_mb"}
)
_TYPES = {field.name: field.type for field in msgspec.structs.fields(Settings)}


class SettingsFile(msgspec.Struct, frozen=True):
    """A `pyproject.toml`, as it is on disk or as a change found it."""

    path: Path
    table: dict[str, Any]  # its `[tool.audition]`


# `load`, with one face's flags or editor settings. A review chooses the project's file itself.
SettingsFor = Callable[[SettingsFile | None], tuple[Settings, tuple[str, ...]]]


def load(
    project: SettingsFile | None, flags: Mapping[str, object] | None = None, editor: Mapping[str, object] | None = None
) -> tuple[Settings, tuple[str, ...]]:
    """The settings in force under the project's `pyproject.toml`, and warnings about those that were ignored."""
    own = _checked(str(config_file()), _parsed(config_file(), _content(config_file())))
    above = {
        **_checked("the editor's settings", editor or {}),
        **_checked("the AUDITION_* variables", _from_variables()),
        **_checked("the command line", _with_absolute_python(flags or {})),
    }
    # The embedded model's weights are downloaded, and loaded outside the sandbox.
    forbidden = USER_ONLY | ({"model"} if (own | above).get("provider", "embedded") == "embedded" else set())
    source, table = (f"[tool.audition] in {project.path}", project.table) if project else ("", {})
    allowed = _checked(source, {name: value for name, value in table.items() if name not in forbidden})
    warnings = tuple(
        f"Ignored `{name}` in pyproject.toml: a repository cannot set it. Set it in {config_file()} instead."
        for name in table
        if name in forbidden
    )
    return Settings(**(own | allowed | above)), warnings


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def project_file(folder: Path, root: Path, instead: Mapping[Path, bytes] | None = None) -> SettingsFile | None:
    """The nearest `pyproject.toml` with a `[tool.audition]` table, from `folder` up to the repository's root.

    `instead` has contents to take in place of what is on disk.
    """
    for file in (parent / "pyproject.toml" for parent in (folder, *folder.parents) if parent.is_relative_to(root)):
        if table := _project_table(file, instead[file] if instead and file in instead else _content(file)):
            return SettingsFile(file, table)
    return None


def variable_for(name: str) -> str:
    return f"AUDITION_{name.upper()}"


def _with_absolute_python(flags: Mapping[str, object]) -> Mapping[str, object]:
    """A path in a flag is from the current folder, and one in a setting from the repository's root."""
    python = flags.get("python")
    return (
        {**flags, "python": os.path.abspath(python)} if isinstance(python, str) and os.path.lexists(python) else flags
    )


def _project_table(file: Path, content: bytes) -> dict[str, Any]:
    tools = _parsed(file, content).get("tool", {})
    table = tools.get("audition", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise Refusal(f"`tool.audition` in {file} must be a table. Write it as [tool.audition].")
    return table


def _parsed(file: Path, content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{file} is not valid TOML in UTF-8: {error}. Correct it and try again.") from None


def _from_variables() -> dict[str, object]:
    found: dict[str, object] = {}
    for name, kind in _TYPES.items():
        if value := os.environ.get(variable := variable_for(name)):
            try:
                if kind == tuple[str, ...]:
                    found[name] = shlex.split(value)
                elif kind == dict[str, str]:
                    found[name] = dict(pair.split("=", 1) for pair in shlex.split(value))
                else:
                    found[name] = value
            except ValueError:
                raise Refusal(f"{variable} cannot be read. Give words as a shell would split them.") from None
    return found


def _checked(source: str, values: Mapping[str, object]) -> dict[str, Any]:
    return {name: _validated(name, value, source) for name, value in values.items() if value not in (None, "")}


def _holds_a_nul(value: object) -> bool:
    parts = [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else [value]
    return any(isinstance(part, str) and "\0" in part for part in parts)


def _validated(name: str, value: object, source: str) -> Any:
    if name not in _TYPES:
        nearest = difflib.get_close_matches(name, _TYPES, n=1, cutoff=0)[0]
        raise Refusal(f"There is no setting `{name}` (in {source}). Did you mean `{nearest}`?")
    if _holds_a_nul(value):  # no path, argument or variable can
        raise Refusal(f"The setting `{name}` in {source} holds a NUL character. Take it out.")
    if name == "api_key":
        return Secret(str(value))
    if name == "command" and isinstance(value, str):
        try:
            return tuple(shlex.split(value))
        except ValueError as error:
            raise Refusal(f"The setting `command` in {source} is wrong: {error}. Quote it as for a shell.") from None
    try:
        return msgspec.convert(value, _TYPES[name], strict=False)
    except msgspec.ValidationError as error:
        options = Scope if name == "scope" else get_args(Effort if name == "effort" else _TYPES[name])
        choices = [choice for choice in options if isinstance(choice, str)]
        advice = f"Choose from {', '.join(choices)}." if choices else "Correct it and try again."
        raise Refusal(f"The setting `{name}` in {source} is wrong: {error}. {advice}") from None
