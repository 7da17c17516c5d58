"""Tell how two revisions differ, asking git about each tree and each blob only once."""

from audition.model.code import Revision
from audition.repo.git import REGULAR, Repository


class Revisions:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._differing: dict[tuple[str, str], set[str]] = {}
        self._blobs: dict[str, bytes] = {}

    async def edited_files(self, old: Revision, new: Revision) -> set[str] | None:
        """The files whose content differs. None if there is any other difference: a file's presence, or its mode."""
        edited = set()
        for path in {*await self._differing_paths(old.base, new.base), *old.files, *new.files}:
            is_written = path in old.files and path in new.files
            if is_written and old.base == new.base and old.files[path] == new.files[path]:
                continue
            if await self._mode(old, path) != await self._mode(new, path):
                return None
            is_in_trees_alone = path not in old.files and path not in new.files  # it may be huge, so it is not read
            if is_in_trees_alone or await self.content(old, path) != await self.content(new, path):
                edited.add(path)
        return edited

    async def content(self, revision: Revision, path: str) -> bytes | None:
        if path in revision.files:
            return revision.files[path]
        if (entry := (await self._repo.entries(revision.base)).get(path)) is None:
            return None
        if entry.blob not in self._blobs:
            (self._blobs[entry.blob],) = await self._repo.contents([entry.blob])
        return self._blobs[entry.blob]

    def forget(self) -> None:
        self._differing.clear()
        self._blobs.clear()

    async def _mode(self, revision: Revision, path: str) -> str | None:
        """None if there is no such file."""
        if path in revision.files and revision.files[path] is None:
            return None
        if entry := (await self._repo.entries(revision.base)).get(path):
            return entry.mode
        return REGULAR if path in revision.files else None

    async def _differing_paths(self, old: str, new: str) -> set[str]:
        if old == new:
            return set()
        if (old, new) not in self._differing:
            before, after = await self._repo.entries(old), await self._repo.entries(new)
            self._differing[old, new] = {path for path, _ in before.items() ^ after.items()}
        return self._differing[old, new]
