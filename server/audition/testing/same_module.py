"""An import, a helper or a decorator can break tests that never call the function."""

from dataclasses import replace

from audition.model.checks import CaseResult, Ending
from audition.model.test_id import TestId
from audition.testing.relevant import RelevantTests
from audition.testing.running.survey import survey
from audition.testing.running.version import Timeout, Version
from audition.testing.verdict import is_worse, result_of

_TRIES = 3


async def first_broken(
    relevant: RelevantTests, files: set[str], current: Version, candidate: Version, import_all: bool
) -> CaseResult | None:
    """The first test in `files` that passed before and does not now, or the first test file that no longer imports.

    `import_all` imports every test file, in the project's order: a cycle shows only if entered at certain points.
    """
    plan, timeout = relevant.plan, Timeout(relevant.timeout.seconds, renewed=True)
    tests = [test for test in plan.unrelated if TestId.of(test).file in files and not plan.is_excluded(test)]
    if not (tests or import_all):
        return None
    job = replace(plan.job, tests=tuple(tests), files=(), collect_all=import_all)
    doubted: list[str] | None = None
    for _ in range(_TRIES):  # harm done at import shows every time, and a test that is merely flaky does not
        after = await survey(relevant.runner, candidate, job, timeout)
        errors = [path for path in after.errors if path not in plan.selection.set_aside and not plan.is_excluded(path)]
        failing = [*errors, *(test for test in tests if after.ended(test) is not Ending.PASSED)]
        if not (doubted := [test for test in failing if doubted is None or test in doubted]):
            return None
    before = await survey(relevant.runner, current, job, timeout)  # they may fail for lack of earlier tests
    return next((result_of(test, after) for test in doubted or () if is_worse(test, after, before)), None)
