"""The journal of a commit in progress, as it is stored. A released version's types never change."""

from pathlib import Path
from typing import Literal

import msgspec

from audition.errors import Refusal
from audition.model import Value
from audition.platform.files import write_whole

StoredEntry = tuple[str, str]  # a mode and a blob


class EditV1(Value, frozen=True):
    path: str
    before: bytes
    after: bytes


class JournalV1(Value, frozen=True):
    branch: str | None
    parent: str | None
    commit: str
    record: bytes
    staged: dict[str, StoredEntry | None]
    restaged: dict[str, StoredEntry]
    edit: EditV1 | None = None
    format: Literal[1] = 1


class EditV2(Value, frozen=True):
    path: str
    before: bytes | None  # None if the file is new
    after: bytes | None  # None if it is removed
    permissions: int | None = None  # those that it had, for putting a removed file back


class JournalV2(Value, frozen=True):
    branch: str | None
    parent: str | None
    commit: str
    staged: dict[str, StoredEntry | None]  # index entries as they were
    restaged: dict[str, StoredEntry | None]  # and as they are to be
    edits: tuple[EditV2, ...]
    new_folders: tuple[str, ...]  # made for new files, outermost first
    undone: bool = False  # the edits were put back, but git had not yet let go of the refs
    format: Literal[2] = 2


class _Version(Value, frozen=True):
    format: int = 1


def write(file: Path, journal: JournalV2) -> None:
    write_whole(file, msgspec.json.encode(journal))


def read(file: Path) -> JournalV2:
    stored = file.read_bytes()
    try:
        if msgspec.json.decode(stored, type=_Version).format == 1:
            return _from_version_1(msgspec.json.decode(stored, type=JournalV1))
        return msgspec.json.decode(stored, type=JournalV2)
    except msgspec.DecodeError as error:
        raise Refusal(
            f"An accept was interrupted, and its journal cannot be read ({error}). "
            f"If a newer Audition wrote it, run that one. Otherwise check `git status`, then delete {file}."
        ) from None


def _from_version_1(old: JournalV1) -> JournalV2:
    edits = (EditV2(old.edit.path, old.edit.before, old.edit.after),) if old.edit else ()
    return JournalV2(old.branch, old.parent, old.commit, old.staged, dict(old.restaged), edits, new_folders=())
