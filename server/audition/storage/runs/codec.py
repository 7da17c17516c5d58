"""Convert between a live run and its stored bytes. Only the edits change their form.

So every type that a `Run` holds is stored, and may only gain fields with defaults. tests/formats holds them to that.
"""

import bisect
from typing import Literal, TypeVar

import msgspec
from msgspec.structs import asdict

from audition.model import Value
from audition.model.code import FileEdit
from audition.model.run import Candidate, Run
from audition.storage.runs.version_2 import from_version_2

V = TypeVar("V", bound=Value)


class PackedEdit(Value, frozen=True):
    """One file's new content, as the part of its old content that is replaced, which is mostly small."""

    path: str
    before: int | None  # a place in the run's `sources`; None for a new file
    start: int
    end: int
    text: bytes | None  # None for a file that is removed


class KeptCandidate(Candidate, frozen=True):
    edits: tuple[PackedEdit, ...] = ()  # type: ignore[assignment]


class KeptRun(Run, frozen=True):
    format: Literal[3] = 3
    sources: tuple[bytes, ...] = ()  # each file that a candidate edits, as the run found it
    candidates: tuple[KeptCandidate, ...] = ()
    activity: None = None


class _RunFormat(Value, frozen=True):
    format: int = 1


def encode(run: Run) -> bytes:
    """Its progress is left out."""
    edits = (edit for candidate in run.candidates for edit in candidate.edits)
    sources = tuple(dict.fromkeys(edit.before for edit in edits if edit.before is not None))
    candidates = []
    for candidate in run.candidates:
        packed = tuple(_packed(edit, sources) for edit in candidate.edits)
        candidates.append(_copied(candidate, KeptCandidate, edits=packed, so_far=None))
    kept = _copied(run, KeptRun, sources=sources, candidates=tuple(candidates), activity=None, awaited=0)
    return msgspec.json.encode(kept)


def decode(content: bytes) -> Run:
    """Raises msgspec.DecodeError for anything but a run of a known version."""
    version = msgspec.json.decode(content, type=_RunFormat).format
    if version == 1:
        from audition.storage.runs.version_1 import from_version_1  # it parses Python, which few commands need

        return from_version_1(content)
    kept = msgspec.json.decode(from_version_2(content) if version == 2 else content, type=KeptRun)
    candidates = []
    for candidate in kept.candidates:
        edits = tuple(_unpacked(edit, kept.sources) for edit in candidate.edits)
        candidates.append(_copied(candidate, Candidate, edits=edits))
    return _copied(kept, Run, candidates=tuple(candidates))


def _copied(value: Value, kind: type[V], **changes: object) -> V:
    """With the fields that the two types share."""
    shared = {name: field for name, field in asdict(value).items() if name in kind.__struct_fields__}
    return kind(**shared | changes)


def _packed(edit: FileEdit, sources: tuple[bytes, ...]) -> PackedEdit:
    before, after = edit.before or b"", edit.after or b""
    start = _same_start(before, after)
    same_end = _same_start(before[start:][::-1], after[start:][::-1])
    text = None if edit.after is None else after[start : len(after) - same_end]
    place = None if edit.before is None else sources.index(edit.before)
    return PackedEdit(edit.path, place, start, len(before) - same_end, text)


def _unpacked(edit: PackedEdit, sources: tuple[bytes, ...]) -> FileEdit:
    before = None if edit.before is None else sources[edit.before]
    old = before or b""
    return FileEdit(edit.path, before, None if edit.text is None else old[: edit.start] + edit.text + old[edit.end :])


def _same_start(one: bytes, other: bytes) -> int:
    """How many bytes they begin with in common."""
    return bisect.bisect(range(1, min(len(one), len(other)) + 1), False, key=lambda end: one[:end] != other[:end])
