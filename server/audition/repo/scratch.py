"""Scratch worktrees in the user's cache folder, reused from one run to the next.

Each has a small git folder of its own that borrows the user's objects, so the user's repository never hears of it.
"""

import asyncio
import contextlib
import dataclasses
import glob
import itertools
import os
import time
from collections.abc import AsyncIterator
from pathlib import Path

from audition.errors import Refusal
from audition.folders import cache_folder
from audition.model import digest
from audition.model.scratch import Scratch
from audition.platform.files import locked, remove, size_of
from audition.platform.watch import Watch
from audition.repo.git import Repository

_UNUSED_SECONDS = 14 * 24 * 3600
_SWEEP_EVERY_SECONDS = 600


class Worktree:
    def __init__(self, slot: Path, source: Repository, objects: Path, shared: Path) -> None:
        self._watch: Watch | None = None
        self._holds: tuple[str, str | None] | None = None
        self.scratch = Scratch(slot / "tree" / (source.root.name or "root"), slot / "spare", shared, self._is_untouched)
        self._slot, self._source, self._objects = slot, source, objects
        git_dir = slot / "git"
        located = Repository(self.scratch.tree, git_dir, git_dir, source.object_format)
        self.git = located.using(GIT_DIR=git_dir, GIT_WORK_TREE=self.scratch.tree)

    def set_up(self, head: str | None) -> None:
        """Write the git folder anew, but for its index, which is what makes the next checkout quick."""
        git_dir = self.git.git_dir
        for stale in git_dir.glob("*"):
            if stale.name != "index":
                remove(stale)
        files = {
            "HEAD": head or "ref: refs/heads/main",
            "config": f"[core]\nrepositoryformatversion = 1\nsparseCheckout = false\nignoreStat = false\n"
            f"autocrlf = false\n[extensions]\nobjectFormat = {self._source.object_format}",
            "objects/info/alternates": str(self._objects),
            "info/attributes": "* -filter",  # their content is copied from the checkout instead
        }
        if (shallow := self._source.common_dir / "shallow").exists():
            files["shallow"] = shallow.read_text().strip()
        for folder in (
            self.scratch.tree,
            self.scratch.spare,
            git_dir / "refs",
            git_dir / "objects/info",
            git_dir / "info",
        ):
            folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (git_dir / name).write_bytes(os.fsencode(text + "\n"))
        remove(self.scratch.tree / ".git")
        (self.scratch.tree / ".git").write_bytes(os.fsencode(f"gitdir: {git_dir}\n"))

    async def restore(self, tree: str, spared: str | None = None) -> None:
        """Make the files exactly `tree`, apart from bytecode that is still good and a file about to be overwritten."""
        if spared and self._holds == (tree, spared) and self._is_untouched():
            return
        self.close()
        try:
            folders = await self._restore(tree, spared)
        except (Refusal, OSError):  # whatever the last holder did, starting from nothing undoes it
            head = (self.git.git_dir / "HEAD").read_text().strip()
            remove(self._slot)
            self.set_up(head)
            self.scratch = dataclasses.replace(self.scratch)
            folders = await self._restore(tree, None)
        self._watch, self._holds = Watch(self.scratch.tree, folders, spared), (tree, spared)

    def close(self) -> None:
        if self._watch:
            self._watch.close()

    def _is_untouched(self) -> bool:
        return self._watch is not None and self._watch.is_untouched()

    async def _restore(self, tree: str, spared: str | None) -> list[str]:
        """Returns the tree's folders."""
        folders, changed, strays = await asyncio.gather(
            self.git.fields("ls-tree", "-r", "-d", "--name-only", tree),
            self.git.fields("diff-index", "--name-only", "--ignore-submodules=dirty", tree),
            self.git.fields("ls-files", "--others", "--directory", "--exclude=__pycache__"),
        )
        root = self.scratch.tree
        for path in strays:
            remove(root / path)
        if (self.git.git_dir / "index").exists():
            for path in (*changed, *strays):
                forget_bytecode(root / path)
        if changed and (changed != [spared] or not (root / changed[0]).is_file()):
            await self.git.output("read-tree", "--reset", "-u", tree)
            for folder in {(root / path).parent for path in changed}:
                # Left by a deleted package, it would still import, as an empty namespace.
                if folder.is_dir() and os.listdir(folder) == ["__pycache__"]:
                    remove(folder)
        return folders


