"""An agent's configuration files, in JSON or TOML: from bytes to plain values, and back with nothing lost."""

import contextlib
import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeVar

import tomlkit
from tomlkit.exceptions import TOMLKitError

from audition.errors import Refusal

Config = dict[str, Any]
T = TypeVar("T")
_KINDS: dict[type, str] = {dict: "a table of names and values", list: "a list", str: "text"}


@contextlib.contextmanager
def refusing_faults(path: str) -> Iterator[None]:
    """Turn this module's errors into a refusal that names the file."""
    try:
        yield
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not in UTF-8. Nothing was written. Save it as UTF-8, and try again.") from None
    except (ValueError, RecursionError, TOMLKitError) as error:
        why = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise Refusal(f"{path} cannot be edited: {why}. Nothing was written. Correct it, and try again.") from None


def read(path: str, content: bytes | None) -> Config:
    text = _text(content)
    if path.endswith(".toml"):
        return tomllib.loads(text)
    try:
        return of_kind(
            json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}, dict, "its content"
        )
    except json.JSONDecodeError as error:
        if text.startswith(("//", "/*"), error.pos):
            raise ValueError(f"line {error.lineno} has a comment, which would be lost") from None
        raise


def of_kind(value: object, kind: type[T], name: str) -> T:
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be {_KINDS[kind]}")
    return value


def as_json(config: Config, before: bytes | None) -> bytes:
    """With the indentation and the line ends that the file had."""
    indent = re.search(r"\n([ \t]+)\S", _text(before))
    text = json.dumps(config, indent=indent[1] if indent else 2, ensure_ascii=False, allow_nan=False) + "\n"
    return _with_line_ends_of(before, text).encode(errors="backslashreplace")  # half of a surrogate pair stays `\ud800`


def as_toml(config: Config, before: bytes | None, parent: str, name: str) -> bytes:
    """`config` differs from the file only in the table `parent.name`. Every other line stays as it is."""
    table = config.get(parent, {}).get(name)
    # tomlkit alone would drop the comments after a removed table, and can put a new one above other settings' keys.
    for rewrite in (_by_lines, _by_tomlkit):
        text = _with_line_ends_of(before, rewrite(_text(before).replace("\r\n", "\n"), parent, name, table))
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if {parent: {}} | tomllib.loads(text) == {parent: {}} | config:
                return text.encode()
    raise ValueError(
        f"changing `{parent}.{name}` would change other settings. Give each server a [{parent}.NAME] table"
    )


def _by_lines(text: str, parent: str, name: str, table: Config | None) -> str:
    """Take the table's lines out, but for comments, and put its new form at the end."""
    header = re.compile(rf"""\s*\[\s*{parent}\s*\.\s*["']?{name}["']?\s*[].]""")
    kept, is_inside = [], False
    for line in text.split("\n"):
        if line.lstrip().startswith("["):
            is_inside = bool(header.match(line))
        if not is_inside or line.lstrip().startswith("#"):
            kept.append(line)
    parts = "\n".join(kept).rstrip("\n"), "" if table is None else tomlkit.dumps({parent: {name: table}}).rstrip("\n")
    return "\n\n".join(filter(None, parts)) + "\n"


def _by_tomlkit(text: str, parent: str, name: str, table: Config | None) -> str:
    """For servers that are written as inline tables."""
    document = tomlkit.parse(text)
    servers = document.setdefault(parent, {})
    if table is None:
        del servers[name]
    else:
        servers[name] = table
    return tomlkit.dumps(document)


def _text(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig")


def _with_line_ends_of(before: bytes | None, text: str) -> str:
    return text.replace("\n", "\r\n") if b"\r\n" in (before or b"") else text


def _without_repeats(pairs: list[tuple[str, Any]]) -> Config:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"`{name}` is given twice, and one of them would be lost")
    return dict(pairs)
