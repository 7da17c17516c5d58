"""Accept a candidate: commit its change and no other, or refuse and change nothing."""

import asyncio
import contextlib
import dataclasses
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from audition.errors import Refusal
from audition.model.checks import SuiteRun
from audition.model.code import FileEdit, Target
from audition.model.problems import Blocked, Code, Problem
from audition.model.run import Candidate, Run
from audition.platform.tasks import uninterrupted
from audition.python.changes.carry import differing, own_formatting
from audition.python.changes.conflict import Conflict
from audition.python.changes.impact import impact
from audition.repo import hooks, transaction
from audition.repo.edits import Moved, set_modes, write_files
from audition.service.checkout import Checkout
from audition.service.commits import reviewed, untracked
from audition.service.commits.early import EarlyConfirmations
from audition.service.commits.prepare import Acceptance, Prepared, confirm_early, prepare, workspace_for
from audition.service.commits.working import WorkingEdit, up_to_date, working_edits
from audition.service.editor import Editor
from audition.service.records.status import note_other_edits
from audition.settings import Settings
from audition.storage.store import keep
from audition.testing.confirming.progress import OnProgress, unwatched

# One save in an editor can release several accepts, and each moves HEAD under the next.
_committing = weakref.WeakValueDictionary[Path, asyncio.Lock]()


@dataclass(frozen=True)
class Accepted:
    run: Run
    candidate: Candidate
    commit: str | None  # None if the change was only applied
    tests: int  # the relevant ones, which all passed
    suite: SuiteRun
    kept: Path  # where the replaced text can be had back
    whole_files: tuple[str, ...]
    uncommitted_tests: tuple[str, ...]
    unreached: tuple[Target, ...]  # changed functions that no test ran
    not_rebuilt: tuple[Problem, ...]  # a review's remarks on changes that take effect only after a build or an install
    new_files: tuple[str, ...]  # those in the commit that its parent lacks
    left_untracked: tuple[str, ...]  # of a reviewed working tree
    unneeded_edits: tuple[str, ...]  # files of relevant tests, in which `with_tests` left some edit


def choose(run: Run, name: str | None) -> Candidate:
    """That candidate, or the recommended one. It must have passed."""
    if name is None and (name := run.recommended) is None:
        why = "those that passed only repeat the current function" if run.passing else "none passed"
        raise Refusal(f"Run {run.id} has no candidate to accept: {why}. See `audition show {run.id}`.")
    candidate = run.candidate(name)
    if not candidate.passed:
        raise Blocked(Problem(Code.DID_NOT_PASS, name, cause=candidate.outcome.problem if candidate.outcome else None))
    if all(edit.before == edit.after for edit in candidate.edits) and not candidate.review:
        raise Refusal(f"{name} is the current function, so there is nothing to accept.")
    return candidate


async def accept(
    checkout: Checkout,
    acceptance: Acceptance,
    settings: Settings,
    editor: Editor,
    early: EarlyConfirmations | None = None,
    on_progress: OnProgress = unwatched,
) -> Accepted | None:
    """For a commit, `editor` must return only once it has saved. None if the user undid the change before that."""
    run = acceptance.run
    acceptance, working, left = await _as_of_now(checkout, acceptance, settings, on_progress)
    prepared = await prepare(checkout, acceptance, working, settings, early, on_progress)
    kept = keep(_replaced_text(run, acceptance.candidate, working))
    checkout.store.archive(checkout.store.find(run.id) or run)

    checkout = checkout.refreshed()  # the user may have gone on typing
    working = up_to_date(checkout, run, prepared.working)
    edits = _still_to_make(checkout, working)
    is_applied = await editor.apply(edits)

    if not acceptance.commit:
        write_files(checkout.root, () if is_applied else edits)
        set_modes(checkout.root, {file.edit.path: file.mode for file in working if file.mode and not file.made})
    elif not is_applied:
        await _commit(checkout, prepared, edits)
    elif saved := _as_saved(checkout, acceptance, working):
        prepared = await _commit_saved(checkout, acceptance, settings, prepared, saved, is_reformatted=saved != working)
    else:
        return None
    confirmation, commit = prepared.confirmation, prepared.transaction.commit if prepared.transaction else None
    if commit and prepared.record:
        with contextlib.suppress(Refusal):  # the commit is made, and an unusable cache must not say otherwise
            note_other_edits(checkout.refreshed(), commit, prepared.record.predicate.checks)
    suite = confirmation.suite or SuiteRun()
    unreached = acceptance.candidate.outcome.unreached if acceptance.candidate.outcome else ()
    remarks = acceptance.candidate.review.remarks if acceptance.candidate.review else ()
    return Accepted(
        run,
        acceptance.candidate,
        commit,
        confirmation.outcome.total,
        suite,
        kept,
        prepared.whole_files,
        prepared.uncommitted_tests,
        unreached,
        tuple(remark for remark in remarks if remark.code in (Code.NOT_REBUILT, Code.DEPENDENCIES_CHANGED)),
        prepared.new_files,
        tuple(sorted(left - set(prepared.new_files))),
        prepared.unneeded_edits,
    )


