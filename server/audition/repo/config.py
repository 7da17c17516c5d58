"""Carry the user's git settings over to the `.git` folder in a scratch worktree."""

import os
import re
from collections.abc import Iterable

from audition.repo.git import Repository

Setting = tuple[str, str | None]  # a key with no value means true

_FOR_TESTS = re.compile(
    r"remote\..+\.(url|pushurl|fetch|promisor|partialclonefilter)|branch\..+\.(remote|merge)"
    r"|user\.(name|email)|core\.(abbrev|excludesfile|filemode|ignorecase|quotepath)"
)
# These say where the user's own repository is, or how it is stored.
_NOT_FOR_HOOKS = re.compile(
    r"include|extensions\.|index\.|core\.(worktree|bare|repositoryformat|sparse|fsmonitor|splitindex|untrackedcache)"
)


async def read(repo: Repository) -> tuple[Setting, ...]:
    """Every setting in force, with includes resolved: an `includeIf` for the user's folder would not match scratch."""
    rows = os.fsdecode(await repo.output("config", "--list", "-z", hooks=True)).split("\0")[:-1]
    return tuple((key, value if has_value else None) for key, has_value, value in (row.partition("\n") for row in rows))


def for_tests(settings: Iterable[Setting]) -> list[Setting]:
    """What describes the repository, with no credential in it."""
    return [(key, value and _without_credentials(value)) for key, value in settings if _FOR_TESTS.fullmatch(key)]


def for_hooks(settings: Iterable[Setting]) -> list[Setting]:
    return [(key, value) for key, value in settings if not _NOT_FOR_HOOKS.match(key)]


def as_text(settings: Iterable[Setting]) -> str:
    lines = []
    for key, value in settings:
        section, *middle, name = key.split(".")
        lines.append(f"[{section} {_quoted('.'.join(middle))}]" if middle else f"[{section}]")
        lines.append(name if value is None else f"\t{name} = {_quoted(value)}")
    return "".join(f"{line}\n" for line in lines)


def _without_credentials(value: str) -> str:
    if not (url := re.fullmatch(r"(.*?://)(?:([^/]*)@)?([^?]*).*", value, re.DOTALL)):
        return value
    scheme, login, location = url.groups()
    # Over HTTP, a token often stands in for the user's name. Over SSH, the name is no secret.
    user = f"{login.partition(':')[0]}@" if login and "ssh" in scheme else ""
    return scheme + user + location


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
