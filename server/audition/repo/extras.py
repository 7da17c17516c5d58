"""Files that tests need and a git tree lacks: ignored files, submodules, and the real content of LFS files."""

import asyncio
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from audition.repo import ignored as ignored_files
from audition.repo.git import Entry, Repository
from audition.repo.real_content import WorkingCopy
from audition.repo.scratch import ScratchPool
from audition.repo.snapshot import Snapshot
from audition.repo.worktree import Layout


@dataclass(frozen=True)
class Extras:
    snapshot: Snapshot
    ignored: frozenset[str]  # the ignored files that are brought in without `copy` naming them
    left_out: tuple[str, ...]  # ignored files and folders that are too large; a folder's path ends in a slash
    environments: tuple[str, ...]  # the ignored folders of installed packages, which are never brought in
    _pool: ScratchPool
    _checkout: WorkingCopy
    _untracked: Mapping[str, Entry]  # the ignored files, and those that `copy` names
    _folders: frozenset[str]
    _filtered_on_disk: Mapping[str, Entry]
    _working: Mapping[str, Entry]  # filtered files and those in submodules, as the checkout has them
    _laid: dict[tuple[str, bool], str] = field(default_factory=dict)
    _index_in_use: asyncio.Lock = field(default_factory=asyncio.Lock)

    @classmethod
    async def find(
        cls,
        pool: ScratchPool,
        snapshot: Snapshot,
        ignored: Sequence[str],
        asked: Sequence[str],
        unsaved: Collection[str],
    ) -> Self:
        """`ignored` is from `list_ignored`. `asked` has the patterns of the `copy` setting, which have no limit."""
        repo, listed = pool.repo, list(ignored)
        checkout = await WorkingCopy.read(pool, repo, snapshot)
        for copy in (copy for submodule in checkout.submodules.values() for copy in submodule.with_submodules()):
            listed += [copy.prefix + path for path in await list_ignored(copy.repo)]
        found = await asyncio.to_thread(ignored_files.choose, repo.root, listed)
        named = {file for pattern in asked for match in repo.root.glob(pattern) for file in _files(repo.root, match)}
        filtered = {copy.prefix + path for copy in checkout.with_submodules() for path in copy.filters} - set(unsaved)
        untracked = {*found.files, *named}
        stored = await pool.file_store.store(untracked | filtered) if untracked or filtered else {}
        on_disk = {path: stored[path] for path in filtered & stored.keys()}
        entries = await pool.repo.entries(snapshot.tree) if checkout.filters or checkout.submodules else {}
        return cls(
            snapshot,
            frozenset(untracked & stored.keys() - named),
            tuple(sorted(path for path in found.left_out if not _is_named(path, named))),
            tuple(found.environments),
            pool,
            checkout,
            {path: stored[path] for path in untracked & stored.keys()},
            frozenset(found.folders),
            on_disk,
            await checkout.real_files(entries, on_disk, committed=False),
        )

    @property
    def paths(self) -> frozenset[str]:
        return frozenset({*self._untracked, *self._working})

    async def laid_over(self, tree: str, committed: bool = False) -> str:
        """The tree to lease in place of `tree`. Where both have a file, the content of the one in `tree` is used.

        With `committed`, submodules and filtered files are as a fresh clone of `tree` would have them, and the
        index in scratch holds `tree`. Otherwise all three are as in the user's checkout.
        """
        async with self._index_in_use:
            if (tree, committed) not in self._laid:
                files = await self._files_for(tree, committed)
                self._laid[tree, committed] = await self._tree_with(tree, files) if files else tree
        laid = self._laid[tree, committed]
        layout = Layout(tree if committed else None, frozenset(self._checkout.filters), self._folders)
        self._pool.set_layout(laid, layout)
        return laid

    async def uncommitted(self, tree: str) -> tuple[str, ...]:
        """The filtered files, and files in submodules, that the checkout has otherwise than a clone of `tree` would."""
        if not (self._checkout.filters or self._checkout.submodules):
            return ()
        cloned = await self._checkout.real_files(await self._pool.repo.entries(tree), self._filtered_on_disk, True)
        return tuple(sorted({path for path, _ in cloned.items() ^ self._working.items()}))

    async def _tree_with(self, tree: str, files: Mapping[str, Entry]) -> str:
        repo, index = self._pool.repo, self._pool.folder / "extras-index"
        return await repo.once((tree,), frozenset(files.items()), lambda: repo.tree_with(tree, files, index))

    async def _files_for(self, tree: str, committed: bool) -> dict[str, Entry]:
        if not (self._untracked or self._checkout.filters or self._checkout.submodules):
            return {}
        entries = await self._pool.repo.entries(tree)
        real = await self._checkout.real_files(entries, self._filtered_on_disk, committed)
        return {path: entry for path, entry in self._untracked.items() if path not in entries} | real


async def list_ignored(repo: Repository) -> list[str]:
    return await repo.fields("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")


def _files(root: Path, path: Path) -> list[str]:
    inside = path.rglob("*") if path.is_dir() and not path.is_symlink() else [path]
    # Through its real folder, since git stores nothing beyond a symbolic link.
    files = (file.parent.resolve() / file.name for file in inside if file.is_symlink() or file.is_file())
    paths = (file.relative_to(root) for file in files if file.is_relative_to(root))
    return [os.fspath(path) for path in paths if ".git" not in path.parts]


def _is_named(path: str, named: Collection[str]) -> bool:
    """Whether the `copy` setting names it or a file in it. The user then knows of it, and needs no notice."""
    return path in named or (path.endswith("/") and any(file.startswith(path) for file in named))
