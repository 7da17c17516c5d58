"""A pool of scratch worktrees that look like the user's checkout. They are reused from one run to the next."""

import asyncio
import contextlib
import functools
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from pathlib import Path

from audition.model.code import Revision
from audition.model.scratch import Scratch
from audition.platform.files import remove
from audition.repo.file_store import FileStore
from audition.repo.git import Repository
from audition.repo.git_folder import GitState
from audition.repo.scratch_area import Area, sweep
from audition.repo.worktree import Contents, Layout, Worktree


class ScratchPool:
    """The scratch space of one run: a folder for new objects, and up to `size` worktrees."""

    def __init__(self, repo: Repository, size: int, head: str | None, held: contextlib.ExitStack) -> None:
        self._area = Area(repo.root, held)
        self.size = size
        self.area = self._area.folder  # every run in this repository has the same one
        self.folder = self._area.claim("run")  # this run's own, and removed when it ends
        remove(self.folder)
        held.callback(remove, self.folder)
        self.objects, self.shared = self.folder / "objects", self.folder / "shared"
        self.shared.mkdir(parents=True)
        (self.objects / "info").mkdir(parents=True)
        self.repo = repo.writing_to(self.objects)  # the user's repository, with its new objects kept here
        self._head, self._held = head, held
        self._borrowed: list[Path] = []
        self._free: list[Worktree] = []
        self._leases = asyncio.Semaphore(size)
        self._state: GitState | None = None
        self._layouts: dict[str, Layout] = {}
        self.borrow_objects(repo.common_dir / "objects")

    def resize(self, size: int) -> None:
        """Only while nothing is leased."""
        self.size, self._leases = size, asyncio.Semaphore(size)

    @contextlib.asynccontextmanager
    async def lease(self, tree: str, spared: Collection[str] = ()) -> AsyncIterator[Scratch]:
        """A checkout of `tree`. The holder must write or delete each `spared` file: the last holder's may remain."""
        async with self._leases:
            with self.reserve() as check_out:
                yield await check_out(tree, spared)

    @contextlib.contextmanager
    def reserve(self) -> Iterator[Callable[[str, Collection[str]], Awaitable[Scratch]]]:
        """One worktree, beyond `size`, for a process that waits in it. The function checks a tree out there."""
        worktree = self._free.pop() if self._free else self.new_worktree("tree")

        async def check_out(tree: str, spared: Collection[str]) -> Scratch:
            await worktree.restore(await self.contents(tree, spared))
            return worktree.scratch

        try:
            yield check_out
        finally:
            self._free.append(worktree)

    async def contents(self, tree: str, spared: Collection[str] = ()) -> Contents:
        state = self._state or await self.read_git_state()
        return Contents(tree, self._layouts.get(tree, Layout()), state, frozenset(spared))

    async def python_files(self, revision: Revision, is_wanted: Callable[[str], bool]) -> dict[str, bytes]:
        """By path. Ignored files that the tests need are among them, and may hold secrets."""
        paths = [*await self.repo.entries(revision.base), *revision.files]
        wanted = [path for path in paths if path.endswith(".py") and is_wanted(path)]
        files = {**await self.repo.files(revision.base, wanted), **revision.files}
        return {path: content for path in wanted if (content := files.get(path))}

    async def read_git_state(self) -> GitState:
        """Take up the user's refs, index and settings as they are now. A pool can be kept for several runs."""
        self._state = await GitState.read(self.repo, self._head)
        return self._state

    def set_layout(self, tree: str, layout: Layout) -> None:
        self._layouts[tree] = layout

    def borrow_objects(self, folder: Path) -> None:
        """Make the objects in that folder readable through `repo` and in the worktrees."""
        if folder not in self._borrowed:
            self._borrowed.append(folder)
            with (self.objects / "info/alternates").open("ab") as alternates:
                alternates.write(os.fsencode(f"{folder}\n"))

    @functools.cached_property
    def file_store(self) -> FileStore:
        store = FileStore(self._area.claim("files"), self.repo)
        self.borrow_objects(store.objects)
        return store

    def new_worktree(self, kind: str) -> Worktree:
        readable = (self._area.slots, *_with_alternates(self.repo.common_dir / "objects"))
        worktree = Worktree(self._area.claim(kind), self.repo, self.objects, self.shared, readable)
        self._held.callback(worktree.close)
        return worktree


@contextlib.asynccontextmanager
async def open_pool(repo: Repository, head: str | None, size: int, limit_mb: int) -> AsyncIterator[ScratchPool]:
    with contextlib.ExitStack() as held:
        pool = ScratchPool(repo, size, head, held)
        sweeping = asyncio.ensure_future(asyncio.to_thread(sweep, limit_mb))
        try:
            yield pool
        finally:
            await sweeping


def _with_alternates(objects: Path) -> list[Path]:
    """That folder of objects, and those that it borrows from in turn, as after `git clone --reference`."""
    found = [objects]
    for folder in found:
        if (listing := folder / "info/alternates").is_file():
            lines = [line for line in os.fsdecode(listing.read_bytes()).splitlines() if line and line[0] != "#"]
            found += {(folder / line).resolve() for line in lines} - set(found)
    return found
