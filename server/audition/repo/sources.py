"""What a review can be given, as trees: the checkout, a revision, another worktree or clone, or a patch."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from audition.errors import Refusal
from audition.model.review import ReviewRequest
from audition.platform.files import real_path
from audition.repo import merging, snapshot, turns
from audition.repo.git import Repository
from audition.repo.patches import patched_tree
from audition.repo.scratch import ScratchPool


@dataclass(frozen=True)
class Source:
    commit: str  # the revision itself, or the commit that the uncommitted work or the patch builds on
    tree: str
    is_working_tree: bool = False


@dataclass(frozen=True)
class SourceReader:
    """All that it writes goes to the pool's own objects."""

    pool: ScratchPool
    frozen: snapshot.Snapshot  # of the checkout
    head: str

    async def read(self, request: ReviewRequest) -> tuple[str, list[Source]]:
        """The commit to compare with, and a source for each name. With no names, the checkout or else its index."""
        names, base = request.sources, request.base
        start = await self._base(base) if base else self.head
        sources = [await self._source(name, Path(request.folder), start) for name in names]
        if request.since:  # both sides have whatever git overlooks
            return await self._kept_base(request.since), [Source(self.head, self.frozen.tree, is_working_tree=True)]
        if not sources:
            source = await self._staged() if request.staged else await self._working_tree()
            sources = [replace(source, commit=await self._with_any_merge(source.tree))]
            if not base:
                return sources[0].commit, sources
        commits = dict.fromkeys((start, *(source.commit for source in sources)))
        if (common := await self.pool.repo.optional("merge-base", "--octopus", *commits)) is None:
            sides = f"{base or 'HEAD'} and {', '.join(names) or 'HEAD'}"
            raise Refusal(f"{sides} have no commit in common.{await self._advice_if_shallow()}")
        return common, sources

    async def _kept_base(self, tree: str) -> str:
        repo = self.pool.repo
        if tree == await merging.tree_of(repo, self.head):
            return self.head
        turns.copy_objects(repo, tree, self.pool.objects)
        return await merging.commit_of(repo, tree)

    async def _with_any_merge(self, tree: str) -> str:
        """HEAD, with all that an unfinished merge only carries into `tree`."""
        try:
            return await merging.carried_in(self.pool.repo, [self.head, *merging.incoming(self.pool.repo)], tree)
        except merging.GitIsTooOld:
            return self.head  # the review then shows too much, and never too little

    async def _base(self, name: str) -> str:
        if commit := await self._commit(name):
            return commit
        remote = f" Did you mean origin/{name}?" if await self._commit(f"origin/{name}") else ""
        advice = remote or await self._advice_if_shallow() or " Give a branch, a tag or a commit."
        raise Refusal(f"git knows no revision `{name}` to use as the base.{advice}")

    async def _source(self, name: str, folder: Path, start: str) -> Source:
        path = real_path(folder / name)
        if (path / ".git").exists():
            return await self._working_tree() if path == self.pool.repo.root else await self._other_checkout(path)
        if commit := await self._commit(name):
            return Source(commit, await merging.tree_of(self.pool.repo, commit))
        if path.is_file():
            return Source(start, await patched_tree(self.pool.repo, start, path, name, self._index))
        if ".." in name and not path.exists():
            older, _, newer = name.replace("...", "..").partition("..")
            raise Refusal(
                f"`{name}` is a range. Write it as: audition review {newer or 'HEAD'} --base {older or 'HEAD'}"
            )
        raise Refusal(f"`{name}` is no revision, no patch file, and not the top folder of a worktree or a clone.")

    async def _working_tree(self) -> Source:
        return Source(self.head, await self._as_git_sees(self.frozen), is_working_tree=True)

    async def _staged(self) -> Source:
        # For `git commit -a` and `git commit PATH`, git names another index to its hooks than the usual one.
        repo, named = self.pool.repo, os.environ.get("GIT_INDEX_FILE")
        shutil.copy(repo.root / named if named else repo.git_dir / "index", self._index)
        git = repo.using(GIT_INDEX_FILE=self._index)
        if unmerged := next((row.path for row in await git.index_rows() if row.stage), None):
            raise Refusal(f"{unmerged} has a merge conflict. Resolve it, and stage the result.")
        return Source(self.head, await git.text("write-tree", "--missing-ok"))

    async def _other_checkout(self, folder: Path) -> Source:
        other = await Repository.containing(folder)
        if (commit := await other.resolve("HEAD")) is None:
            raise Refusal(f"{folder} has no commit, so it is no worktree or clone of this repository.")
        self.pool.borrow_objects(other.common_dir / "objects")
        frozen = await snapshot.take(other.using(**self.pool.repo.variables), {}, self._index)
        return Source(commit, await self._as_git_sees(frozen))

    async def _as_git_sees(self, frozen: snapshot.Snapshot) -> str:
        """An edit that the user keeps from git is no part of their change."""
        if not frozen.overlooked:
            return frozen.tree
        return await self.pool.repo.tree_with(frozen.tree, frozen.overlooked, self._index)

    async def _commit(self, name: str) -> str | None:
        return await self.pool.repo.resolve(f"{name}^{{commit}}")

    async def _advice_if_shallow(self) -> str:
        is_shallow = await self.pool.repo.text("rev-parse", "--is-shallow-repository") == "true"
        advice = " This clone is shallow: fetch the base with its history, as by `git fetch --unshallow`."
        return advice if is_shallow else ""

    @property
    def _index(self) -> Path:
        return self.pool.folder / "index"