async def _as_of_now(
    checkout: Checkout, acceptance: Acceptance, settings: Settings, on_progress: OnProgress
) -> tuple[Acceptance, tuple[WorkingEdit, ...], set[str]]:
    """What is to be committed, that change to the user's files as they are now, and the untracked files left out."""
    run = acceptance.run
    if run.baseline:
        acceptance, left = await _narrowed(checkout, acceptance, settings, on_progress)
        working = await reviewed.working_edits(checkout, run, acceptance.candidate, acceptance.include)
    else:
        working, left = working_edits(run, acceptance.candidate), set()
    return acceptance, up_to_date(checkout, run, working), left


async def _narrowed(
    checkout: Checkout, acceptance: Acceptance, settings: Settings, on_progress: OnProgress
) -> tuple[Acceptance, set[str]]:
    """What is to be committed of a review's candidate, and the untracked files that are left."""
    assert acceptance.run.baseline
    candidate = await reviewed.still_uncommitted(checkout, acceptance.run.baseline, acceptance.candidate)
    acceptance = dataclasses.replace(acceptance, candidate=candidate)
    left = await untracked.to_leave(checkout, acceptance, settings, on_progress) if acceptance.commit else set()
    narrowed = untracked.without(candidate, left)
    if candidate.edits and not narrowed.edits:
        raise Refusal(
            "The change holds only untracked files that no tracked code or test needs, such as "
            f"{candidate.edits[0].path}. Choose those to commit with `git add`, or with --with PATH."
        )
    return dataclasses.replace(acceptance, candidate=narrowed), left


async def confirm_ahead(
    checkout: Checkout, run: Run, settings: Settings, early: EarlyConfirmations, on_progress: OnProgress = unwatched
) -> SuiteRun | None:
    """Run the suite with the recommended candidate. If it objects, the kept run is corrected, as by an accept."""
    acceptance = Acceptance(run, choose(run, None))
    async with workspace_for(checkout, acceptance, settings) as workspace:
        test_map = workspace.maps.load()
    if settings.network or test_map is None or test_map.uses_service:
        return None  # the user did not ask for this, and may be using a service that the tests use too
    acceptance, working, _ = await _as_of_now(checkout, acceptance, settings, on_progress)
    return await confirm_early(checkout, acceptance, working, settings, early, on_progress)


def _replaced_text(run: Run, candidate: Candidate, working: Sequence[WorkingEdit]) -> str:
    """A wider candidate may replace other uncommitted text than the targets', so its files are kept whole."""
    if candidate.impact.stays_within(run.targets):
        return run.original_text
    return "\n".join(f"# {own.edit.path}\n{(own.edit.before or b'').decode(errors='replace')}" for own in working)


def _still_to_make(checkout: Checkout, working: Sequence[WorkingEdit]) -> list[FileEdit]:
    wanted = (change.edit for change in working if not change.is_for_git_alone)
    edits = (FileEdit(edit.path, checkout.content_if_any(edit.path), edit.after) for edit in wanted)
    return [edit for edit in edits if edit.before != edit.after]


async def _commit(checkout: Checkout, prepared: Prepared, edits: Sequence[FileEdit]) -> None:
    assert prepared.transaction
    await uninterrupted(
        transaction.commit(checkout.repo, dataclasses.replace(prepared.transaction, edits=tuple(edits)))
    )
    await hooks.post_commit(checkout.repo)


async def _commit_saved(
    checkout: Checkout,
    acceptance: Acceptance,
    settings: Settings,
    prepared: Prepared,
    saved: tuple[WorkingEdit, ...],
    is_reformatted: bool,
) -> Prepared:
    """The user's files hold the change by now. If saving reformatted it, or HEAD moved, it is confirmed again."""
    async with _committing.setdefault(checkout.root, asyncio.Lock()):
        if not is_reformatted:
            try:
                await _commit(checkout, prepared, ())
                return prepared
            except Moved:
                pass  # prepared again below, on the repository as it is now
        checkout = dataclasses.replace(checkout, unsaved={})
        acceptance = dataclasses.replace(acceptance, is_reformatted=is_reformatted)
        prepared = await prepare(checkout, acceptance, up_to_date(checkout, acceptance.run, saved), settings)
        await _commit(
            checkout, prepared, _still_to_make(checkout, up_to_date(checkout, acceptance.run, prepared.working))
        )
        return prepared


def _as_saved(
    checkout: Checkout, acceptance: Acceptance, working: Sequence[WorkingEdit]
) -> tuple[WorkingEdit, ...] | None:
    """The change as the editor saved it, perhaps reformatted. None if the user undid it."""
    found = []
    for own in working:
        edit, content = own.edit, checkout.saved_content(own.edit.path)
        if content == edit.after or edit.before == edit.after or own.is_for_git_alone:
            found.append(own)
            continue
        if not differing(edit, edit.before, content):
            return None
        with contextlib.suppress(Conflict):  # it no longer parses, which is an edit like any other
            formatted = own_formatting(edit, content or b"")
            since = impact([FileEdit(edit.path, edit.after, formatted)], sources=[edit.path])
            if not (since.changed or since.removed or since.readers):
                found.append(dataclasses.replace(own, edit=FileEdit(edit.path, edit.before, formatted)))
                continue
        name = acceptance.candidate.id
        raise Refusal(f"{edit.path} was edited after {name} was checked, so it is saved but not committed.")
    return tuple(found)
