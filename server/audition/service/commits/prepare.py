"""Get a candidate ready to commit: build its tree, run the hooks and the suite, and write the commit object.

Nothing here changes the user's files, index or refs.
"""

import dataclasses
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model import digest
from audition.model.checks import SuiteRun
from audition.model.run import Candidate, Run
from audition.model.samples import Activity
from audition.repo import hooks, transaction
from audition.repo.transaction import CommitTransaction
from audition.service.checkout import Checkout
from audition.service.commits.builder import CommitBuilder
from audition.service.commits.describing import record_of, subject_of
from audition.service.commits.early import EarlyConfirmations
from audition.service.commits.final_check import FinalCheck
from audition.service.commits.needed_tests import with_needed_tests
from audition.service.commits.trees import confirm_commit_of
from audition.service.commits.working import WorkingEdit
from audition.service.records import composing
from audition.service.workspace import Workspace, open_workspace
from audition.settings import Settings
from audition.storage.record import trailers
from audition.storage.record.statement import Statement
from audition.testing.confirming.confirm import Confirmation
from audition.testing.confirming.progress import OnProgress, unwatched
from audition.testing.parsed_target import ParsedTarget


@dataclass(frozen=True)
class Acceptance:
    """What the user asked for."""

    run: Run
    candidate: Candidate
    commit: bool = True
    include: tuple[str, ...] = ()  # files to commit whole
    with_tests: bool = False  # commit the relevant tests that are uncommitted too
    message: str | None = None
    is_reformatted: bool = False  # saving it in an editor changed its text
    agent: str | None = None  # the coding agent that chose; None for a person


@dataclass(frozen=True)
class Prepared:
    working: tuple[WorkingEdit, ...]  # the change to the user's files, as the hooks left it
    confirmation: Confirmation
    transaction: CommitTransaction | None = None  # None if nothing is to be committed
    whole_files: tuple[str, ...] = ()  # the user's files that are new to git, and so go in whole
    uncommitted_tests: tuple[str, ...] = ()
    record: Statement | None = None
    new_files: tuple[str, ...] = ()
    unneeded_edits: tuple[str, ...] = ()  # files of relevant tests, in which `with_tests` left some edit


async def prepare(
    checkout: Checkout,
    acceptance: Acceptance,
    working: tuple[WorkingEdit, ...],
    settings: Settings,
    early: EarlyConfirmations | None = None,
    on_progress: OnProgress = unwatched,
) -> Prepared:
    on_progress(Activity("Finding the relevant tests"))
    async with workspace_for(checkout, acceptance, settings) as workspace:
        if not acceptance.commit:
            final_check = await _final_check(workspace, acceptance, working, on_progress)
            confirmation = await final_check.confirm_in_checkout(final_check.candidate.edits, with_checks=True)
            return Prepared(working, confirmation)
        builder = await CommitBuilder.start(workspace, working, acceptance.include)
        await _require_a_difference(builder, acceptance.run)
        final_check = await _final_check(workspace, acceptance, working, on_progress)
        if acceptance.with_tests:
            builder = await with_needed_tests(builder, final_check)

        async with hooks.open_hooks(
            checkout.repo, workspace.pool, workspace.extras, workspace.hook_variables
        ) as hooked:
            unformatted, builder = builder, await _through_pre_commit(hooked, builder)
            is_reformatted = acceptance.is_reformatted or builder.working != unformatted.working
            final_check = dataclasses.replace(final_check, is_reformatted=is_reformatted)
            confirmed = await confirm_commit_of(final_check, builder, early, acceptance.with_tests)
            tree = await builder.tree(checkout.repo)
            record = await record_of(final_check, builder, confirmed, tree, acceptance.include, acceptance.agent)
            line = composing.as_line(workspace, record)
            ours = trailers.write(record, line)
            text = await hooked.message(trailers.append(acceptance.message or subject_of(acceptance.run, record), ours))

        text = text if digest(line) in trailers.records(text) else trailers.append(text, ours)
        commit = await transaction.make_commit(checkout.repo, tree, builder.parent, text)
        ready = CommitTransaction(
            builder.branch, builder.parent, commit, line, builder.index_entries, await builder.restaged()
        )
    whole_files = _new_to_git(builder, acceptance)
    new_files = tuple(sorted(path for path, file in builder.files.items() if file.is_new))
    return Prepared(
        builder.working,
        confirmed.confirmation,
        ready,
        whole_files,
        confirmed.left_behind,
        record,
        new_files,
        confirmed.unneeded_edits,
    )


