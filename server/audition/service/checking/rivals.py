"""Several attempts at one change are each held to the tests that the others bring or mend."""

import dataclasses
import re
from collections.abc import Sequence

from msgspec.structs import replace

from audition.model.checks import Ending, Verdict
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.service.checking.tested import CrossFailure, Tested
from audition.testing.judging.verdict import problem_of
from audition.testing.reviewing.change_tests import run_these
from audition.testing.running.report import BROKEN
from audition.testing.running.runner import Runner

# A test that fails with one of these was written for other names or signatures, which says nothing of behaviour.
OTHER_INTERFACE = re.compile(r"(Attribute|Name|Import|ModuleNotFound|Type)Error\b")


async def against_each_other(runner: Runner, all_tested: Sequence[Tested]) -> list[Tested]:
    held = [_held_to_mended_tests(tested, all_tested) for tested in all_tested]
    owners = [tested for tested in held if tested.outcome.verdict is Verdict.PASSED and tested.change.test_edits]

    async def on_the_others_tests(tested: Tested) -> Tested:
        if not tested.review or tested.outcome.verdict is not Verdict.PASSED:
            return tested
        for owner in owners:
            if owner.change.id != tested.change.id:
                tested = await _on_the_tests_of(runner, owner, tested)
        return tested

    async with together() as group:
        tasks = [group.create_task(on_the_others_tests(tested)) for tested in held]
    return [task.result() for task in tasks]


def _held_to_mended_tests(tested: Tested, all_tested: Sequence[Tested]) -> Tested:
    """A test that fails on the base, and that any attempt turns green, counts for all."""
    missed = [end for end in tested.left_red if any(_mends(other, end.test) for other in all_tested)]
    if not (missed and tested.review):
        return tested
    outcome, tests = tested.outcome, {end.test for end in missed}
    outcome = replace(
        outcome,
        verdict=Verdict.FAILED if outcome.verdict is Verdict.PASSED else outcome.verdict,
        problem=outcome.problem or problem_of(missed[0]),
        results=(*missed, *(result for result in outcome.results if result.test not in tests)),
    )
    already_failing = tuple(test for test in tested.review.already_failing if test not in tests)
    return dataclasses.replace(tested, outcome=outcome, review=replace(tested.review, already_failing=already_failing))


def _mends(tested: Tested, red: str) -> bool:
    """Whether this test or test file, which fails on the base, passes here as it was."""
    is_left_red = any(end.test == red for end in tested.left_red)
    return not is_left_red and any(TestId.of(test).lies_in(red) for test in tested.passing)


async def _on_the_tests_of(runner: Runner, owner: Tested, tested: Tested) -> Tested:
    assert tested.review
    name, review = owner.change.id, tested.review
    tests = [test for test in owner.new_tests if owner.run.report.ended(test) is Ending.PASSED]
    revision = tested.change.trees.with_old_test_files.after(owner.change.test_edits)
    report = await run_these(runner, revision, tests, owner.run.tests)
    if tests:
        passed = sum(report.ended(test) is Ending.PASSED for test in tests)
        review = replace(review, on_others_tests={**review.on_others_tests, name: (passed, len(tests))})
    failed = (report.finished[test] for test in tests if report.ended(test) in BROKEN)
    telling = (end for end in failed if not OTHER_INTERFACE.match(end.message))
    failures = (CrossFailure(end.test, name, tested.change.id, end.message) for end in telling)
    fits = all(map(owner.run.report.import_error, report.errors))
    return dataclasses.replace(
        tested,
        review=review,
        cross_failures=(*tested.cross_failures, *failures),
        unfit_tests=tested.unfit_tests if fits else tested.unfit_tests | {name},
    )
