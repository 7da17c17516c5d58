"""A review's candidate was read from git's trees. An accept needs it as a change to this checkout."""

import asyncio
import shlex
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.code import FileEdit
from audition.model.review import STAGED, WORKING_TREE, Baseline
from audition.model.run import Candidate, Run
from audition.python.changes.impact import impact
from audition.repo import transaction
from audition.repo.git import Entry, Repository
from audition.repo.tree_changes import change_between
from audition.service.checkout import Checkout
from audition.service.commits.working import WorkingEdit, changed_since, holds


async def still_uncommitted(checkout: Checkout, baseline: Baseline, candidate: Candidate) -> Candidate:
    """Of the user's own branch that was reviewed against its base, only the uncommitted work is left to commit."""
    review = candidate.review
    assert review
    if await checkout.repo.resolve(f"{baseline.commit}^{{commit}}") is None:
        raise Refusal(
            "That review is of an agent's turn or of a merge, and not of a change to HEAD. Commit with git, "
            "or finish any merge, run `audition review`, and accept that."
        )
    if review.source not in (WORKING_TREE, STAGED) or baseline.commit == baseline.head:
        return candidate
    committed = await change_between(checkout.repo, baseline.commit, baseline.head)
    head = {edit.path: edit.after for edit in committed.edits}
    reviewed = {edit.path: edit.after for edit in candidate.edits}
    base = {edit.path: edit.before for edit in (*committed.edits, *candidate.edits)}
    every = (FileEdit(path, head.get(path, old), reviewed.get(path, old)) for path, old in base.items())
    new_modes = {path for path, _ in review.modes.items() - committed.modes.items()}
    edits = tuple(edit for edit in every if edit.before != edit.after or edit.path in new_modes)
    if not edits:
        raise Refusal("All of that change is committed already, so there is nothing to accept.")
    sources = {edit.path for edit in edits} - {*candidate.impact.test_files}
    touched = await asyncio.to_thread(impact, edits, sources & {t.path for t in candidate.impact.changed})
    left_out = tuple(await checkout.repo.differing(review.left_out))
    return replace(candidate, edits=edits, impact=touched, review=replace(review, left_out=left_out))


async def working_edits(
    checkout: Checkout, run: Run, candidate: Candidate, include: Collection[str]
) -> tuple[WorkingEdit, ...]:
    """`include` are the files that are to be committed whole."""
    review = candidate.review
    assert review
    _require_all_carried(checkout, candidate, include)
    _require_separate_files(checkout.root, candidate)
    staged = await transaction.staged_entries(checkout.repo, *(edit.path for edit in candidate.edits))
    working = []
    for reviewed in candidate.edits:
        path, content = reviewed.path, checkout.content_if_any(reviewed.path)
        edit, mode = _with_line_ends_of(content, reviewed), review.modes.get(path)
        if review.source == STAGED and not await _is_staged(checkout.repo, staged[path], reviewed, mode):
            if run.baseline and any(test.path == path for test in run.baseline.request.added_tests):
                raise Refusal(
                    f"The test from your answer is in {path}, and is not staged. Stage it, then accept again."
                )
            raise changed_since(run, f"The staged version of {path}")
        if review.source == WORKING_TREE and mode and mode != await checkout.repo.mode_for(path, staged[path]):
            raise changed_since(run, f"The mode of {path}")
        is_only_untracked = edit.after is None and staged[path] is None and content is not None  # by `git rm --cached`
        is_only_staged = review.source == STAGED and not holds(edit, content)
        made = edit if review.source in (WORKING_TREE, STAGED) else None
        working.append(WorkingEdit(edit, (), True, mode, made, is_for_git_alone=is_only_untracked or is_only_staged))
    return tuple(working)


async def _is_staged(repo: Repository, entry: Entry | None, edit: FileEdit, mode: str | None) -> bool:
    if entry is None:
        return edit.after is None
    (content,) = await repo.contents([entry.blob])
    return holds(edit, content) and mode in (None, entry.mode)


def _require_all_carried(checkout: Checkout, candidate: Candidate, include: Collection[str]) -> None:
    assert candidate.review
    is_checkout = candidate.review.source == WORKING_TREE
    if left_out := sorted(set(candidate.review.left_out) - set(include)):
        flags = " ".join(f"--with {shlex.quote(path)}" for path in left_out)
        raise Refusal(
            f"{candidate.id} changes {', '.join(left_out)}, and Audition carries no link, submodule, filtered file "
            f"or huge file. {f'Commit that first, or include it: {flags}' if is_checkout else 'Merge it with git.'}"
        )
    if is_checkout and (unsaved := [edit.path for edit in candidate.edits if edit.path in checkout.unsaved]):
        raise Refusal(f"{unsaved[0]} has unsaved changes. Save it, then accept again.")


def _require_separate_files(root: Path, candidate: Candidate) -> None:
    """Where names ignore case, removing the old name of a file that was renamed in case alone removes the file."""
    first: dict[str, str] = {}
    for path in (edit.path for edit in candidate.edits if (root / edit.path).exists()):
        if (other := first.setdefault(path.casefold(), path)) != path and (root / path).samefile(root / other):
            raise Refusal(
                f"{candidate.id} changes both {other} and {path}, which are one file on this disk. "
                "Commit or merge it with git."
            )


def _with_line_ends_of(content: bytes | None, edit: FileEdit) -> FileEdit:
    """git may store with LF what it checks out with CRLF."""
    sides = edit.before, edit.after
    if content is None or content in sides or content.replace(b"\r\n", b"\n") not in sides:
        return edit
    before, after = (side and side.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for side in sides)
    return FileEdit(edit.path, before, content if content.replace(b"\r\n", b"\n") == edit.after else after)
