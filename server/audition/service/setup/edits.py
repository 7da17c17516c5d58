"""The edits that put Audition into an agent's configuration or take it out. All else in those files stays."""

import copy
import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from audition.model import digest
from audition.model.code import FileEdit
from audition.repo.edits import write_files
from audition.service.checkout import Checkout
from audition.service.setup import config_files
from audition.service.setup.agents import Agent
from audition.service.setup.config_files import Config, of_kind

_NAME = "audition"


def adding(checkout: Checkout, agent: Agent, command: Sequence[str], variables: Sequence[str]) -> list[FileEdit]:
    """`command` is the words that start Audition. A skill that is there stays, as the user may have edited it."""

    def add_server(config: Config) -> None:
        servers = config[agent.servers_key] = _table(config, agent.servers_key)
        servers[_NAME] = _table(servers, _NAME) | agent.server(command)
        if key := agent.variables_key:
            listed = of_kind(servers[_NAME].get(key, []), list, f"`{key}`")
            servers[_NAME][key] = [*listed, *(name for name in variables if name not in listed)]

    def add_hooks(config: Config) -> None:
        for event in agent.events:
            if agent.hook(command) not in _hooks(config, event):
                _remove_hook(config, event)  # one that starts it from another place
                if agent.has_flat_hooks:
                    config.setdefault("version", 1)
                config.setdefault("hooks", {}).setdefault(event, []).append(agent.hook(command))

    def edit_of(path: str, change: Callable[[Config], None]) -> FileEdit:
        before = checkout.saved_content(path)
        return FileEdit(path, before, _changed(agent, path, before, change))

    skill = checkout.saved_content(agent.skill_file)
    edits = (
        edit_of(agent.servers_file, add_server),
        edit_of(agent.hooks_file, add_hooks),
        FileEdit(agent.skill_file, skill, skill or _skill()),
    )
    return [edit for edit in edits if edit.before != edit.after]


def removing(checkout: Checkout, agent: Agent) -> list[FileEdit]:
    def remove_server(config: Config) -> None:
        if _NAME in _table(config, agent.servers_key):
            del config[agent.servers_key][_NAME]
            _drop_if_empty(config, agent.servers_key)

    def remove_hooks(config: Config) -> None:
        for event in agent.events:
            _remove_hook(config, event)

    def edit_of(path: str, change: Callable[[Config], None]) -> FileEdit:
        """If the file is still as `write` left it, start from what it held before, which has the user's own layout."""
        now = checkout.saved_content(path)
        former = checkout.store.recall(_key(path, now), bytes)
        return FileEdit(path, now, _changed(agent, path, now if former is None else former, change))

    skill = checkout.saved_content(agent.skill_file)
    edits = (
        edit_of(agent.servers_file, remove_server),
        edit_of(agent.hooks_file, remove_hooks),
        FileEdit(agent.skill_file, skill, None if skill == _skill() else skill),
    )
    return [edit for edit in edits if edit.before != edit.after]


def write(checkout: Checkout, edits: Sequence[FileEdit], can_be_undone: bool) -> None:
    for edit in edits:
        if can_be_undone and edit.before is not None:
            checkout.store.remember(_key(edit.path, edit.after), edit.before)
    write_files(checkout.root, edits)


def _key(path: str, content: bytes | None) -> str:
    return f"before-setup/{path}/{digest(content or b'')}"


def _changed(agent: Agent, path: str, before: bytes | None, change: Callable[[Config], None]) -> bytes | None:
    """The file's content with the change. None if that leaves nothing in it but what Audition put there."""
    with config_files.refusing_faults(path):
        config = config_files.read(path, before)
        unchanged = copy.deepcopy(config)
        change(config)
        if config == unchanged:
            return before
        if path.endswith(".toml"):
            after = config_files.as_toml(config, before, agent.servers_key, _NAME)
            return after if after.strip() else None
        return None if config in ({}, {"version": 1}) else config_files.as_json(config, before)


def _table(config: Config, key: str) -> Config:
    return of_kind(config.get(key, {}), dict, f"`{key}`")


def _hooks(config: Config, event: str) -> list[Any]:
    return of_kind(_table(config, "hooks").get(event, []), list, f"`hooks.{event}`")


def _remove_hook(config: Config, event: str) -> None:
    entries = _hooks(config, event)
    if (kept := list(_without_ours(entries))) != entries:
        config["hooks"][event] = kept
        _drop_if_empty(config["hooks"], event)
        _drop_if_empty(config, "hooks")


def _without_ours(entries: list[Any]) -> Iterator[Any]:
    """An entry is a handler, or a group of them."""
    for entry in entries:
        if group := of_kind(entry, dict, "each hook").get("hooks"):
            if others := list(_without_ours(of_kind(group, list, "a group's `hooks`"))):
                yield {**entry, "hooks": others}
        elif not _is_ours(of_kind(entry.get("command", ""), str, "a hook's `command`")):
            yield entry


def _is_ours(command: str) -> bool:
    """Only in a form that `adding` writes. A line such as `make lint && audition hook` is the user's own."""
    try:
        program, *words = shlex.split(command)
    except ValueError:  # it is empty, or has an open quote
        return False
    return words == ["-P", "-m", _NAME, "hook"] or (os.path.basename(program), words) == (_NAME, ["hook"])


def _drop_if_empty(config: Config, key: str) -> None:
    if not config[key]:
        del config[key]


def _skill() -> bytes:
    return Path(__file__).with_name("SKILL.md").read_bytes()
