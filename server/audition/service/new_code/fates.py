"""What becomes of each mutant: a test notices it, the tests miss it, or it passes and is not told apart."""

import asyncio
import dataclasses
import itertools
import time
from collections.abc import Collection, Sequence
from enum import Enum, auto

from audition.behaviour.new_code.survivors import Told
from audition.model.code import Target
from audition.model.strength import MutantCount
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.service.comparing.budget import Budget
from audition.service.new_code.subjects import Subjects
from audition.testing import mutants
from audition.testing.running.runner import Runner

_LEAST_SECONDS = 1.5  # for the screening, however much of the budget the comparison took
_CONFIRMING_SECONDS = 3  # beyond the budget
_HANGING_SECONDS = 10  # beyond that
_FURTHER_TESTS_SECONDS = 0.5


class _Fate(Enum):
    NOTICED = auto()
    PASSES = auto()
    MISSED = auto()
    IN_DOUBT = auto()  # its tests do not pass by themselves


class Fates:
    def __init__(self, runner: Runner, subjects: Subjects, budget: Budget) -> None:
        self._runner, self._subjects, self._budget = runner, subjects, budget
        self._made: Collection[int] = ()
        self._fates: dict[int, _Fate] = {}  # one that there was no time for has none

    @property
    def survivors(self) -> list[int]:
        return [number for number, fate in self._fates.items() if fate is _Fate.PASSES]

    @property
    def were_cut_short(self) -> bool:
        return len(self._fates) < len(self._made)

    async def screen(self) -> None:
        subjects, tested, self._made = self._subjects, self._subjects.tested, self._subjects.mutants.keys()
        first = itertools.islice(subjects.mutants.items(), self._runner.project.settings.mutants)
        due = {number: mutant.tests for number, mutant in first}
        switched, seconds = await asyncio.to_thread(subjects.switched, due), self._budget.seconds_left / 2
        with self._budget.spending():
            noticed = await mutants.noticed_among(
                self._runner, switched, tested.job, tested.run.report, due, max(seconds, _LEAST_SECONDS)
            )
        self._fates = {number: _fate_if(is_noticed, _Fate.PASSES) for number, is_noticed in sorted(noticed.items())}

    async def confirm(self, all_told: Sequence[Told], unsearched: Collection[Target]) -> list[Told]:
        """Those whose own text passes every test that may depend on its function, as far as there is time."""
        for number in self.survivors:
            if self._subjects.mutants[number].function in unsearched:
                del self._fates[number]
        due, deadline = iter(all_told), time.monotonic() + self._budget.seconds_left + _CONFIRMING_SECONDS

        async def confirm_the_next() -> None:
            for told in due:
                await self._confirm(told, deadline)

        with self._budget.spending():
            async with together() as group:
                for _ in range(self._runner.scratches.size):
                    group.create_task(confirm_the_next())
        return [told for told in all_told if self._fates.get(told.mutant) is _Fate.MISSED]

    def counts(self) -> dict[str, MutantCount]:
        counts: dict[str, MutantCount] = {}
        for number in self._made:
            fate, function = self._fates.get(number, _Fate.IN_DOUBT), str(self._subjects.mutants[number].function)
            count = MutantCount(1, fate is not _Fate.IN_DOUBT, fate is _Fate.NOTICED, fate is _Fate.MISSED)
            counts[function] = counts.get(function, MutantCount()) + count
        return counts

    async def _confirm(self, told: Told, deadline: float) -> None:
        subjects, tested, tests = self._subjects, self._subjects.tested, self._tests_depending_on(told.mutant)
        for number in (told.mutant, *told.others):
            self._fates.pop(number, None)
        if time.monotonic() + sum(tested.run.report.finished[test].seconds for test in tests) > deadline:
            return
        job, mutant = dataclasses.replace(tested.job, tests=tests, files=()), subjects.with_only(told.mutant)
        try:
            async with asyncio.timeout(deadline + _HANGING_SECONDS - time.monotonic()):
                is_noticed = await mutants.is_noticed(self._runner, subjects.revision, mutant, job, tested.timeout)
        except TimeoutError:
            return
        self._fates[told.mutant] = _fate_if(is_noticed, _Fate.MISSED)
        for other in told.others:
            has_met_all = mutants.are_screened_whole(subjects.mutants[other].tests, tested.run.report)
            self._fates[other] = _Fate.MISSED if is_noticed is False and has_met_all else _Fate.IN_DOUBT

    def _tests_depending_on(self, number: int) -> tuple[str, ...]:
        """A test may get a function's result from a fixture or a cache, most likely beside a test that runs it."""
        subjects, report = self._subjects, self._subjects.tested.run.report
        if not subjects.candidate.review:  # the control run has found all that depend on it
            return tuple(report.passed)
        chosen, seconds = set(subjects.tests_of(subjects.mutants[number].function)), 0.0
        files = {TestId.of(test).file for test in chosen}
        for test in [test for test in report.passed if TestId.of(test).file in files and test not in chosen]:
            seconds += report.finished[test].seconds
            if seconds < _FURTHER_TESTS_SECONDS or test in subjects.tested.new_tests:
                chosen.add(test)
        return tuple(test for test in report.passed if test in chosen)


def _fate_if(is_noticed: bool | None, otherwise: _Fate) -> _Fate:
    return _Fate.IN_DOUBT if is_noticed is None else _Fate.NOTICED if is_noticed else otherwise
