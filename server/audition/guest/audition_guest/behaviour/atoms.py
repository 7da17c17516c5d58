"""Views of the values that hold no others: None, numbers, texts and bytes. A large one is seen by its checksum."""

from __future__ import annotations

import functools
import marshal
import zlib
from collections.abc import Collection, Sequence
from typing import Any

from .. import secret_values
from .masks import ADDRESS, is_address, masked, without_noise
from .messages import View

ATOMS = frozenset((type(None), bool, int, float, str, bytes, complex))
_MAX_TEXT = 200_000


def view_of_atom(value: Any) -> View:
    kind = type(value)
    if kind is str:
        return masked(value) if len(value) <= _MAX_TEXT else _digest_of_long(value)
    if kind is int and value in secret_values.of_this_process().numbers:
        return ["value", "int", masked(str(value))]
    if kind is int:
        return _digest(hex(value)) if value.bit_length() > 10_000 else ADDRESS if is_address(value) else value
    if kind is bytes or kind is complex:
        return (
            ["value", kind.__name__, masked(repr(value))]
            if kind is complex or len(value) <= _MAX_TEXT
            else _digest_of_long(value)
        )
    return value


def secret_spelled_by(items: Sequence[Any], name: str) -> View:
    """One view for characters or bytes that hold a secret, as `list(token)` does. None for any other items."""
    if all(type(item) is str and len(item) == 1 for item in items):
        unit, text = "characters", "".join(items)
    elif all(type(item) is int and 0 <= item < 256 for item in items):
        unit, text = "bytes", bytes(items).decode("latin-1")
    else:
        return None
    hidden = secret_values.hidden(text)
    return None if hidden == text else ["value", "spelled", f"<a {name} of the {unit} of {hidden!r}>"]


def checksum_of(items: Collection[Any], types: set[type]) -> View:
    """One view for many atoms. `types` are theirs, which the caller has already listed."""
    comparable = items if types.isdisjoint((bool, float)) else map(_in_one_form, items)
    return _digest(marshal.dumps(list(comparable), 2))


def checksum_of_view(view: View) -> View:
    return _digest(marshal.dumps(_comparable(view), 2))


def _comparable(view: View) -> Any:
    """The view without what makes no difference, such as the order of a dict."""
    if type(view) is not list:
        return _in_one_form(view)
    kind, name, content = view[:3]
    if kind == "items":
        content = list(map(_comparable, content))
    elif type(content) is dict:
        content = [(code, _comparable(content[code])) for code in sorted(content)]
    return [kind, name, content]


def _in_one_form(item: object) -> object:
    """Numbers that count as the same, such as 2 and 2.0, must give the same checksum."""
    if type(item) is float:
        rounded = item if item.is_integer() and abs(item) < 2**53 else float(f"{item:.9g}")
        return int(rounded) if rounded.is_integer() else rounded
    return int(item) if type(item) is bool else item


@functools.lru_cache(maxsize=4, typed=True)
def _digest_of_long(text: str | bytes) -> View:
    """A parser is handed the same long text in each of its many calls."""
    return _digest(without_noise(text) if isinstance(text, str) else text)


def _digest(content: str | bytes) -> View:
    encoded = content if isinstance(content, bytes) else content.encode("utf-8", "surrogatepass")
    return ["value", "digest", f"<a large value, with checksum {zlib.crc32(encoded):08x}>"]
