"""Run as much of the suite as a change calls for, take the rest from the map, and renew the map on the way."""

import asyncio
import dataclasses
import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from msgspec.structs import replace

from audition.guest.audition_guest.messages import Job, Probe
from audition.model import digest
from audition.model.checks import Ending
from audition.model.code import FileEdit, Revision, Target
from audition.model.test_id import TestId
from audition.platform.sandbox import Sandbox
from audition.testing.cache import stamps
from audition.testing.mapping.index import MapIndex
from audition.testing.mapping.reach import Reach, ReachesAll
from audition.testing.mapping.storing import Listing, LostText, MapStore
from audition.testing.mapping.test_map import TestMap
from audition.testing.running.deadline import OnResult
from audition.testing.running.report import BROKEN, Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey_suite
from audition.testing.running.version import Version

_MANY_FILES = 20
_MANY_SECONDS = 10
_SEVERAL = 4
_WORTH_SAVING_SECONDS = 0.1
_WORTH_SHARING_SECONDS = 0.2  # of tests, for a second process to be of use
_log = logging.getLogger(__name__)


@dataclass
class Narrowed:
    """The map, brought up to one revision, and the tests that must run because the map cannot predict them."""

    maps: MapStore
    map: TestMap
    tests: list[str] | None = None  # None for the whole suite
    files: list[str] = field(default_factory=list)  # and any new test in these
    likely_files: tuple[str, ...] = ()  # the files with a test that the change may reach
    running: set[str] = field(default_factory=set)  # the tests that ran the functions in question
    suite_seconds: float = 0  # how long the whole suite took when it was mapped
    only_adds: bool = False  # the change cannot keep a test file from being imported
    _indirect_tests_are_slow: bool = False
    _passed: set[str] = field(default_factory=set)  # the tests that passed when they last ran

    @classmethod
    async def to(
        cls, maps: MapStore, code: Revision, functions: Sequence[Target] = (), since: Revision | None = None
    ) -> Self:
        """Narrow to the tests of `code` that may depend on these functions, or on how it differs from `since`."""
        listing, known = await maps.listing(code), maps.load()
        variables = {name: digest(value)[:8] for name, value in maps.project.steady_variables.items()}
        narrowed = cls(maps, TestMap(listing, variables=variables))
        if known is None or known.is_unseen:
            return narrowed
        narrowed.suite_seconds = sum(entry.seconds for entry in known.tests.values())
        try:
            index = MapIndex(known)
            edits = await maps.edits(known.files, listing, index.by_path)
            await asyncio.to_thread(narrowed._renew, index, edits)
            changes = await maps.edits(await maps.listing(since), listing, index.by_path) if since else []
            await asyncio.to_thread(narrowed._choose, index, changes, functions)
        except (ReachesAll, LostText) as why:
            _log.debug("The map cannot narrow the tests: %s", why)
        return narrowed

    def _renew(self, index: MapIndex, edits: Sequence[FileEdit]) -> None:
        """Adopt the stored map, and mark each test that these edits may reach as needing to run again."""
        known, fresh, reach = index.map, self.map, self._reach(index)
        outside = stamps(known.outside)
        for path, _ in outside.items() - known.outside.items():
            reach.add_outside_file(path)
        reach.add_variables({name for name, _ in known.variables.items() ^ fresh.variables.items()})
        for edit in edits:
            reach.add_edit(edit)
        stale = set.union(*reach.tests())
        self._passed = {test for test, entry in known.tests.items() if entry.ending == Ending.PASSED}
        for test in stale:
            known.tests[test] = replace(known.tests[test], ending="")
        errors = [path for path, event in known.uncollected.items() if reach.files and not event.skipped]
        self.files = sorted({*reach.files, *errors})  # an error may have been for want of a name that is there now
        known.files, known.variables, known.outside, self.map = fresh.files, fresh.variables, outside, known

    def _choose(self, index: MapIndex, changes: Sequence[FileEdit], functions: Sequence[Target]) -> None:
        reach = self._reach(index)
        reach.add_functions(functions)
        for edit in changes:
            reach.add_edit(edit)
        direct, indirect = reach.tests()
        indirect |= reach.indirect_use.tests_with_unseen_parts() - direct
        # A cache or a variable with a common name can make most of a suite look dependent. If those tests are slow,
        # they get no priority, and run only while the time for probing lasts, as they would with no map.
        self._indirect_tests_are_slow = sum(self.map.tests[test].seconds for test in indirect) > _MANY_SECONDS
        wanted = direct | indirect
        self.likely_files = tuple(
            sorted({TestId.of(test).file for test in (direct if self._indirect_tests_are_slow else wanted)})
        )
        self.tests = [test for test, entry in self.map.tests.items() if test in wanted or not entry.ending]
        self.files, self.only_adds = sorted({*self.files, *reach.files}), reach.only_adds
        self.running = index.running(index.numbers_of_all(functions))

    def _reach(self, index: MapIndex) -> Reach:
        listing: Listing = self.map.files
        return Reach(index, lambda path: self.maps.content(listing[path]) if path in listing else None)

    @property
    def is_few(self) -> bool:
        """Whether the tests are narrowed, and there is time for all that the map does not know or is unsure of."""
        unmapped_files = {TestId.of(test).file for test in self.map.unmapped}
        return self.tests is not None and len(unmapped_files) <= _MANY_FILES and not self._indirect_tests_are_slow

    @property
    def seconds(self) -> dict[str, float]:
        """Each test's, in the project's order."""
        return {test: entry.seconds for test, entry in self.map.tests.items()}

    def surely_running(self, target: Target, names: Iterable[str]) -> list[str]:
        """The tests that ran this function and passed, as the code is now. `names` are its file's functions."""
        index = MapIndex(self.map)
        numbers = index.numbers_of(target.path, [target.name])
        if not numbers.isdisjoint(index.numbers_of(target.path, (name for name in names if name != target.name))):
            return []  # the map cannot tell it from a namesake
        tests = self.map.tests.items()
        return [test for test, entry in tests if entry.ending == Ending.PASSED and not numbers.isdisjoint(entry.ran)]

    def widen_to(self, seconds: float, edited_files: Iterable[str]) -> None:
        """Add the tests that may share state with the chosen ones, and then the quickest others while the time lasts.

        No map shows what one test leaves for another, so only the slowest strangers to a change are left out.
        """
        assert self.tests is not None
        index, chosen = MapIndex(self.map), set(self.tests)
        files = {TestId.of(test).file for test in chosen}
        kept = {test for test in self.map.tests if TestId.of(test).file in files}
        kept |= self._reach(index).indirect_use.tests_sharing_a_fixture_with(chosen)
        kept |= index.running({number for path in edited_files for number in index.by_path.get(path, ())})
        durations = self.seconds
        for test in sorted(durations.keys() - kept, key=durations.__getitem__):
            if (seconds := seconds - durations[test]) >= 0:
                kept.add(test)
        self.tests = None if len(kept) == len(durations) else [test for test in durations if test in kept]

    @property
    def chosen_seconds(self) -> float:
        return sum(self.map.tests[test].seconds for test in self.tests or ())

    def is_a_small_part(self, saving: float) -> bool:
        """Whether the chosen tests could run several times, and still take so many seconds less than the suite."""
        return _SEVERAL * self.chosen_seconds + saving < self.suite_seconds

    def tests_running(self, functions: Iterable[Target]) -> set[str]:
        index = MapIndex(self.map)
        return index.running(index.numbers_of_all(functions))

    def is_any_set(self, names: set[str]) -> bool:
        return self._reach(MapIndex(self.map)).indirect_use.is_any_set(names)

    def has_seen_all_run(self, functions: Iterable[Target]) -> bool:
        """No trace shows a function that a library such as Numba compiles, so the map cannot name its tests."""
        index = MapIndex(self.map)
        return all(index.numbers_of(target.path, [target.name]) for target in functions)

    def may_run_on_import(self, functions: Iterable[Target]) -> bool:
        numbers = MapIndex(self.map).numbers_of_all(functions)
        return self.map.is_unseen or not self.map.tests or not numbers.isdisjoint(self.map.on_import)

    def widen_unless_it_saves(self) -> None:
        """Run the whole suite unless narrowing saves some time, since a real run is surer than the map."""
        wanted = set(self.tests or ())
        if sum(entry.seconds for test, entry in self.map.tests.items() if test not in wanted) < _WORTH_SAVING_SECONDS:
            self.tests = None

    def job(self, whole: Job, also: Collection[str] = ()) -> Job:
        """The narrowed form of a job for the whole suite."""
        if self.tests is None:
            return whole
        # A changed test's parameters may differ, and a new one would take over the id of a known one that is gone.
        known = tuple(test for test, entry in self.map.tests.items() if entry.ending)
        tests = tuple(dict.fromkeys((*self.tests, *also, *whole.own)))
        return dataclasses.replace(whole, tests=tests, files=tuple(self.files), known=known)

    async def survey(
        self,
        runner: Runner,
        version: Version,
        whole: Job,
        probe: Probe,
        lanes: int,
        most_hangs: int | None = None,
        on_result: OnResult | None = None,
    ) -> Report:
        """A report on the whole suite. Its `recalled` tests did not run."""

        async def run(job: Job) -> Report:
            traced = dataclasses.replace(job, maps=True)
            return await survey_suite(runner, version, traced, probe, self._lanes(job, lanes), most_hangs, on_result)

        runner.takes_turns |= self.map.uses_service and runner.project.sandbox is not Sandbox.BUBBLEWRAP
        report = await run(job := self.job(whole))
        if job.tests is not None and (doubted := self._files_unlike_the_map(report)):
            again = [test for test in self.map.tests if TestId.of(test).file in doubted]
            report = await run(job := dataclasses.replace(self.job(whole, also=again), collect_all=True))
        if report.collected is None or report.imported:  # the control ran as modules loaded, which spoils every trace
            if job.tests is None:
                return report
            self.tests = None
            return await self.survey(runner, version, whole, probe, lanes, most_hangs, on_result)
        await asyncio.to_thread(self._merge, report, job)
        return report

    async def save(self) -> None:
        if self.map.tests:
            await self.maps.save(self.map)

    def _lanes(self, job: Job, most: int) -> int:
        if job.tests is None:
            return most
        entries = [self.map.tests[test] for test in job.tests if test in self.map.tests]
        has_run = all(entry.ending or entry.ran for entry in entries)
        if has_run and sum(entry.seconds for entry in entries) < _WORTH_SHARING_SECONDS:
            return 1
        return min(most, len({TestId.of(test).file for test in (*job.tests, *job.files)}))

    def _files_unlike_the_map(self, report: Report) -> set[str]:
        """A test that now fails, or misses the functions, may lack what the tests before it used to set up."""
        expected = self.running - set(self.map.unmapped)
        others = (end for end in report.finished.values() if not (end.hit or end.marked or end.marks))
        return {
            TestId.of(end.test).file
            for end in others
            if end.test in expected or (end.ending in BROKEN and end.test in self._passed)
        }

    def _merge(self, report: Report, job: Job) -> None:
        """Add the report's traces to the map, and the map's results to the report for the tests that did not run."""
        own, known, collected = job.own, self.map, report.collected
        report.collected = tuple(test for test in collected or () if test not in own)
        is_whole = job.tests is None
        known.note_collected(
            report, list(known.tests) if is_whole else job.tests or (), [""] if is_whole else job.files
        )
        known.note_traces(report)
        known.outside |= stamps({*report.outside, *self.maps.project.outside_inputs} - known.outside.keys())
        asked = set(known.tests if is_whole else job.tests or ())
        report.recalled = frozenset(test for test, entry in known.tests.items() if entry.ending and test not in asked)
        report.recalled -= report.finished.keys()
        report.finished |= {test: known.recalled(test) for test in known.tests if test in report.recalled}
        report.collected = (*known.tests, *(test for test in collected or () if test in own))
        report.uncollected, report.outside = dict(known.uncollected), frozenset(known.outside)
