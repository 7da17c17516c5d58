"""A tool's reply, in under 10,000 bytes whatever the size of the suite or of the change."""

import json
from dataclasses import dataclass
from typing import Any

from mcp.types import CallToolResult, TextContent

from audition.errors import Refusal
from audition.present.escape import plain

_MAX_BYTES = 9_500  # the protocol's own fields take some of the rest
_MAX_TEXT_BYTES = 3_200  # a reply has its text twice
_PAGE_BYTES = 6_000
_CUTS = ((50, 2_000), (20, 500), (10, 200), (5, 120), (3, 80), (1, 60))  # items of a list, characters of a text
_CANDIDATES = 8  # as many keep their verdicts, however short the other lists get
_MOST_FIELDS = 40  # a table with more keys is of tests or the like, and is cut as a list is


@dataclass(frozen=True)
class Reply:
    words: str  # for the model
    document: dict[str, Any]  # the command's JSON


def as_result(reply: Reply, folder: str, notices: list[str], is_error: bool = False) -> CallToolResult:
    words = _without_its_middle(plain("\n".join((f"In {folder}", *notices, reply.words))))
    # The JSON begins with the text too, since some clients show the model only the JSON.
    start = {"summary": words, "folder": folder[-500:]}
    document = start | _shortened(reply.document, _MAX_BYTES - _size(start) - _size(words))
    encoded = json.dumps(document, ensure_ascii=False).encode(errors="replace")
    content = TextContent(type="text", text=words)
    return CallToolResult(content=[content], structured_content=json.loads(encoded), is_error=is_error)


def page_of(document: dict[str, Any], field: str, start: int) -> Reply:
    """As much of one list, table or text as fits, from its item or character `start`."""
    value: Any = json.loads(json.dumps(document))
    try:
        for step in field.split("."):
            value = value[int(step)] if isinstance(value, list) else value[step]
    except (LookupError, TypeError, ValueError):
        raise Refusal(f"There is no field `{field}`. Give one that a reply lists under `cut`.") from None
    if not isinstance(value, str | list | dict):
        return Reply(f"This is all of `{field}`.", {"value": value, "next": None})
    items: Any = list(value.items()) if isinstance(value, dict) else value
    count = _PAGE_BYTES
    while count > 1 and _size(items[start : start + count]) > _PAGE_BYTES:
        count = count * 3 // 4
    page, end = items[start : start + count], min(start + count, len(items))
    more = f" For more, call `show` with start={end}." if end < len(items) else ""
    words = f"`{field}` from {min(start, end):,} to {end:,}, of {len(items):,}.{more}"
    if isinstance(value, list) and _size(page) > _PAGE_BYTES:
        words += f" This item is too large for one reply: ask for its parts, as `{field}.{start}.NAME`."
    return Reply(words, {"value": dict(page) if isinstance(value, dict) else page, "next": end if more else None})


def _shortened(document: dict[str, Any], room: int) -> dict[str, Any]:
    """`cut` gives the whole length of each field that has lost something, so that a part never passes for all."""
    if _size(document) <= room:
        return document
    for items, characters in _CUTS:
        cut: dict[str, int] = {}
        shorter = {name: _cut(value, name, items, characters, cut) for name, value in document.items()}
        if _size(shorter := shorter | {"cut": cut}) <= room:
            return shorter
    lengths = {name: len(value) for name, value in document.items() if _size(value) > 60}
    return {name: value for name, value in document.items() if name not in lengths} | {"cut": lengths}


def _cut(value: Any, field: str, items: int, characters: int, cut: dict[str, int]) -> Any:
    if isinstance(value, str) and len(value) > characters:
        cut[field] = len(value)
        return value[:characters]
    if isinstance(value, dict):
        if len(value) > max(items, _MOST_FIELDS):
            cut[field] = len(value)
            value = dict(list(value.items())[:items])
        return {name: _cut(part, f"{field}.{name}", items, characters, cut) for name, part in value.items()}
    if isinstance(value, list | tuple):
        kept = value[: max(items, _CANDIDATES) if field == "candidates" else items]
        if len(kept) < len(value):
            cut[field] = len(value)
        return [_cut(part, f"{field}.{place}", items, characters, cut) for place, part in enumerate(kept)]
    return value


def _without_its_middle(words: str) -> str:
    """Its start has the verdict, and its end what to do next."""
    shorter, kept = words, _MAX_TEXT_BYTES
    while _size(shorter) > _MAX_TEXT_BYTES:
        kept = min(kept, len(words)) * 9 // 10
        shorter = f"{words[: kept * 2 // 3]}\n[cut short: `show` has the rest]\n{words[-kept // 3 :]}"
    return shorter


def _size(value: object) -> int:
    """With every character outside ASCII escaped, which is the most that a client can make of it."""
    return len(json.dumps(value))
