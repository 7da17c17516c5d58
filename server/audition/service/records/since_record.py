"""Compare a function that has been edited with the version that was last recorded as passing."""

from collections.abc import Sequence

from msgspec.structs import replace

from audition.model.agreement import Difference
from audition.model.code import FileEdit, Revision
from audition.model.review import Behaviour, ReviewedFunction
from audition.python.changes.hunks import hunks_between
from audition.python.changes.reverting import with_former
from audition.service.comparing.budget import Budget
from audition.service.comparing.described import described
from audition.service.comparing.limits import why_no_search
from audition.service.comparing.lineup import Lineup, SearchPlan
from audition.service.comparing.listing import found_in, listed
from audition.service.comparing.side_by_side import side_by_side
from audition.service.records.index import Note, file_holding
from audition.service.workspace import Workspace
from audition.testing.confirming.confirm import Confirmation
from audition.testing.parsed_target import ParsedTarget


async def compare_with_record(
    workspace: Workspace, code: Revision, parsed: ParsedTarget, notes: Sequence[Note], confirmation: Confirmation
) -> tuple[ReviewedFunction | None, tuple[Difference, ...]]:
    """The function is None if there is no other version to compare it with."""
    target, function = parsed.target, parsed.function
    waiting = ReviewedFunction(target, Behaviour.NOT_MEASURED, function.node.lineno, function.digest)
    passes = [note for note in reversed(notes) if note.record.predicate.checks.is_a_pass]
    for note in passes:
        if note.function.sha256 == function.digest:
            return None, ()
        if recorded := await file_holding(workspace.checkout.repo, note.commit, note.function):
            break
    else:
        return replace(waiting, obstacle="no commit here holds its recorded text") if passes else None, ()
    if (former := with_former(FileEdit(target.path, recorded, parsed.content), [target.name])) is None:
        return replace(waiting, obstacle="its recorded text does not fit the file as it is now"), ()

    revisions = [code.with_files({target.path: former}), code]
    runner, tests = workspace.cold_runner(), confirmation.selection.tests
    runner.takes_turns |= confirmation.uses_service
    settings = runner.project.settings
    plan = SearchPlan(Budget(settings), why_no_search(runner), tries=note.record.predicate.checks.examples)
    observed = await side_by_side(runner, Lineup.apart(revisions, {target: tests}, tests, settings), plan)
    seen = observed.by_subject[target]
    return described(waiting, seen, 1, True), listed(list(found_in(target, seen, 1, hunks_between(*revisions))))
