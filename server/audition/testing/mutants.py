"""Which mutants the tests notice. All are screened in one version, and any that is to be shown is run by itself."""

import dataclasses
import json
import time
from collections.abc import Mapping, Sequence

from audition.guest.audition_guest.messages import Job
from audition.guest.audition_guest.mutants import BEGUN, IN_DOUBT, NOTICED, Screening
from audition.model.checks import Ending
from audition.model.code import Revision
from audition.platform.tasks import together
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.version import Timeout, Version
from audition.testing.running.worker import WorkerEnded

_TASK = "mutants"  # the guest's module
_SCREENING_SECONDS = 1.0  # of one mutant's tests. The rest of them run only if it is to be shown
_LEAST_TESTS = 3
_HANG_SECONDS, _HANG_FACTOR = 0.25, 5  # a test hangs after that long, and so many times the slowest one's time
_STARTING_SECONDS = 60
_WORTH_A_CORE = 8  # mutants


async def noticed_among(
    runner: Runner, switched: Revision, job: Job, passed: Report, tests_of: Mapping[int, Sequence[str]], seconds: float
) -> dict[int, bool | None]:
    """By number, whether a test fails; or None if its tests cannot tell. One that got no turn is missing.

    `passed` is the tests' run with no mutant, and `tests_of` has those that cover each mutant, the likeliest first.
    """
    due = [(number, _for_a_moment(tests, passed)) for number, tests in tests_of.items()]
    # By the slowest, since whichever test comes first pays for the fixtures that they share.
    slowest = max(end.seconds for end in passed.finished.values())
    lanes = 1 if runner.takes_turns else min(runner.scratches.size, len(due) // _WORTH_A_CORE + 1)
    screenings = (
        Screening(mutants=due[lane::lanes], test_seconds=_HANG_SECONDS + _HANG_FACTOR * slowest, seconds=seconds)
        for lane in range(lanes)
    )
    job = dataclasses.replace(
        job, tests=tuple({test: None for _, tests in due for test in tests}), files=(), task=_TASK
    )
    async with together() as group:
        tasks = [group.create_task(_screened(runner, Version(switched), job, each)) for each in screenings]
    endings = (pair for task in tasks for pair in task.result().items())
    return {number: None if ending in (BEGUN, IN_DOUBT) else ending == NOTICED for number, ending in endings}


async def is_noticed(runner: Runner, plain: Revision, mutant: Revision, job: Job, timeout: Timeout) -> bool | None:
    """Its own text is run as a candidate's is, with the guards that a switch lacks. None if the tests cannot tell."""
    tests = job.tests or ()
    job = dataclasses.replace(job, decisive=tests)
    report = await runner.tests(Version(mutant), job, timeout)
    if report.status is not None and all(report.ended(test) is Ending.PASSED for test in tests):
        return False
    if not (failed := [test for test in tests if report.ended(test) is Ending.FAILED]):
        return None
    control = await runner.tests(Version(plain), job, timeout)
    return any(control.ended(test) is Ending.PASSED for test in failed) or None


def are_screened_whole(tests: Sequence[str], passed: Report) -> bool:
    return len(_for_a_moment(tests, passed)) == len(tests)


def _for_a_moment(tests: Sequence[str], passed: Report) -> list[str]:
    chosen, seconds = list[str](), 0.0
    for test in tests:
        seconds += passed.finished[test].seconds
        if seconds > _SCREENING_SECONDS and len(chosen) >= _LEAST_TESTS:
            break
        chosen.append(test)
    return chosen


async def _screened(runner: Runner, version: Version, job: Job, screening: Screening) -> dict[int, str]:
    """Where mutants cannot have forks, one that hangs ends the process, and another goes on with the rest."""
    endings: dict[int, str] = {}
    deadline = time.monotonic() + screening["seconds"]
    while screening["mutants"] and screening["seconds"] > 0:
        timeout = Timeout(_STARTING_SECONDS + screening["seconds"] + screening["test_seconds"])
        report = await runner.tests(version, job, timeout, json.dumps(screening).encode())
        lines = [line.split(" ", 1) for line in report.answer.decode().splitlines()]
        if not lines and report.status is None and not report.exit.limit:
            raise WorkerEnded(report.last_words)
        endings |= {int(number): ending for number, ending in lines}
        if report.status is not None or not lines:
            break
        rest = [(number, tests) for number, tests in screening["mutants"] if number not in endings]
        screening = {**screening, "mutants": rest, "seconds": deadline - time.monotonic()}
    return endings