async def confirm_early(
    checkout: Checkout,
    acceptance: Acceptance,
    working: tuple[WorkingEdit, ...],
    settings: Settings,
    early: EarlyConfirmations,
    on_progress: OnProgress,
) -> SuiteRun | None:
    """Run the suite now, so that an accept of the same tree need not wait for it. No hook runs."""
    async with workspace_for(checkout, acceptance, settings) as workspace:
        builder = await CommitBuilder.start(workspace, working, ())
        final_check = await _final_check(workspace, acceptance, working, on_progress)
        if final_check.plan.uses_service:  # the user did not ask for this, and may be using that service
            return None
        return (await confirm_commit_of(final_check, builder, early)).confirmation.suite or SuiteRun()


async def _final_check(
    workspace: Workspace, acceptance: Acceptance, working: Sequence[WorkingEdit], on_progress: OnProgress
) -> FinalCheck:
    """The relevant tests are those of the checkout as it is now, which may have gained some since the run."""
    run, before = acceptance.run, {own.edit.path: own.edit.before or b"" for own in working}
    targets = [ParsedTarget.within(before[target.path], target) for target in run.targets]
    # A test that the user named may have been renamed or removed since the run, which is no mistake.
    planner = workspace.cold_planner(await workspace.revision(targets), targets, replace(run.request, from_record=True))
    candidate = replace(acceptance.candidate, edits=tuple(own.edit for own in working))
    plan = await planner.plan_for(candidate)
    return FinalCheck(workspace, run, candidate, planner, plan, on_progress, acceptance.is_reformatted)


async def _through_pre_commit(hooked: hooks.Hooks, builder: CommitBuilder) -> CommitBuilder:
    """If a formatter changes the candidate, take its text and try once more."""
    for may_retry in (True, False):
        if (
            ran := await hooked.pre_commit(await builder.tree(builder.workspace.pool.repo), list(builder.files))
        ) is None:
            break
        ended, files = ran
        formatted = builder.reformatted(files)
        if formatted is not builder and may_retry:
            builder = formatted
        elif ended.code:
            raise hooked.refusal("pre-commit", ended)
        elif formatted is not builder:
            raise Refusal("The pre-commit hook changes the code every time that it runs. Apply it with no commit.")
        else:
            break
    return builder


async def _require_a_difference(builder: CommitBuilder, run: Run) -> None:
    parent_tree = builder.parent and await builder.workspace.checkout.repo.resolve(f"{builder.parent}^{{tree}}")
    if parent_tree == await builder.tree(builder.workspace.pool.repo):
        what = ", ".join(target.name for target in run.targets) or "the code"
        raise Refusal(
            f"HEAD already holds this version of {what}. You can still apply it with no commit (--no-commit)."
        )


def workspace_for(
    checkout: Checkout, acceptance: Acceptance, settings: Settings
) -> AbstractAsyncContextManager[Workspace]:
    run, candidate = acceptance.run, acceptance.candidate
    paths = (target.path for target in (*run.targets, *candidate.impact.changed))
    path = run.baseline.path if run.baseline else next(paths, candidate.edits[0].path)
    return open_workspace(checkout, path, replace(settings, scope=run.scope))


def _new_to_git(builder: CommitBuilder, acceptance: Acceptance) -> tuple[str, ...]:
    own = (edit.path for edit in acceptance.candidate.edits if edit.before is not None and not acceptance.run.baseline)
    return tuple(path for path in own if builder.files[path].is_whole and path not in acceptance.include)
