"""Run the suite on a change, or as much of it as the map and the change call for."""

import asyncio
import itertools
import math
import time
from collections.abc import Collection, Iterable, Sequence

from audition.guest.audition_guest.messages import Budget, Job, Probe
from audition.model import Value
from audition.model.checks import Ending
from audition.model.code import FileEdit, Revision, Target
from audition.model.test_id import TestId
from audition.python.changes.touched import touched_by
from audition.python.locate import read_module
from audition.python.paths import is_prose
from audition.python.text import decode
from audition.testing.judging.ladder import Ladder
from audition.testing.mapping.leaks import EditedBody
from audition.testing.mapping.narrowing import Narrowed
from audition.testing.mapping.storing import MapStore
from audition.testing.marking import MarkedRun, Statement, first_run
from audition.testing.reviewing.trees import ReviewedTrees
from audition.testing.running.deadline import OnResult
from audition.testing.running.report import BROKEN, Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import DID_NOT_FINISH, UNLIMITED_SECONDS, survey
from audition.testing.running.version import Version
from audition.testing.selecting.references import References

MOST_HANGS = 2  # each costs a whole time limit, and a change can make every test hang
_IN_ORDER_SECONDS = 10  # for tests that run only in case the change has left state for them
_FEW_FILES = 30  # a suite that has never run is taken to be short if it has no more


class SuiteRun(Value, frozen=True):
    marked: MarkedRun
    ladder: Ladder
    was_in_order: bool  # whole, and in one process
    has_the_bases_tests: bool  # the change cannot have altered which tests there are, or which are marked to skip


