"""Which differences the change's own tests show, and which are therefore taken as meant."""

from collections.abc import Sequence

from msgspec.structs import replace

from audition.guest.audition_guest.messages import Finished, Job
from audition.model.agreement import CANDIDATE, CURRENT, Disagreement
from audition.model.review import ALIKE, Behaviour, Cause, ReviewedFunction, TestChange
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.service.checking.attempt import Attempt
from audition.service.checking.testing import OTHER_INTERFACE
from audition.testing.running.report import BROKEN
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey
from audition.testing.running.version import Version


async def read_intent(runner: Runner, attempt: Attempt) -> None:
    tested, passing = attempt.tested, set(attempt.tested.passing)
    showing = [test for test in dict.fromkeys((*tested.showing, *attempt.fixed)) if test in passing]
    new = (function for function in attempt.review.functions if function.behaviour is Behaviour.NEW)
    attempt.update_functions(
        [replace(f, shown_by=_functions([t for t in showing if t in attempt.reaching.get(f.target, ())])) for f in new]
    )
    async with together() as group:
        for function in attempt.compared:
            # A test may depend on a function without running it, through a cache or a constant.
            is_different = function.behaviour is Behaviour.DIFFERS
            reaching = [test for test in showing if test in attempt.reaching.get(function.target, ())]
            group.create_task(_run_without_change(runner, attempt, function, reaching or showing * is_different))
    await _account_for_the_rest(runner, attempt, showing)
    attempt.update(test_changes=tuple(_excused_if_shown(change, attempt) for change in attempt.review.test_changes))


def _excused_if_shown(change: TestChange, attempt: Attempt) -> TestChange:
    """A test that was edited into one of the new behaviour hides nothing."""
    is_shown = change.change == "edited" and change.test in attempt.needing_it
    return replace(change, hides_a_failure=False) if is_shown else change


async def _account_for_the_rest(runner: Runner, attempt: Attempt, showing: Sequence[str]) -> None:
    """A test that fails on the base proves a difference. If no function has it yet, none may simply be the same."""
    shown = {test for function in attempt.review.functions for test in function.shown_by}
    on_base = attempt.tested.on_base.finished if attempt.tested.on_base else {}
    telling = (test for test in showing if test in on_base and not OTHER_INTERFACE.match(on_base[test].message))
    if not (left := [test for test in telling if TestId.of(test).function not in shown]):
        return
    alike = [function for function in attempt.compared if function.behaviour in ALIKE]
    async with together() as group:
        for function in (function for function in alike if function.cause is Cause.CODE):
            group.create_task(_run_without_change(runner, attempt, function, left))
    if not any(attempt.functions[function.target].shown_by for function in alike):
        obstacle = f"{TestId.of(left[0]).function} shows a difference that no call of it did"
        readers = (function for function in alike if function.cause is Cause.READS)
        attempt.update_functions(
            [replace(f, behaviour=Behaviour.NOT_MEASURED, obstacle=obstacle, gaps=(obstacle,)) for f in readers]
        )


async def _run_without_change(
    runner: Runner, attempt: Attempt, function: ReviewedFunction, tests: Sequence[str]
) -> None:
    """Note which of these tests fail without the function's change. If it cannot be put back alone, use the base."""
    reverted, is_different = attempt.without_change_to(function), function.behaviour is Behaviour.DIFFERS
    if not (tests := [test for test in tests if reverted or test in attempt.reaching.get(function.target, ())]):
        return
    job = Job(tests=tuple(tests), known=attempt.tested.run.tests)
    report = await survey(runner, Version(reverted or attempt.trees.base_with_new_tests, watch=False), job)
    failed = [report.finished[test] for test in tests if report.ended(test) in BROKEN]
    if reverted:
        attempt.needing_it.update(_functions([end.test for end in failed]))
    if is_different:
        # On the base, a test meets the absence of the whole change, and not only of this function's part in it.
        shown_by = _functions([end.test for end in failed if reverted or not _lacks_an_interface(end, function)])
        attempt.update_functions([replace(function, shown_by=shown_by)])
    elif reverted and (telling := [end for end in failed if not OTHER_INTERFACE.match(end.message)]):
        shown_by, differences = _functions([end.test for end in telling]), (_as_difference(telling[0]),)
        attempt.update_functions(
            [replace(function, behaviour=Behaviour.DIFFERS, obstacle=None, differences=differences, shown_by=shown_by)]
        )


def _lacks_an_interface(end: Finished, function: ReviewedFunction) -> bool:
    """Whether it failed for a missing name or another signature, with an error that the old function did not raise."""
    error = OTHER_INTERFACE.match(end.message)
    old_outcomes = (difference.results[CURRENT] for difference in function.differences)
    return error is not None and not any(outcome.startswith(f"raises {error[0]}") for outcome in old_outcomes)


def _functions(tests: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(TestId.of(test).function for test in tests))


def _as_difference(end: Finished) -> Disagreement:
    return Disagreement(f"<{end.test}>", {CURRENT: f"it fails: {end.message}", CANDIDATE: "it passes"})
