"""A test may need what earlier tests set up, or suffer from what they leave behind. Plain pytest gives it both.

So a test that is in doubt is tried on three rungs: by itself, with its file, and after all earlier tests.
"""

import dataclasses
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence

from audition.guest.audition_guest.messages import Job
from audition.model import Value
from audition.model.test_id import TestId
from audition.testing.running.report import Report

Durations = Sequence[tuple[str, float]]

QUICK_SECONDS = 5


class Ladder(Value, frozen=True):
    job: Job  # the one in which the tests first ran
    durations: Durations  # every test that may run, in the project's order
    seconds: float = QUICK_SECONDS  # for the earlier tests that the job lacks, the nearest first

    def alone(self, tests: Collection[str]) -> Job:
        """`tests` may name files too, which are then only imported."""
        return dataclasses.replace(self.job, tests=tuple(tests), files=(), collect_all=False)

    def with_their_files(self, tests: Collection[str]) -> Job:
        return adding(self.alone(tests), self._earlier_in_their_files(tests))

    def in_place(self, tests: Collection[str]) -> Job:
        return self.adding_earlier(self.alone(tests), tests)

    def adding_earlier(self, job: Job, tests: Collection[str]) -> Job:
        """That job with every test file imported, and with the tests that precede these."""
        return dataclasses.replace(adding(job, self._earlier(tests)), collect_all=True)

    @property
    def is_whole(self) -> bool:
        """Whether the job leaves no test out, so that none can lack its set-up."""
        return self.job.tests is None or {test for test, _ in self.durations} <= set(self.job.tests)

    async def with_set_up(
        self, run: Callable[[Job], Awaitable[Report]], report: Report, failing: Collection[str]
    ) -> tuple[Job, Report] | None:
        """If earlier tests change how one of these ends, the smallest job that has those too, and its report."""
        if self.is_whole or (fullest := self.adding_earlier(self.job, failing)) == self.job:
            return None
        in_place = await run(fullest)
        if _endings(in_place, failing) == _endings(report, failing):
            return None
        # Most often the tests' own files are enough, and those are much quicker to run for every candidate.
        if (smaller := adding(self.job, self._earlier_in_their_files(failing))) != self.job:
            with_files = await run(smaller)
            if _endings(with_files, failing) == _endings(in_place, failing):
                return smaller, with_files
        return fullest, in_place

    def _earlier_in_their_files(self, tests: Collection[str]) -> list[str]:
        last_of_file = {TestId.of(test).file: test for test, _ in self.durations if test in tests}
        earlier = {file: self._earlier([last]) for file, last in last_of_file.items()}
        return [test for file, found in earlier.items() for test in found if TestId.of(test).file == file]

    def _earlier(self, tests: Collection[str]) -> list[str]:
        wanted, distances, distance = set(tests), dict[str, int](), None
        for test, _ in reversed(self.durations):
            if test in wanted:
                distance = 0
            elif distance is not None:
                distances[test] = distance = distance + 1
        in_the_job = set(distances if self.job.tests is None else self.job.tests)
        seconds, left, earlier = dict(self.durations), self.seconds, []
        for test in sorted(distances, key=distances.__getitem__):
            cost = 0 if test in in_the_job else seconds[test]
            if test in in_the_job or cost < left:
                left -= cost
                earlier.append(test)
        return earlier


def adding(job: Job, tests: Iterable[str]) -> Job:
    return dataclasses.replace(job, tests=tuple(dict.fromkeys((*(job.tests or ()), *tests))))


def how_it_ended(test: str, report: Report) -> str:
    """Its ending and its message, less the addresses and the temp folder's name, which differ on every run."""
    end = report.finished.get(test) or report.import_error(test)
    message = re.sub(r"0x[0-9a-f]+|audition-\w+", "", end.message) if end else ""
    return f"{report.ended(test)}: {message}"


def _endings(report: Report, tests: Collection[str]) -> list[str]:
    return [how_it_ended(test, report) for test in tests]
