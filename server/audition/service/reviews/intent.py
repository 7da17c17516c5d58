"""Which differences the change's own tests show, and which are therefore taken as meant."""

from collections.abc import Sequence

from msgspec.structs import replace

from audition.guest.audition_guest.messages import Finished, Job
from audition.model.agreement import Disagreement
from audition.model.review import CANDIDATE, CURRENT, Behaviour, ReviewedFunction
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.service.reviews.attempt import Attempt
from audition.service.reviews.testing import OTHER_INTERFACE
from audition.testing.finding.survey import survey
from audition.testing.running.report import BROKEN
from audition.testing.running.runner import Runner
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
            group.create_task(_read(runner, attempt, function, showing))


async def _read(runner: Runner, attempt: Attempt, function: ReviewedFunction, showing: Sequence[str]) -> None:
    """A test that fails on the base for some other reason, such as a name that it lacks, excuses nothing."""
    reaching = [test for test in showing if test in attempt.reaching.get(function.target, ())]
    reverted, is_different = attempt.without_change_to(function), function.behaviour is Behaviour.DIFFERS
    # A test may depend on a function without running it, through a cache or a constant.
    if not (tests := reaching or (showing if is_different and reverted else ())):
        return
    job = Job(tests=tuple(tests), known=attempt.tested.run.tests)
    report = await survey(runner, Version(reverted or attempt.trees.base_with_new_tests, watch=False), job)
    failed = [report.finished[test] for test in tests if report.ended(test) in BROKEN]
    if is_different:
        shown_by = _functions([*function.shown_by, *(end.test for end in failed)])
        attempt.update_functions([replace(function, shown_by=shown_by)])
    elif reverted and (telling := [end for end in failed if not OTHER_INTERFACE.match(end.message)]):
        shown_by, differences = _functions([end.test for end in telling]), (_as_difference(telling[0]),)
        attempt.update_functions(
            [replace(function, behaviour=Behaviour.DIFFERS, obstacle=None, differences=differences, shown_by=shown_by)]
        )


def _functions(tests: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(TestId.of(test).function for test in tests))


def _as_difference(end: Finished) -> Disagreement:
    return Disagreement(f"<{end.test}>", {CURRENT: f"it fails: {end.message}", CANDIDATE: "it passes"})