class Suite(Value, frozen=True):
    runner: Runner
    maps: MapStore
    references: References
    trees: ReviewedTrees
    bodies: Sequence[EditedBody] | None  # None if the change is to more than functions' bodies
    is_a_gate: bool  # no accept will follow, so the suite runs as it would for one: whole, cold and in order
    is_one_of_several: bool  # each is held to the tests that the others reach
    must_be_in_order: bool = False

    async def run(self, statements: Sequence[Statement], on_result: OnResult | None) -> SuiteRun:
        narrowed, is_in_order = await self._chosen()
        lanes = 1 if is_in_order else max(1, min(self.runner.scratches.size, self.references.test_files))
        limit, started = self.runner.project.settings.probe_seconds, time.monotonic()
        seconds = limit or UNLIMITED_SECONDS
        probe = Probe(await self._likely_files(narrowed, statements) if limit else (), seconds, seconds)

        async def run_job(version: Version, job: Job) -> Report:
            self.runner.warm_up(version, narrowed.job(job))  # the comparison will want a process on every core
            return await narrowed.survey(self.runner, version, job, probe, lanes, MOST_HANGS, on_result)

        report = await first_run(run_job, Version(self.trees.candidate, is_cold=self.is_a_gate), Job(), statements)
        await narrowed.save()
        for test in report.recalled:  # what the map remembers is no result of this change
            del report.finished[test]
        has_hung = any(end.message == DID_NOT_FINISH for end in report.finished.values())
        is_late = has_hung or time.monotonic() > started + seconds
        was_in_order = narrowed.tests is None and lanes == 1
        if not (was_in_order or is_late) and self._may_leave_state(narrowed):  # the map now knows what it calls
            await self._look_for_leaks(report, narrowed, on_result)

        job = Job(tests=tuple(report.finished), known=report.collected or ())
        ladder = Ladder(job, list(narrowed.seconds.items()), limit or math.inf)
        may_differ = self.bodies is None or report.source_read or narrowed.may_run_on_import(self._edited)
        has_the_bases_tests = report.collected is not None and not may_differ
        return SuiteRun(MarkedRun(report, statements, is_late), ladder, was_in_order, has_the_bases_tests)

    async def _chosen(self) -> tuple[Narrowed, bool]:
        """The tests to run, and whether they are the whole suite in one process."""
        narrowed = await Narrowed.to(self.maps, self.trees.candidate, since=self.trees.base)
        narrowed.widen_unless_it_saves()
        # A change that is not `only_adds` could keep any test file from being imported.
        is_mapped = narrowed.only_adds and narrowed.likely_files and narrowed.has_seen_all_run(self._edited)
        if self.is_one_of_several or not is_mapped:
            narrowed.tests = None
        is_in_doubt = self._is_short(narrowed) and self._may_leave_state(narrowed)
        is_in_order = self.is_a_gate or self.must_be_in_order or is_in_doubt
        if is_in_order:
            narrowed.tests = None
        elif narrowed.tests is not None:  # a test that skips here might reach the change elsewhere
            narrowed.tests += (test for test, entry in narrowed.map.tests.items() if entry.ending == Ending.SKIPPED)
        return narrowed, is_in_order

    @property
    def _edited(self) -> list[Target]:
        return [body.target for body in self.bodies or ()]

    def _is_short(self, narrowed: Narrowed) -> bool:
        if narrowed.suite_seconds is None:
            return self.references.test_files <= _FEW_FILES
        return narrowed.suite_seconds <= _IN_ORDER_SECONDS

    def _may_leave_state(self, narrowed: Narrowed) -> bool:
        return self.bodies is None or narrowed.may_leave_state(self.bodies)

    async def _likely_files(self, narrowed: Narrowed, statements: Sequence[Statement]) -> tuple[str, ...]:
        """These go first where the time may not do for all."""
        functions = list(dict.fromkeys(statement.function for statement in statements))
        near = () if narrowed.is_few else await asyncio.to_thread(self.references.likeliest_tests, functions)
        return (*(edit.path for edit in self.trees.test_edits), *near, *narrowed.likely_files)

    async def _look_for_leaks(self, report: Report, narrowed: Narrowed, on_result: OnResult | None) -> None:
        """Run the tests of the change, and those after them, in one process. What they show goes into the report."""
        edited = {edit.path for edit in self.trees.test_edits}
        reached = {test for test, end in report.finished.items() if end.marks or TestId.of(test).file in edited}
        tests = _from_the_first(reached, narrowed.seconds.items())
        job = Job(tests=tuple(tests), known=report.collected or ())
        in_order = await survey(self.runner, Version(self.trees.candidate), job, None, on_result, MOST_HANGS)
        for test, end in in_order.finished.items():
            if test not in report.finished or (end.ending in BROKEN and report.ended(test) not in BROKEN):
                report.finished[test] = end
        report.recalled -= in_order.finished.keys()


def edited_bodies(edits: Sequence[FileEdit], trees: ReviewedTrees) -> list[EditedBody] | None:
    """None unless those are all that the edits change, prose aside."""
    if trees.edits_tests or not all(edit in trees.source_edits or is_prose(edit.path) for edit in edits):
        return None
    bodies = []
    for edit in trees.source_edits:
        if not ((touched := touched_by(edit)) and touched.is_only_bodies):
            return None
        before, after = (read_module(edit.path, decode(side or b"", edit.path)) for side in (edit.before, edit.after))
        for name, function in after.functions.items():
            if (former := before.functions[name]).text != function.text:
                bodies.append(EditedBody(Target(edit.path, name), former.syntax, function.syntax))
    return bodies


async def collect(runner: Runner, revision: Revision) -> Report:
    return await survey(runner, Version(revision), Job(budget=Budget(0)))


def _from_the_first(reached: Collection[str], durations: Iterable[tuple[str, float]]) -> list[str]:
    """The reached tests and the others, each kind while its time lasts, from the first file that holds one."""
    files, chosen = {TestId.of(test).file for test in reached}, []
    left = dict.fromkeys((True, False), float(_IN_ORDER_SECONDS))
    for test, seconds in itertools.dropwhile(lambda pair: files and TestId.of(pair[0]).file not in files, durations):
        if seconds <= left[test in reached]:
            left[test in reached] -= seconds
            chosen.append(test)
    return chosen
