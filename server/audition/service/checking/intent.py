"""Which differences the change's own tests show, and which are therefore taken as meant."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from audition.guest.audition_guest.messages import Finished, Job
from audition.model.agreement import CANDIDATE, CURRENT, Cause, Difference, Disagreement
from audition.model.review import ALIKE, Behaviour, Reason, Review, ReviewedFunction, TestChange
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.service.checking.rivals import OTHER_INTERFACE
from audition.service.checking.tested import Tested
from audition.testing.running.report import BROKEN
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey
from audition.testing.running.version import Version


async def with_intent(runner: Runner, tested: Tested, review: Review, fixed: Sequence[str]) -> Review:
    """`fixed` are tests that the comparison saw fail on the base."""
    passing = set(tested.passing)
    showing = [test for test in dict.fromkeys((*tested.showing, *fixed)) if test in passing]

    def showing_and_running(function: ReviewedFunction) -> list[str]:
        reaching = set(tested.reaching.get(function.target, ()))
        return [test for test in showing if test in reaching]

    def may_show(function: ReviewedFunction) -> Sequence[str]:
        """A test may depend on a function without running it, through a cache or a constant."""
        return showing_and_running(function) or (showing if function.behaviour is Behaviour.DIFFERS else ())

    new = (function for function in review.functions if function.behaviour is Behaviour.NEW)
    review = review.with_functions(replace(f, shown_by=_functions(showing_and_running(f))) for f in new)
    review, needing = await _put_back(runner, tested, review, [(f, may_show(f)) for f in review.compared])

    # A test that fails on the base proves a difference. If no function has it yet, none may simply be the same.
    if left := _showing_nothing_yet(tested, review, showing):
        alike = [function for function in review.compared if function.behaviour in ALIKE]
        review, more = await _put_back(runner, tested, review, [(f, left) for f in alike if f.reason is Reason.CODE])
        needing |= more
        alike_targets = {function.target for function in alike}
        if not any(function.shown_by for function in review.functions if function.target in alike_targets):
            review = review.with_functions(_in_doubt(f, left[0]) for f in alike if f.reason is Reason.READS)
    return replace(review, test_changes=tuple(_excused_if_shown(change, needing) for change in review.test_changes))


async def _put_back(
    runner: Runner, tested: Tested, review: Review, trials: Sequence[tuple[ReviewedFunction, Sequence[str]]]
) -> tuple[Review, set[str]]:
    """Run each function's tests without its change. Also gives the test functions that need some one change."""
    async with together() as group:
        tasks = [group.create_task(_without_change(runner, tested, function, tests)) for function, tests in trials]
    results = [task.result() for task in tasks]
    needing = {test for _, tests in results for test in tests}
    return review.with_functions(function for function, _ in results), needing


async def _without_change(
    runner: Runner, tested: Tested, function: ReviewedFunction, tests: Sequence[str]
) -> tuple[ReviewedFunction, tuple[str, ...]]:
    """If its change cannot be put back alone, the tests run on the base."""
    reverted = tested.change.without_change_to(function) if tests else None
    if not (tests := [test for test in tests if reverted or test in tested.reaching.get(function.target, ())]):
        return function, ()
    version = Version(reverted or tested.change.trees.base_with_new_tests, watch=False)
    report = await survey(runner, version, Job(tests=tuple(tests), known=tested.run.tests))
    failed = [report.finished[test] for test in tests if report.ended(test) in BROKEN]
    if function.behaviour is Behaviour.DIFFERS:
        # On the base, a test meets the absence of the whole change, and not only of this function's part in it.
        shown_by = _functions([end.test for end in failed if reverted or not _lacks_an_interface(end, function)])
        function = replace(function, shown_by=shown_by)
    elif reverted and (telling := [end for end in failed if not OTHER_INTERFACE.match(end.message)]):
        shown_by, differences = _functions([end.test for end in telling]), (_as_difference(telling[0]),)
        function = replace(
            function, behaviour=Behaviour.DIFFERS, obstacle=None, differences=differences, shown_by=shown_by
        )
    return function, _functions([end.test for end in failed]) if reverted else ()


def _showing_nothing_yet(tested: Tested, review: Review, showing: Sequence[str]) -> list[str]:
    shown = {test for function in review.functions for test in function.shown_by}
    on_base = tested.on_base.finished if tested.on_base else {}
    telling = (test for test in showing if test in on_base and not OTHER_INTERFACE.match(on_base[test].message))
    return [test for test in telling if TestId.of(test).function not in shown]


def _in_doubt(function: ReviewedFunction, test: str) -> ReviewedFunction:
    obstacle = f"{TestId.of(test).function} shows a difference that no call of it did"
    return replace(function, behaviour=Behaviour.NOT_MEASURED, obstacle=obstacle, gaps=(obstacle,))


def _excused_if_shown(change: TestChange, needing: Collection[str]) -> TestChange:
    """A test that was edited into one of the new behaviour hides nothing."""
    is_shown = change.change == "edited" and change.test in needing
    return replace(change, hides_a_failure=False) if is_shown else change


def _lacks_an_interface(end: Finished, function: ReviewedFunction) -> bool:
    """Whether it failed for a missing name or another signature, with an error that the old function did not raise."""
    error = OTHER_INTERFACE.match(end.message)
    old_outcomes = (difference.results[CURRENT] for difference in function.differences)
    return error is not None and not any(outcome.startswith(f"raises {error[0]}") for outcome in old_outcomes)


def _functions(tests: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(TestId.of(test).function for test in tests))


def _as_difference(end: Finished) -> Disagreement:
    return Disagreement(f"<{end.test}>", {CURRENT: f"it fails: {end.message}", CANDIDATE: "it passes"})


def with_differences(review: Review) -> Review:
    explained = (f for f in review.functions if f.differences and not (f.is_unexplained or f.is_indirect))
    differences = (
        Difference(
            function.differences[0].call,
            function.differences[0].results[CURRENT],
            function.differences[0].results[CANDIDATE],
            id=f"d{number}",
            cause=Cause(function.target.path, function.line, function.target.name, function.digest),
            function=function.target,
            identity=function.digest,
            shown_by=function.shown_by,
            caught_by=function.caught_by,
            checks=function.differences[0].checks,
        )
        for number, function in enumerate((*review.unexplained, *explained), 1)
    )
    return replace(review, differences=tuple(differences))