class Pool:
    """The scratch space of one run: a folder for new objects, and up to `size` worktrees."""

    def __init__(self, repo: Repository, size: int, head: str | None, locks: contextlib.ExitStack) -> None:
        self._area = cache_folder("scratch").resolve() / digest(str(repo.root))[:12]
        self.size, self._head, self._locks = size, head, locks
        self._free: list[Worktree] = []
        self._turns = asyncio.Semaphore(size)
        self.folder = self._claim("run")
        remove(self.folder)
        locks.callback(remove, self.folder)
        self._objects, self.shared = self.folder / "objects", self.folder / "shared"
        self.shared.mkdir(parents=True)
        (self._objects / "info").mkdir(parents=True)
        (self._objects / "info/alternates").write_bytes(os.fsencode(f"{repo.common_dir / 'objects'}\n"))
        self.repo = repo.writing_to(self._objects)  # the user's repository, with its new objects kept here

    @contextlib.asynccontextmanager
    async def lease(self, tree: str, spared: str | None = None) -> AsyncIterator[Scratch]:
        async with self._turns:
            worktree = self._free.pop() if self._free else self.new_worktree("tree")
            try:
                await worktree.restore(tree, spared)
                yield worktree.scratch
            finally:
                self._free.append(worktree)

    def new_worktree(self, kind: str) -> Worktree:
        worktree = Worktree(self._claim(kind), self.repo, self._objects, self.shared)
        self._locks.callback(worktree.close)
        worktree.set_up(self._head)
        return worktree

    def _claim(self, kind: str) -> Path:
        self._area.mkdir(exist_ok=True)
        for number in itertools.count():
            slot = self._area / f"{kind}{number}"
            with contextlib.suppress(BlockingIOError):
                self._locks.enter_context(locked(slot.with_suffix(".lock")))
                slot.with_suffix(".lock").touch()
                return slot
        raise AssertionError


@contextlib.asynccontextmanager
async def open_pool(repo: Repository, head: str | None, size: int, limit_mb: int) -> AsyncIterator[Pool]:
    with contextlib.ExitStack() as locks:
        pool = Pool(repo, size, head, locks)
        sweeping = asyncio.ensure_future(asyncio.to_thread(sweep, limit_mb))
        try:
            yield pool
        finally:
            await sweeping


def sweep(limit_mb: int) -> None:
    """Remove idle slots, of any repository, that are old or that take the space past its limit."""
    stamp = cache_folder("scratch") / f"swept-to-{limit_mb}"
    if stamp.exists() and time.time() - stamp.stat().st_mtime < _SWEEP_EVERY_SECONDS:
        return
    stamp.touch()
    room = limit_mb * 2**20
    for used, lock in sorted(((lock.stat().st_mtime, lock) for lock in stamp.parent.glob("*/*.lock")), reverse=True):
        with contextlib.suppress(BlockingIOError), locked(lock):
            room -= size_of(lock.with_suffix(""))
            if room < 0 or time.time() - used > _UNUSED_SECONDS or lock.name.startswith("run"):
                remove(lock.with_suffix(""))


def forget_bytecode(source: Path) -> None:
    """Python trusts bytecode by size and second, so a quick rewrite of the same length would run the old code."""
    if source.suffix == ".py":
        for compiled in (source.parent / "__pycache__").glob(f"{glob.escape(source.stem)}.*.pyc"):
            compiled.unlink()
