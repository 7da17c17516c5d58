"""The trees on which a commit is confirmed: its own, its parent's, and its own under the user's uncommitted tests."""

from dataclasses import dataclass

from audition.model.code import FileEdit, Revision, Target
from audition.model.test_id import TestId
from audition.python.changes.carry import carry
from audition.python.paths import is_test_file
from audition.service.commits.builder import CommitBuilder
from audition.service.commits.conflicts import refusing_conflicts
from audition.service.commits.early import EarlyConfirmations
from audition.service.commits.final_check import FinalCheck
from audition.service.commits.new_tests import NewTests
from audition.testing.confirming.confirm import Confirmation
from audition.testing.confirming.proposed import ProposedCommit


@dataclass(frozen=True)
class ConfirmedCommit:
    confirmation: Confirmation
    tree: str  # the commit's, with the uncommitted tests laid over it
    laid_over: tuple[str, ...]
    left_behind: tuple[str, ...]  # the files of the relevant tests that the commit lacks
    unneeded_edits: tuple[str, ...]  # those in which it has all the tests, but not all the user's edits


async def confirm_commit_of(
    final_check: FinalCheck, builder: CommitBuilder, early: EarlyConfirmations | None, has_its_tests: bool = False
) -> ConfirmedCommit:
    """A commit that `has_its_tests` stands alone, and no uncommitted test is laid over it."""
    workspace, repo = builder.workspace, builder.workspace.pool.repo
    tree, new_tests = await builder.tree(repo), await NewTests.find(builder, final_check.plan)
    overlay, left_behind = ([], ()) if has_its_tests else (new_tests.overlay, tuple(new_tests.parts))
    found = await repo.entries(workspace.snapshot.tree, *overlay) if overlay else {}
    tree_with_tests = await workspace.tree_with(tree, {path: found.get(path) for path in overlay})
    parent_tree = await repo.resolve(f"{builder.parent}^{{tree}}") if builder.parent else None

    # The changed files are named in each, so that every route to them leads to scratch.
    edits = [builder.files[own.edit.path].committed for own in builder.working]
    proposed = ProposedCommit(
        commit=(commit := (await workspace.revision((), tree)).after(edits)),
        parent=(await workspace.revision((), parent_tree or await workspace.tree_with(None, {}))).before(edits),
        with_tests=(await workspace.revision((), tree_with_tests)).after(edits),
        overlay=tuple(overlay),
        uncommitted=await _uncommitted(builder, tree),
        functions=_changed_functions(final_check, builder),
        changed_files=tuple(builder.files),
        excluded=final_check.run.request.excluded,
        review=final_check.candidate.review,
    )
    conditions = workspace.project.conditions, workspace.project.settings.confirm_seconds
    # An uncommitted test may leave state for another, or meet some. Only a run with each in its place shows that.
    hold_tests = {TestId.of(test).file for test in final_check.plan.job.known}
    has_other_tests = any(is_test_file(path) or path in hold_tests for path in proposed.uncommitted)
    checkout_tree = final_check.planner.base if has_other_tests else None
    key = proposed.commit, proposed.parent, proposed.with_tests, checkout_tree, final_check.plan.selection, conditions
    if (confirmation := early.recall(key) if early else None) is None:
        confirmation = await final_check.confirm(proposed, _without_the_change(builder, commit))
        if has_other_tests:
            await final_check.confirm_in_checkout([change.edit for change in builder.working], with_checks=False)
        if early and not final_check.plan.uses_service:
            early.remember(key, confirmation, (*confirmation.traced.outside, *workspace.project.outside_inputs))
    laid_over = tuple(path for path in overlay if path in confirmation.traced.loaded or path in new_tests.parts)
    relevant_files = {TestId.of(test).file for test in final_check.plan.selection.tests} if has_its_tests else set()
    unneeded_edits = tuple(path for path in proposed.uncommitted if path in relevant_files)
    return ConfirmedCommit(confirmation, tree_with_tests, laid_over, left_behind, unneeded_edits)


async def _uncommitted(builder: CommitBuilder, tree: str) -> tuple[str, ...]:
    """The files that, after the accept, the checkout will have in another form than the commit."""
    workspace, own = builder.workspace, {working.edit.path: working.edit for working in builder.working}
    differing = await workspace.pool.repo.fields("diff-tree", "-r", "--name-only", tree, workspace.snapshot.tree)

    def has_other_work(edit: FileEdit) -> bool:
        return (edit.after or b"").splitlines() != (builder.files[edit.path].committed.after or b"").splitlines()

    paths = [*(path for path in differing if path not in own), *(path for path in own if has_other_work(own[path]))]
    return tuple(sorted({*paths, *await workspace.extras.uncommitted(tree)} - {p for p in own if p not in paths}))


def _changed_functions(final_check: FinalCheck, builder: CommitBuilder) -> tuple[Target, ...]:
    """The changed functions, named as in the commit, which may have fewer functions of one name than the checkout."""
    edits = {edit.path: edit for edit in final_check.candidate.edits}
    changed = final_check.planner.functions_changed_by(final_check.candidate)
    found = ((target.path, builder.function(target, edits[target.path])[0]) for target in changed)
    return tuple(Target(path, function.name) for path, function in found if function)


def _without_the_change(builder: CommitBuilder, commit: Revision) -> Revision:
    """A linter's complaints about the user's own stub, or a file that goes in whole, are not the candidate's doing."""
    if not builder.workspace.project.settings.checks:
        return commit
    with refusing_conflicts("committed"):
        undone = {
            own.edit.path: carry(own.edit.undone, commit.files[own.edit.path], replace=True) for own in builder.working
        }
    return commit.with_files(undone)
