"""An import or a helper can break tests that never call the function."""

from msgspec.structs import replace

from audition.model.checks import Ending, Verdict
from audition.testing.finding.plan import Plan
from audition.testing.finding.survey import file_of
from audition.testing.gates import Rejection
from audition.testing.running.job import Patience, Version
from audition.testing.running.runner import Runner

_TRIES = 3


async def harm(
    runner: Runner, plan: Plan, files: set[str], current: Version, candidate: Version, seconds: float
) -> Rejection | None:
    """The first test in `files` that passed before and does not with this candidate."""
    tests = tuple(test for test in plan.bystanders if file_of(test) in files and not plan.is_excluded(test))
    if not tests:
        return None
    job, patience = replace(plan.job, tests=tests, files=()), Patience(seconds, renewed=True)
    for _ in range(_TRIES):  # harm done at import shows every time, and a test that is merely flaky does not
        after = await runner.tests(candidate, job, patience)
        if not (tests := tuple(test for test in tests if after.ended(test) is not Ending.PASSED)):
            return None
    before = await runner.tests(current, job, patience)  # they may need tests that are not here
    for test in (test for test in tests if before.ended(test) is Ending.PASSED):
        end = after.finished.get(test) or next(iter(after.errors.values()), None)
        reason = f"what it adds outside the function breaks {test}" + (f": {end.message}" if end else "")
        return Rejection(Verdict.FAILED, test, reason, end.detail if end else after.exit.output[-6_000:])
    return None
