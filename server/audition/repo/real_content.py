"""The files that a git tree only refers to: those inside submodules, and the real content of filtered (LFS) files."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from audition.errors import Refusal
from audition.repo import snapshot as snapshots
from audition.repo.git import EXECUTABLE, REGULAR, SUBMODULE, Entry, Repository
from audition.repo.scratch import ScratchPool
from audition.repo.snapshot import Snapshot


@dataclass(frozen=True)
class WorkingCopy:
    """The user's checkout, or one of the submodules in it."""

    repo: Repository  # its new objects go to the pool
    prefix: str  # its path from the top of the user's checkout, with a final slash; empty for that checkout itself
    snapshot: Snapshot
    filters: Mapping[str, str]  # for each filtered file of the snapshot, the filter's name
    submodules: Mapping[str, Self]  # those that are checked out

    @classmethod
    async def read(cls, pool: ScratchPool, repo: Repository, snapshot: Snapshot, prefix: str = "") -> Self:
        submodules = {}
        for path in snapshot.submodules:
            if (repo.root / path / ".git").exists():
                inner = (await Repository.containing(repo.root / path)).using(**pool.repo.variables)
                pool.borrow_objects(inner.common_dir / "objects")
                frozen = await snapshots.take(inner, {}, pool.folder / "submodule-index")
                submodules[path] = await cls.read(pool, inner, frozen, f"{prefix}{path}/")
        present = [path for path in snapshot.paths if path not in snapshot.absent]
        has_attributes = any(path.endswith(".gitattributes") for path in present)
        may_filter = has_attributes or (repo.common_dir / "info/attributes").exists()
        return cls(repo, prefix, snapshot, await _filters(repo, present) if may_filter else {}, submodules)

    def with_submodules(self) -> Iterator[Self]:
        yield self
        for submodule in self.submodules.values():
            yield from submodule.with_submodules()

    async def real_files(
        self, entries: Mapping[str, Entry], on_disk: Mapping[str, Entry], committed: bool
    ) -> dict[str, Entry]:
        """What to lay over a tree of these entries, by paths from the top of the user's checkout.

        `on_disk` has the filtered files as they are in the checkout. With `committed`, nothing comes from there that
        a fresh clone would not have too.
        """
        files = await self._filtered_files(entries, on_disk, committed) if self.filters else {}
        for path, submodule in self.submodules.items():
            if path in entries and entries[path].mode == SUBMODULE:
                inner = await submodule._entries(entries[path].blob if committed else submodule.snapshot.tree)
                files |= {submodule.prefix + name: entry for name, entry in inner.items()}
                real = await submodule.real_files(inner, on_disk, committed)
                files = {name: entry for name, entry in files.items() if not _is_filled_submodule(name, entry, real)}
                files |= real
        return files

    async def _entries(self, revision: str) -> dict[str, Entry]:
        if not await self.repo.resolve(f"{revision}^{{tree}}"):
            raise Refusal(
                f"The submodule {self.prefix[:-1]} lacks commit {revision[:7]}. Run `git fetch` in it and try again."
            )
        return {path: e for path, e in (await self.repo.entries(revision)).items() if path not in self.snapshot.absent}

    async def _filtered_files(
        self, entries: Mapping[str, Entry], on_disk: Mapping[str, Entry], committed: bool
    ) -> dict[str, Entry]:
        working = await self.repo.entries(self.snapshot.tree)
        filters = {**self.filters, **await _filters(self.repo, entries.keys() - working.keys())}
        files = {}
        for path, name in filters.items():
            if (entry := entries.get(path)) is None or entry.mode not in (REGULAR, EXECUTABLE):
                continue
            # LFS gives back exactly what it was given. Other filters may drop things, such as a notebook's output.
            is_on_disk = entry == working.get(path) and (name == "lfs" or not committed)
            if is_on_disk and self.prefix + path in on_disk:
                blob = on_disk[self.prefix + path].blob
            else:
                content = await self.repo.output("cat-file", "--filters", f"--path={path}", entry.blob)
                blob = await self.repo.write_blob(content)
            files[self.prefix + path] = Entry(entry.mode, blob)
        return files


def _is_filled_submodule(path: str, entry: Entry, files: Collection[str]) -> bool:
    return entry.mode == SUBMODULE and any(name.startswith(f"{path}/") for name in files)


async def _filters(repo: Repository, paths: Collection[str]) -> dict[str, str]:
    return {path: name for path, name in (await repo.attributes(paths, "filter")).items() if name != "set"}
