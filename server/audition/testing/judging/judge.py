"""Is this test worse off with the candidate than on the base? Runs, reviews and accepts all ask that here.

A test is blamed on the lowest rung of the ladder where it fails again, and does not on the base. It is excused only on
the top rung: lower down, the base may fail it for want of set-up, or the candidate pass it for want of what harms it.
"""

import dataclasses
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from enum import Enum, auto

from audition.guest.audition_guest.messages import Finished, Job
from audition.model import Value
from audition.model.checks import Ending
from audition.model.code import Revision
from audition.testing.judging.ladder import Ladder, how_it_ended
from audition.testing.judging.verdict import is_worse, result_of
from audition.testing.running.report import Report
from audition.testing.running.survey import DID_NOT_FINISH
from audition.testing.running.version import Version

_TRIES_IN_FORKS = 3


class Rigour(Enum):
    QUICK = auto()  # in forks alone, since an accept will follow
    FINAL = auto()  # in forks, but what blames or excuses a test is seen in a plain process
    COLD = auto()  # in plain processes alone, and with each test in its place


class Ruling(Value, frozen=True):
    worse: tuple[str, ...] = ()
    as_on_base: tuple[str, ...] = ()  # these fail or skip there too
    flaky: tuple[str, ...] = ()  # these were worse at first, and not when tried again
    passing_in_place: tuple[str, ...] = ()  # these failed on the base too, for want of set-up or of a plain process
    on_base_in_place: dict[str, str] = {}  # how those of `as_on_base` ended that were tried on the top rung


class Judge(Value, frozen=True):
    run: Callable[[Version, Job], Awaitable[Report]]
    base: Revision
    candidate: Revision
    first: Report  # the candidate's, for the ladder's job
    ladder: Ladder
    rigour: Rigour = Rigour.QUICK
    new_tests: Collection[str] = ()  # the base has no say in these
    seen_in_place: Mapping[str, str] = {}  # an earlier ruling's `on_base_in_place`, for this very base

    async def rule(self, doubted: Sequence[str], on_worse: Callable[[Sequence[str]], object] | None = None) -> Ruling:
        """`doubted` are tests and test files that did not pass at first. `on_worse` hears of blame without delay."""
        worse, as_on_base, failed_on_base, in_place = list[str](), list[str](), set[str](), dict[str, str]()
        left = list(doubted)
        for rung in (self.ladder.alone, self.ladder.with_their_files, self.ladder.in_place):
            is_top = rung == self.ladder.in_place
            tests = [test for test in left if is_top or self._may_be_decided_early(test, rung == self.ladder.alone)]
            if not tests:
                continue
            before, suspects = await self._on_base(tests, rung(tests), is_top)
            worse += await self._still_worse(suspects, rung, before)
            if worse and on_worse:
                on_worse(worse)
            no_worse = [test for test in tests if test not in suspects]
            failed_on_base.update(no_worse)
            as_on_base += (test for test in no_worse if is_top or self._is_so_in_place_too(test, before))
            if is_top:
                in_place = {test: how_it_ended(test, before) for test in no_worse}
            left = [test for test in left if test not in worse and test not in as_on_base]
        flaky = tuple(test for test in left if test not in failed_on_base)
        passing_in_place = tuple(test for test in left if test in failed_on_base)
        return Ruling(tuple(worse), tuple(as_on_base), flaky, passing_in_place, in_place)

    async def _on_base(self, tests: Sequence[str], job: Job, is_in_place: bool) -> tuple[Report, list[str]]:
        """The base's report, and the tests whose first ending was worse than that."""
        if all(test in self.new_tests for test in tests):
            return Report.of_nothing(), list(tests)
        is_plain = self.rigour is Rigour.COLD or (self.rigour is Rigour.FINAL and is_in_place)
        before = await self.run(Version(self.base, watch=not is_plain), job)
        return before, [test for test in tests if self._is_worse(test, self.first, before)]

    async def _still_worse(
        self, suspects: Sequence[str], rung: Callable[[Collection[str]], Job], before: Report
    ) -> tuple[str, ...]:
        """Harm that the candidate does shows every time, and a test's own flakiness does not."""
        hung = () if self.rigour is Rigour.COLD else tuple(filter(self._has_hung, suspects))  # too slow to try again
        failing = [test for test in suspects if test not in hung]
        for is_plain in self._retries(failing, is_in_place=rung == self.ladder.in_place):
            if failing:
                job = rung(failing)
                job = dataclasses.replace(job, done=(*job.done, *hung))
                again = await self.run(Version(self.candidate, watch=not is_plain), job)
                failing = [test for test in failing if self._is_worse(test, again, before)]
        return tuple(test for test in suspects if test in hung or test in failing)

    def _retries(self, suspects: Sequence[str], is_in_place: bool) -> list[bool]:
        """For each further try, whether it is in a plain process. Every rung gives a flaky test a chance of blame."""
        ends = filter(None, map(self.first.finished.get, suspects))
        if self.rigour is Rigour.COLD or (self.rigour is Rigour.FINAL and any(end.marks for end in ends)):
            return [True]
        if self.rigour is Rigour.QUICK:
            return [False] * _TRIES_IN_FORKS
        return [True, True] if is_in_place else [False] * _TRIES_IN_FORKS + [True]

    def _is_worse(self, test: str, after: Report, before: Report) -> bool:
        return after.ended(test) is not Ending.PASSED if test in self.new_tests else is_worse(test, after, before)

    def _may_be_decided_early(self, test: str, is_alone: bool) -> bool:
        if self.rigour is Rigour.COLD:  # each rung costs two starts, and the first run had the test in its place
            return is_alone and ignores_earlier_tests(self.first.finished.get(test))
        if test in self.new_tests:  # with no base to compare, only its file can show that it lacks no set-up
            return not is_alone
        return is_alone or test not in self.first.errors

    def _is_so_in_place_too(self, test: str, before: Report) -> bool:
        """Whether no earlier test could make it end better on the base."""
        end = before.finished.get(test)
        if ignores_earlier_tests(self.first.finished.get(test)):
            return ignores_earlier_tests(end) if end else before.import_error(test) is None
        result = result_of(test, before)
        if self.rigour is not Rigour.COLD and (result.obstacle or result.message == DID_NOT_FINISH):
            return True  # it cannot run here at all, which the caller must say
        return self.seen_in_place.get(test) == how_it_ended(test, before)

    def _has_hung(self, test: str) -> bool:
        return result_of(test, self.first).message == DID_NOT_FINISH


def ignores_earlier_tests(end: Finished | None) -> bool:
    """A mark, or `importorskip`, decides before the test has done anything."""
    if end is None or end.ending not in (Ending.SKIPPED, Ending.XFAILED):
        return False
    return end.has_skip_mark or end.expected_to_fail or "could not import" in end.message
