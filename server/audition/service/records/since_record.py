"""Compare a function that has been edited with the version that was last recorded as passing."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from audition.model.agreement import Observation
from audition.model.code import FileEdit, Revision, Target
from audition.model.review import Behaviour, ReviewedFunction
from audition.python.changes.reverting import with_former
from audition.service.checking.comparing import described
from audition.service.comparing.each_function import EachFunction
from audition.service.comparing.versions import Versions
from audition.service.records.index import Note, file_holding
from audition.service.workspace import Workspace
from audition.testing.confirming.confirm import Confirmation
from audition.testing.parsed_target import ParsedTarget


async def compare_with_record(
    workspace: Workspace, code: Revision, parsed: ParsedTarget, notes: Sequence[Note], confirmation: Confirmation
) -> ReviewedFunction | None:
    """None if there is no other version to compare it with."""
    target, function = parsed.target, parsed.function
    waiting = ReviewedFunction(target, Behaviour.NOT_MEASURED, function.node.lineno, function.digest)
    passes = [note for note in reversed(notes) if note.record.predicate.checks.is_a_pass]
    for note in passes:
        if note.function.sha256 == function.digest:
            return None
        if recorded := await file_holding(workspace.checkout.repo, note.commit, note.function):
            break
    else:
        return replace(waiting, obstacle="no commit here holds its recorded text") if passes else None
    if (former := with_former(FileEdit(target.path, recorded, parsed.content), [target.name])) is None:
        return replace(waiting, obstacle="its recorded text does not fit the file as it is now")

    revisions = [code.with_files({target.path: former}), code]
    versions = await asyncio.to_thread(Versions.of_wide_change, revisions, [target], True, [target.path], {})
    runner, tests = workspace.cold_runner(), confirmation.selection.tests
    runner.takes_turns |= confirmation.uses_service
    seen = dict[Target, Observation]()
    examples = note.record.predicate.checks.examples
    each = EachFunction(runner, versions, {target: tests}, tests, seen.__setitem__, examples, (), [0])
    await each.watch()
    await each.search([target])
    return described(waiting, seen[target], 1, True)
