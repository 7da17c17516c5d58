"""What differs between two trees, as edits to files."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from audition.errors import Refusal
from audition.model.code import FileEdit
from audition.repo.blobs import transformed
from audition.repo.git import EXECUTABLE, REGULAR, Entry, Repository

MAX_FILES = 2_000
_MAX_FILE_BYTES = 10 * 2**20
_ABSENT = "000000"


@dataclass(frozen=True)
class TreeChange:
    edits: tuple[FileEdit, ...]
    modes: dict[str, str]  # the new mode of each file that becomes executable, or stops being so
    left_out: tuple[str, ...]  # links, submodules, huge files, and files that git stores in another form
    entries: dict[str, Entry | None]  # for the paths in those two, which a file's content alone cannot describe


class _Row(NamedTuple):
    path: str
    before: Entry | None
    after: Entry | None

    @property
    def sides(self) -> list[Entry]:
        return [entry for entry in (self.before, self.after) if entry]


async def change_between(repo: Repository, old: str, new: str) -> TreeChange:
    rows = await _rows(repo, old, new)
    if len(rows) > MAX_FILES:
        raise Refusal(
            f"The change touches {len(rows):,} files, and a review takes at most {MAX_FILES:,}. "
            "Check the base, or have git ignore the files that are generated."
        )
    _require_utf8_names(rows)
    plain = await _plain(repo, rows)
    blobs = list(dict.fromkeys(entry.blob for row in plain for entry in row.sides))
    contents = dict(zip(blobs, await repo.contents(blobs), strict=True))
    edits = tuple(
        FileEdit(path, before and contents[before.blob], after and contents[after.blob])
        for path, before, after in plain
    )
    modes = {path: new.mode for path, old, new in plain if new and new.mode != (old.mode if old else REGULAR)}
    edited = {row.path for row in plain}
    left_out = tuple(row.path for row in rows if row.path not in edited)
    entries = {row.path: row.after for row in rows if row.path in modes or row.path not in edited}
    return TreeChange(edits, modes, left_out, entries)


async def changed_paths(repo: Repository, old: str, new: str) -> list[str]:
    return [row.path for row in await _rows(repo, old, new)]


async def _rows(repo: Repository, old: str, new: str) -> list[_Row]:
    command = "diff-tree", "-r", "--no-renames", "--no-abbrev", old, new
    cells = await repo.once((old, new), "diff", lambda: repo.fields(*command))
    return [_row(about, path) for about, path in zip(cells[::2], cells[1::2], strict=True)]


def _require_utf8_names(rows: Sequence[_Row]) -> None:
    """Runs and records are JSON, which can hold no other name."""
    for row in rows:
        try:
            row.path.encode()
        except UnicodeEncodeError:
            shown = os.fsencode(row.path).decode(errors="backslashreplace")
            raise Refusal(f"The name of {shown} is not UTF-8. Rename that file, or have git ignore it.") from None


def _row(about: str, path: str) -> _Row:
    old_mode, new_mode, old_blob, new_blob, _ = about.lstrip(":").split()
    before, after = Entry(old_mode, old_blob), Entry(new_mode, new_blob)
    return _Row(path, None if old_mode == _ABSENT else before, None if new_mode == _ABSENT else after)


async def _plain(repo: Repository, rows: Sequence[_Row]) -> list[_Row]:
    """The rows whose whole change is one of content: all but those that `TreeChange.left_out` describes."""
    folders = {row.path.rsplit("/", depth)[0] for row in rows for depth in range(1, row.path.count("/") + 1)}
    replaced = tuple(f"{row.path}/" for row in rows if row.path in folders)  # a file on one side, a folder on the other
    files = [row for row in rows if all(entry.mode in (REGULAR, EXECUTABLE) for entry in row.sides)]
    if not (files := [row for row in files if not f"{row.path}/".startswith(replaced)]):
        return []
    blobs = [entry.blob for row in files for entry in row.sides]
    listing, filtered = await asyncio.gather(
        repo.text("cat-file", "--batch-check=%(objectsize)", stdin="\n".join(blobs).encode()),
        transformed(repo, [row.path for row in files]),
    )
    sizes = zip(blobs, listing.split("\n"), strict=True)
    missing_or_huge = {blob for blob, size in sizes if not size.isdecimal() or int(size) > _MAX_FILE_BYTES}
    return [
        row
        for row in files
        if row.path not in filtered and missing_or_huge.isdisjoint(entry.blob for entry in row.sides)
    ]
