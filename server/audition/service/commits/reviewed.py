"""A review's candidate was read from git's trees. An accept needs it as a change to this checkout."""

import asyncio
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.code import FileEdit
from audition.model.review import WORKING_TREE, Baseline
from audition.model.run import Candidate
from audition.platform.files import permissions
from audition.python.changes.impact import impact
from audition.repo.git import EXECUTABLE
from audition.repo.tree_changes import change_between
from audition.service.checkout import Checkout


async def for_this_checkout(
    checkout: Checkout, baseline: Baseline, candidate: Candidate, include: Collection[str]
) -> Candidate:
    """`include` are the files that are to be committed whole."""
    assert candidate.review
    is_own, left_out = candidate.review.source == WORKING_TREE, set(candidate.review.left_out) - set(include)
    if is_own and baseline.commit != baseline.head:
        candidate, left_out = await _since_head(checkout, baseline, candidate, left_out)
    if left_out:
        flags = " ".join(f"--with {shlex.quote(path)}" for path in sorted(left_out))
        raise Refusal(
            f"{candidate.id} changes {', '.join(sorted(left_out))}, and Audition carries no link, submodule, filtered "
            f"file or huge file. {f'Commit that first, or include it: {flags}' if is_own else 'Merge it with git.'}"
        )
    if is_own and (unsaved := [edit.path for edit in candidate.edits if edit.path in checkout.unsaved]):
        raise Refusal(f"{unsaved[0]} has unsaved changes. Save it, then accept again.")
    _require_separate_files(checkout.root, candidate)
    edits = (_with_line_ends_of(checkout.content_if_any(edit.path), edit) for edit in candidate.edits)
    return replace(candidate, edits=tuple(edits))


def set_modes(root: Path, modes: Mapping[str, str]) -> None:
    for file, mode in ((root / path, mode) for path, mode in modes.items() if (root / path).is_file()):
        bits = permissions(file)
        file.chmod(bits | (bits & 0o444) >> 2 if mode == EXECUTABLE else bits & ~0o111)


async def _since_head(
    checkout: Checkout, baseline: Baseline, candidate: Candidate, left_out: set[str]
) -> tuple[Candidate, set[str]]:
    """Of a branch that was reviewed against its base, only the uncommitted work is still to be committed."""
    committed = await change_between(checkout.repo, baseline.commit, baseline.head)
    head, reviewed = ({edit.path: edit.after for edit in own.edits} for own in (committed, candidate))
    base = {edit.path: edit.before for edit in (*committed.edits, *candidate.edits)}
    every = (FileEdit(path, head.get(path, old), reviewed.get(path, old)) for path, old in base.items())
    assert candidate.review
    new_modes = {path for path, _ in candidate.review.modes.items() - committed.modes.items()}
    edits = tuple(edit for edit in every if edit.before != edit.after or edit.path in new_modes)
    if not edits:
        raise Refusal("All of that change is committed already, so there is nothing to accept.")
    sources = {edit.path for edit in edits} - {*candidate.impact.test_files}
    touched = await asyncio.to_thread(impact, edits, sources & {t.path for t in candidate.impact.changed})
    return replace(candidate, edits=edits, impact=touched), set(await checkout.repo.differing(left_out))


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
