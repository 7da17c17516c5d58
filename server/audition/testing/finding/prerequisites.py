"""A test may need what earlier tests, or the import of other test files, set up. Plain pytest gives it that."""

import dataclasses
import re
from collections.abc import Awaitable, Callable, Collection, Sequence

from audition.guest.audition_guest.messages import Job
from audition.model.test_id import TestId
from audition.testing.running.report import Report

Durations = Sequence[tuple[str, float]]

_SECONDS = 5  # of earlier tests, the nearest first
_DIFFERS_EVERY_RUN = re.compile(r"0x[0-9a-f]+|audition-\w+")  # addresses, and the temp folder's name


async def with_prerequisites(
    run: Callable[[Job], Awaitable[Report]], job: Job, report: Report, failing: Collection[str], durations: Durations
) -> tuple[Job, Report] | None:
    """Run the failing tests again after the tests that precede them.

    If that changes how one of them ends, return the larger job and its report.
    """
    if not leaves_tests_out(job, durations):
        return None
    fullest = after_earlier_tests(job, failing, durations)
    if fullest == job or _endings(in_place := await run(fullest), failing) == _endings(report, failing):
        return None
    # Most often the tests' own files are enough, and those are much quicker to run for every candidate.
    files = {TestId.of(test).file for test in failing}
    wanted = [test for test in fullest.tests or () if TestId.of(test).file in files]
    if (smaller := _adding(job, wanted)) != job:
        in_own_files = await run(smaller)
        if _endings(in_own_files, failing) == _endings(in_place, failing):
            return smaller, in_own_files
    return fullest, in_place


def leaves_tests_out(job: Job, durations: Durations) -> bool:
    return not {test for test, _ in durations} <= set(job.tests or ())


def after_earlier_tests(job: Job, tests: Collection[str], durations: Durations) -> Job:
    """The job with every test file imported, and with as many of the tests before these as there is time for."""
    distances, distance = {}, None
    for test, _ in reversed(durations):
        distance = 0 if test in tests else None if distance is None else distance + 1
        if distance:
            distances[test] = distance
    seconds, left, earlier = dict(durations), float(_SECONDS), []
    for test in sorted(distances.keys() - set(job.tests or ()), key=lambda test: (distances[test], test)):
        if seconds[test] <= left:
            left -= seconds[test]
            earlier.append(test)
    return dataclasses.replace(_adding(job, earlier), collect_all=True)


def _adding(job: Job, tests: Sequence[str]) -> Job:
    return dataclasses.replace(job, tests=tuple(dict.fromkeys((*(job.tests or ()), *tests))))


def _endings(report: Report, tests: Collection[str]) -> list[tuple[str, str] | None]:
    ends = (report.finished.get(test) or report.import_error(test) for test in tests)
    return [
        (report.ended(test), _DIFFERS_EVERY_RUN.sub("", end.message)) if end else None
        for test, end in zip(tests, ends, strict=True)
    ]
