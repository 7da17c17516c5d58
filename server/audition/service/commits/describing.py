"""What a commit says about itself: its record and its subject."""

from collections.abc import Sequence

from msgspec.structs import replace

from audition.model.checks import Verdict
from audition.model.run import Run
from audition.service.commits.builder import CommitBuilder
from audition.service.commits.final_check import FinalCheck
from audition.service.commits.trees import ConfirmedCommit
from audition.service.records import composing
from audition.storage.record.statement import RecordedFunction, Statement

_NAMED = 3


async def record_of(
    final_check: FinalCheck,
    builder: CommitBuilder,
    confirmed: ConfirmedCommit,
    tree: str,
    included: Sequence[str],
    agent: str | None,
) -> Statement:
    workspace, run, candidate = final_check.workspace, final_check.run, final_check.candidate
    edits = {edit.path: edit for edit in candidate.edits}
    unreached = candidate.outcome.unreached if candidate.outcome else ()
    functions = []
    for target in final_check.planner.functions_changed_by(candidate):
        new, old = builder.function(target, edits[target.path])
        if new and ((len(run.targets) == 1 and target == run.target) or not old or old.text != new.text):
            replaced = old.digest if old else None
            functions.append(RecordedFunction(target.path, new.name, new.digest, replaced, target not in unreached))
    confirmation, sources = confirmed.confirmation, edits.keys() - set(candidate.impact.test_files)
    checks = await composing.checks_of(
        workspace, confirmation, run.request, confirmed.tree, sources, confirmed.laid_over
    )
    if run.baseline:  # the commit may have fewer files than the review, or more
        candidate = replace(candidate, edits=tuple(file.committed for file in builder.files.values()))
    return composing.of_accept(
        workspace, run, candidate, tree, functions, checks, included, final_check.is_reformatted, agent
    )


def subject_of(run: Run, record: Statement) -> str:
    changed = [function.name for function in record.predicate.functions]
    names = [target.name for target in run.targets if target.name in changed] or changed or list(record.predicate.files)
    owners = {name.rpartition(".")[0] for name in names}
    if len(names) > 1 and len(owners) == 1 and "" not in owners:
        names = list(owners)
    listed = ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
    if run.baseline:  # a review
        is_added = bool(changed) and not any(function.replaced for function in record.predicate.functions)
        return f"{'Add' if is_added else 'Change'} {listed}"
    is_broken = run.current is not None and run.current.verdict is not Verdict.PASSED
    is_new = any(original.is_stub for original in run.originals)
    return f"{'Implement' if is_new else 'Fix' if is_broken else 'Rewrite'} {listed}"
