"""Check a function as it now stands, and record that. No commit is made."""

import dataclasses
from collections.abc import AsyncIterator, Callable, Sequence

from audition.errors import Refusal
from audition.model.agreement import Difference
from audition.model.checks import Outcome, Verdict
from audition.model.code import Revision, Target
from audition.model.problems import Blocked, Code, Problem
from audition.model.review import ReviewedFunction
from audition.model.run import LearnedTest, Request
from audition.repo import notes
from audition.repo.tree_changes import changed_paths
from audition.service.checkout import Checkout
from audition.service.records import composing
from audition.service.records.index import RecordIndex
from audition.service.records.requests import request_from
from audition.service.records.since_record import compare_with_record
from audition.service.records.status import Standing, status
from audition.service.workspace import Workspace, open_workspace
from audition.settings import Settings
from audition.storage.record.statement import RecordedFunction
from audition.testing.confirming.confirm import Confirmation, confirm_relevant
from audition.testing.judging import flakiness
from audition.testing.judging.commands import CheckCommand
from audition.testing.parsed_target import ParsedTarget
from audition.testing.selecting.control import with_stubs


@dataclasses.dataclass(frozen=True)
class Rechecked:
    outcome: Outcome
    compared: ReviewedFunction | None = None  # with its recorded version, if it has been edited since
    differences: tuple[Difference, ...] = ()
    is_recorded: bool = False


async def recheck(
    checkout: Checkout, target: Target, request: Request, settings: Settings, strict: bool = False
) -> Rechecked:
    """Examples, exclusions and named tests carry over from the newest record, unless `request` has its own.

    With `strict`, a function that passes and differs from its recorded version gets no new record.
    """
    repo = checkout.repo
    if (head := await repo.resolve("HEAD")) is None:
        raise Refusal("A record is attached to HEAD, and this repository has no commit yet. Commit first.")
    (parsed,) = checkout.parsed([target])
    if (earlier := (await RecordIndex.read(checkout, target.path)).of(target)) and request == Request():
        request = request_from(earlier[-1].record)
    async with open_workspace(checkout, target.path, settings) as workspace:
        await workspace.require_visible([parsed])
        code = await workspace.revision([parsed])
        confirmation = await check_written_code(workspace, code, [parsed], request)
        if confirmation.outcome.verdict is Verdict.ERROR:
            raise Blocked(Problem(Code.NOTHING_JUDGED, target.name, cause=confirmation.outcome.problem))
        compared, differences = None, tuple[Difference, ...]()
        if confirmation.passed:
            compared, differences = await compare_with_record(workspace, code, parsed, earlier, confirmation)
        if strict and differences:
            return Rechecked(confirmation.outcome, compared, differences)
        tree = workspace.snapshot.tree
        dirty = await changed_paths(workspace.pool.repo, head, tree)
        uncommitted = [path for path in dirty if path in confirmation.traced.loaded or path == target.path]
        checks = await composing.checks_of(workspace, confirmation, request, tree, [target.path], uncommitted)
        function = RecordedFunction(target.path, target.name, parsed.function.digest)
        record = composing.of_recheck(tree, function, checks, differences)
        await notes.append(repo, head, composing.as_line(workspace, record), workspace.index)
    return Rechecked(confirmation.outcome, compared, differences, is_recorded=True)


async def recheck_all(
    checkout: Checkout, settings_for: Callable[[str], Settings], strict: bool
) -> AsyncIterator[tuple[Target, Rechecked]]:
    """Every function that is not current. One that cannot be judged ends as an error, and the rest go on."""
    for evidence in await status(checkout):
        if evidence.standing is not Standing.CURRENT:
            try:
                settings = settings_for(evidence.target.path)
                yield evidence.target, await recheck(checkout, evidence.target, Request(), settings, strict)
            except Blocked as refusal:
                yield evidence.target, Rechecked(Outcome(Verdict.ERROR, refusal.problem))


async def check_written_code(
    workspace: Workspace, code: Revision, targets: Sequence[ParsedTarget], request: Request, also: Sequence[str] = ()
) -> Confirmation:
    """Find the tests of code that is already written, and run them and the project's checks on it, all cold."""
    planner = workspace.cold_planner(code, targets, request)
    planner = dataclasses.replace(planner, learned=(*planner.learned, *map(LearnedTest, also)), is_recheck=True)
    plan = await planner.plan(planner.about_targets)
    confirmation = await confirm_relevant(planner.runner, plan, code)
    outcome = confirmation.outcome
    # Against stubs, so that a check's complaints about these very functions are no excuse.
    for command in await CheckCommand.measure_all(
        planner.runner, with_stubs(code, planner.target_names), workspace.command_folder
    ):
        outcome = outcome if outcome.problem else await command.applied_to(outcome, planner.runner, code)
    outcome = flakiness.against_earlier(planner.cache, plan, code, outcome, confirmation.traced.outside)
    return dataclasses.replace(confirmation, outcome=outcome)
