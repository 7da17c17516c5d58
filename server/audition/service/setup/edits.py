"""The edits that put Audition into an agent's configuration or take it out. All else in those files stays."""

import contextlib
import copy
import json
import re
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from audition.errors import Refusal
from audition.model import digest
from audition.model.code import FileEdit
from audition.repo.edits import write_files
from audition.service.checkout import Checkout
from audition.service.setup.agents import Agent

Config = MutableMapping[str, Any]

_NAME = "audition"
_OUR_HOOK = re.compile(r"(.*[/ ])?audition'? hook")


def adding(checkout: Checkout, agent: Agent, command: Sequence[str]) -> list[FileEdit]:
    """`command` is the words that start Audition. A skill that is there stays, as the user may have edited it."""

    def add_server(config: Config) -> None:
        if agent.servers_key not in config:
            config[agent.servers_key] = {}
        servers = config[agent.servers_key]
        servers[_NAME] = {**servers.get(_NAME, {}), **agent.server(command)}

    def add_hook(config: Config) -> None:
        if agent.hook(command) not in config.get("hooks", {}).get(agent.event, []):
            _remove_hook(config, agent)  # one that starts it from another place
            if agent.has_flat_hooks:
                config.setdefault("version", 1)
            config.setdefault("hooks", {}).setdefault(agent.event, []).append(agent.hook(command))

    skill = checkout.saved_content(agent.skill_file)
    edits = (
        _edited(checkout, agent.servers_file, add_server),
        _edited(checkout, agent.hooks_file, add_hook),
        FileEdit(agent.skill_file, skill, skill or _skill()),
    )
    return [edit for edit in edits if edit.before != edit.after]


def removing(checkout: Checkout, agent: Agent) -> list[FileEdit]:
    def remove_server(config: Config) -> None:
        if _NAME in config.get(agent.servers_key, {}):
            del config[agent.servers_key][_NAME]
            _drop_if_empty(config, agent.servers_key)

    skill = checkout.saved_content(agent.skill_file)
    edits = (
        _as_it_was(checkout, _edited(checkout, agent.servers_file, remove_server)),
        _as_it_was(checkout, _edited(checkout, agent.hooks_file, lambda config: _remove_hook(config, agent))),
        FileEdit(agent.skill_file, skill, None if skill == _skill() else skill),
    )
    return [edit for edit in edits if edit.before != edit.after]


def write(checkout: Checkout, edits: Sequence[FileEdit]) -> None:
    for edit in (edit for edit in edits if edit.before and edit.after):
        checkout.store.remember(_key(edit.path, edit.after), edit.before)
    write_files(checkout.root, edits)


def _as_it_was(checkout: Checkout, edit: FileEdit) -> FileEdit:
    """With the user's own layout, if the file means the same as it did before Audition was added to it."""
    former = checkout.store.recall(_key(edit.path, edit.before), bytes)
    is_same = former and edit.after and _parsed(edit.path, former) == _parsed(edit.path, edit.after)
    return FileEdit(edit.path, edit.before, former) if is_same else edit


def _key(path: str, content: bytes | None) -> str:
    return f"before-setup/{path}/{digest(content or b'')}"


def _remove_hook(config: Config, agent: Agent) -> None:
    entries = config.get("hooks", {}).get(agent.event, [])
    if (kept := list(_without_ours(entries))) != entries:
        config["hooks"][agent.event] = kept
        _drop_if_empty(config["hooks"], agent.event)
        _drop_if_empty(config, "hooks")


def _without_ours(entries: list[Any]) -> Iterator[Any]:
    """An entry is a handler, or a group of them."""
    for entry in entries:
        if not entry.get("hooks"):
            yield from [entry] * (not _OUR_HOOK.fullmatch(entry.get("command", "")))
        elif others := list(_without_ours(entry["hooks"])):
            yield {**entry, "hooks": others}


def _drop_if_empty(config: Config, key: str) -> None:
    if not config[key]:
        del config[key]


def _edited(checkout: Checkout, path: str, change: Callable[[Config], None]) -> FileEdit:
    before = checkout.saved_content(path)
    with _understanding(path):
        config = _parsed(path, before or b"")
        unchanged = copy.deepcopy(config)
        change(config)
    if config == unchanged:
        return FileEdit(path, before, before)
    text = (before or b"").decode("utf-8-sig")
    if path.endswith(".toml"):
        after = tomlkit.dumps(config)
    else:
        indent = re.search(r"\n([ \t]+)", text)
        is_empty = config.keys() <= {"version"}
        after = "" if is_empty else json.dumps(config, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    after = re.sub(r"\r?\n", "\r\n", after) if "\r\n" in text else after
    return FileEdit(path, before, after.encode() if after.strip() else None)


def _parsed(path: str, content: bytes) -> Config:
    text = content.decode("utf-8-sig")
    config: Config = tomlkit.parse(text) if path.endswith(".toml") else json.loads(text.strip() or "{}")
    return config


@contextlib.contextmanager
def _understanding(path: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise Refusal(f"{path} cannot be read: {error}. Nothing was written. Correct it, and try again.") from None
    except (AttributeError, TypeError):
        raise Refusal(f"{path} is not laid out as its agent expects. Nothing was written. Correct it first.") from None


def _skill() -> bytes:
    return Path(__file__).with_name("SKILL.md").read_bytes()
