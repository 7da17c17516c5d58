"""Blobs of files exactly as they are on disk. They are kept between runs, so an unchanged file is not read again."""

import time
from collections.abc import Collection
from pathlib import Path

from audition.platform.files import remove, settled_signatures
from audition.repo.git import Entry, Repository, nul_joined
from audition.repo.git_folder import write_git_folder

# Every blob is a loose object, so that one can be deleted alone. Compressing large data would take most of the time.
_SETTINGS = (("core.looseCompression", "0"), ("core.bigFileThreshold", "1000g"))
_NO_CONVERSION = b"* -text -filter -ident -working-tree-encoding\n"


class FileStore:
    """A small repository of its own, whose working tree is the user's checkout. It only ever reads that."""

    def __init__(self, slot: Path, source: Repository) -> None:
        self.objects = slot / "objects"
        self._git = Repository(source.root, slot, slot, source.object_format).using(
            GIT_DIR=slot, GIT_WORK_TREE=source.root
        )
        self._is_tidy = False
        self._last: tuple[object, dict[str, Entry]] | None = None  # the files' signatures, and their entries then
        write_git_folder(slot, source.object_format, _SETTINGS, {"info/attributes": _NO_CONVERSION})

    async def store(self, paths: Collection[str]) -> dict[str, Entry]:
        """An entry for each of these files that still exists."""
        remove(self._git.git_dir / "index.lock")  # the slot is ours alone, so a git that was stopped left this
        if not self._is_tidy:  # only before the first use, since trees of this run may need a blob that was replaced
            await self._tidy(set(paths))
            self._is_tidy = True
        signatures = settled_signatures((self._git.root / path for path in paths), time.time_ns())
        if signatures is None or self._last is None or self._last[0] != signatures:
            self._last = signatures, await self._stored(paths)
        return dict(self._last[1])

    async def _stored(self, paths: Collection[str]) -> dict[str, Entry]:
        await self._git.output(
            "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_joined(sorted(paths))
        )
        known = {row.path: row.entry for row in await self._git.index_rows()}
        return {path: known[path] for path in paths if path in known}

    async def _tidy(self, wanted: set[str]) -> None:
        """Delete the blobs that are no longer wanted, and forget any file whose blob a cleaner has deleted."""
        files = {file.parent.name + file.name: file for file in self.objects.glob("??/*")}
        blobs = {row.path: row.entry.blob for row in await self._git.index_rows()}
        kept = {path: blob for path, blob in blobs.items() if path in wanted and blob in files}
        await self._git.set_entries(dict.fromkeys(blobs.keys() - kept.keys()))
        for blob in files.keys() - kept.values():
            files[blob].unlink()
