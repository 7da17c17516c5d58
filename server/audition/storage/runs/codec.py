"""Convert between a live run and its stored bytes. Fields are copied by name; only the edits change their form."""

import bisect
from typing import Any

import msgspec
from msgspec.structs import replace

from audition.model import Value
from audition.model.code import FileEdit
from audition.model.run import Run
from audition.storage.runs.migration import from_version_1
from audition.storage.runs.v1 import RunV1
from audition.storage.runs.v2 import PackedEditV2, RunV2


class _RunFormat(Value, frozen=True):
    format: int = 1


def encode(run: Run) -> bytes:
    sources = list(dict.fromkeys(e.before for c in run.candidates for e in c.edits if e.before is not None))
    fields = _without_edits(run) | {"format": 2, "sources": sources}
    for stored, candidate in zip(fields["candidates"], run.candidates, strict=True):
        stored["edits"] = [_packed(edit, sources) for edit in candidate.edits]
    return msgspec.json.encode(msgspec.convert(fields, RunV2))


def decode(content: bytes) -> Run:
    """Raises msgspec.DecodeError for anything but a run of a known version."""
    if msgspec.json.decode(content, type=_RunFormat).format == 1:
        return from_version_1(msgspec.json.decode(content, type=RunV1))
    kept = msgspec.json.decode(content, type=RunV2)
    fields = _without_edits(replace(kept, sources=()))
    for live, candidate in zip(fields["candidates"], kept.candidates, strict=True):
        live["edits"] = [_unpacked(edit, kept.sources) for edit in candidate.edits]
    return msgspec.convert(fields, Run)


def _without_edits(run: Run | RunV2) -> Any:
    return msgspec.to_builtins(replace(run, candidates=tuple(replace(c, edits=()) for c in run.candidates)))


def _packed(edit: FileEdit, sources: list[bytes]) -> PackedEditV2:
    before, after = edit.before or b"", edit.after or b""
    start = _same_start(before, after)
    same_end = _same_start(before[start:][::-1], after[start:][::-1])
    text = None if edit.after is None else after[start : len(after) - same_end]
    place = None if edit.before is None else sources.index(edit.before)
    return PackedEditV2(edit.path, place, start, len(before) - same_end, text)


def _unpacked(edit: PackedEditV2, sources: tuple[bytes, ...]) -> FileEdit:
    before = None if edit.before is None else sources[edit.before]
    old = before or b""
    return FileEdit(edit.path, before, None if edit.text is None else old[: edit.start] + edit.text + old[edit.end :])


def _same_start(one: bytes, other: bytes) -> int:
    """How many bytes they begin with in common."""
    return bisect.bisect(range(1, min(len(one), len(other)) + 1), False, key=lambda end: one[:end] != other[:end])
