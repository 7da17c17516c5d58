"""Whether a review is still true of the code."""

import asyncio
import contextlib
import time
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from audition.model.review import WORKING_TREE
from audition.model.run import Candidate, Run
from audition.repo import ignored, snapshot
from audition.repo.extras import list_ignored
from audition.repo.git import Repository
from audition.repo.scratch import ScratchPool
from audition.repo.sources import SourceReader
from audition.repo.tree_changes import TreeChange, change_between
from audition.service.checkout import Checkout


async def edited_since(checkout: Checkout, review: Run) -> set[str]:
    """The files that a review of the same request would now find otherwise. It runs nothing of the project's."""
    baseline, edited = review.baseline, set[str]()
    assert baseline
    with contextlib.ExitStack() as held:
        pool = ScratchPool(checkout.repo, 1, baseline.head, held)
        frozen = await snapshot.take(pool.repo, checkout.unsaved, pool.folder / "index")
        base, sources = await SourceReader(pool, frozen, baseline.head).read(baseline.request)
        if baseline.commit == baseline.head:  # a merge that is in doubt is held against HEAD
            base = baseline.head
        for candidate, source in zip(review.candidates, sources, strict=True):
            assert candidate.review
            differing = _differing(candidate, await change_between(pool.repo, base, source.tree))
            if candidate.review.source == WORKING_TREE:
                unrecorded = (*candidate.review.left_out, *await _unseen_by_git(checkout.repo))
                edited |= differing | _written_since(checkout.root, unrecorded, review.started)
            else:  # a branch has an answer's test only within the review
                edited |= differing - {test.path for test in baseline.request.added_tests}
    return edited


def _differing(reviewed: Candidate, now: TreeChange) -> set[str]:
    assert reviewed.review
    contents = {edit.path for edit in set(reviewed.edits) ^ set(now.edits)}
    modes = {path for path, _ in reviewed.review.modes.items() ^ now.modes.items()}
    return contents | modes | (set(reviewed.review.left_out) ^ set(now.left_out))


async def _unseen_by_git(repo: Repository) -> list[str]:
    """Code and settings that the tests see, and no diff shows. Ignored data is left out: programs write it all day."""
    overlooked = [row.path for row in await repo.index_rows() if row.assume_unchanged or row.skip_worktree]
    listed = await list_ignored(repo)
    copied = (await asyncio.to_thread(ignored.choose, repo.root, listed)).files
    return [*overlooked, *(path for path in copied if path.endswith(".py")), *ignored.settings_among(repo.root, copied)]


def _written_since(root: Path, paths: Iterable[str], started: str) -> set[str]:
    """A review does not hold the content of these files, so their times must tell."""
    start, written = datetime.fromisoformat(started).timestamp(), set()
    for path in paths:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):  # a sparse checkout leaves files out
            if start < (root / path).lstat().st_mtime <= time.time():
                written.add(path)
    return written
