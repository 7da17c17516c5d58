"""Run the suite on a change, in its own order and in one process.

A test that never runs the change can still find what the change left behind, or leave something for it to find.
So tests are left out only on evidence against that, or where the suite is long.
"""

import asyncio
import math
import time
from collections.abc import Sequence

from audition.guest.audition_guest.messages import Budget, Job, Probe
from audition.model import Value
from audition.model.checks import Ending
from audition.model.code import FileEdit, Revision, Target
from audition.python.changes.touched import touched_by
from audition.python.locate import read_module
from audition.python.paths import is_prose
from audition.python.text import decode
from audition.testing.judging.ladder import Ladder
from audition.testing.mapping.narrowing import Narrowed
from audition.testing.mapping.storing import MapStore
from audition.testing.marking import MarkedRun, Statement, first_run
from audition.testing.reviewing.isolation import is_isolated
from audition.testing.reviewing.trees import ReviewedTrees
from audition.testing.running.deadline import OnResult
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import DID_NOT_FINISH, UNLIMITED_SECONDS, survey
from audition.testing.running.version import Version
from audition.testing.selecting.references import References

MOST_HANGS = 2  # each costs a whole time limit, and a change can make every test hang
_FIRST_LOOK_SAVES_SECONDS = 2
_OTHER_TESTS_SECONDS = 30  # for the tests that share nothing with the change, as far as the map shows


class SuiteRun(Value, frozen=True):
    marked: MarkedRun
    ladder: Ladder
    was_whole: bool
    is_a_first_look: bool  # it can show a failure early, but a pass means nothing yet
    has_the_bases_tests: bool  # the change cannot have altered which tests there are, or which are marked to skip


class Suite(Value, frozen=True):
    runner: Runner
    maps: MapStore
    references: References
    trees: ReviewedTrees
    bodies: Sequence[Target] | None  # None if the change is to more than functions' bodies
    is_a_gate: bool  # no accept will follow, so the suite runs as it would for one: whole and cold
    is_one_of_several: bool  # each is held to the tests that the others reach
    must_be_whole: bool = False
    has_had_a_first_look: bool = False

    async def run(self, statements: Sequence[Statement], on_result: OnResult | None) -> SuiteRun:
        narrowed, is_a_first_look = await self._chosen()
        limit, started = self.runner.project.settings.probe_seconds, time.monotonic()
        seconds = limit or UNLIMITED_SECONDS
        probe = Probe(await self._likely_files(narrowed, statements) if limit else (), seconds, seconds)

        async def run_job(version: Version, job: Job) -> Report:
            self.runner.warm_up(version, narrowed.job(job))  # the comparison will want a process on every core
            return await narrowed.survey(self.runner, version, job, probe, 1, MOST_HANGS, on_result)

        report = await first_run(run_job, Version(self.trees.candidate, is_cold=self.is_a_gate), Job(), statements)
        await narrowed.save()
        for test in report.recalled:  # what the map remembers is no result of this change
            del report.finished[test]
        has_hung = any(end.message == DID_NOT_FINISH for end in report.finished.values())
        is_late = has_hung or time.monotonic() > started + seconds

        job = Job(tests=tuple(report.finished), known=report.collected or ())
        ladder = Ladder(job, list(narrowed.seconds.items()), limit or math.inf)
        may_differ = self.bodies is None or report.source_read or narrowed.may_run_on_import(self.bodies)
        has_the_bases_tests = report.collected is not None and not may_differ
        marked = MarkedRun(report, statements, is_late)
        return SuiteRun(marked, ladder, narrowed.tests is None, is_a_first_look, has_the_bases_tests)

    async def _chosen(self) -> tuple[Narrowed, bool]:
        """The tests to run, and whether they are only a first look."""
        narrowed = await Narrowed.to(self.maps, self.trees.candidate, since=self.trees.base)
        needs_all = self.is_a_gate or self.is_one_of_several or self.must_be_whole
        # A change that is not `only_adds` could keep any test file from being imported.
        is_mapped = narrowed.only_adds and narrowed.likely_files and narrowed.has_seen_all_run(self.bodies or ())
        if needs_all or not is_mapped or narrowed.tests is None:
            narrowed.tests = None
        elif await self._is_isolated(narrowed):
            # A test that skips here might reach the change elsewhere.
            narrowed.tests += (test for test, entry in narrowed.map.tests.items() if entry.ending == Ending.SKIPPED)
        elif not self.has_had_a_first_look and narrowed.is_a_small_part(_FIRST_LOOK_SAVES_SECONDS):
            return narrowed, True
        elif narrowed.suite_seconds > _OTHER_TESTS_SECONDS:
            narrowed.widen_to(_OTHER_TESTS_SECONDS, (edit.path for edit in self.trees.source_edits))
        else:
            narrowed.tests = None
        return narrowed, False

    async def _is_isolated(self, narrowed: Narrowed) -> bool:
        if not self.bodies or self.has_had_a_first_look:  # an isolated edit would have needed none
            return False
        return await is_isolated(self.runner, narrowed, self.trees, self.bodies)

    async def _likely_files(self, narrowed: Narrowed, statements: Sequence[Statement]) -> tuple[str, ...]:
        """These go first where the time may not do for all."""
        functions = list(dict.fromkeys(statement.function for statement in statements))
        near = () if narrowed.is_few else await asyncio.to_thread(self.references.likeliest_tests, functions)
        return (*(edit.path for edit in self.trees.test_edits), *near, *narrowed.likely_files)


def edited_bodies(edits: Sequence[FileEdit], trees: ReviewedTrees) -> list[Target] | None:
    """None unless those are all that the edits change, prose aside."""
    if trees.edits_tests or not all(edit in trees.source_edits or is_prose(edit.path) for edit in edits):
        return None
    bodies = []
    for edit in trees.source_edits:
        if not ((touched := touched_by(edit)) and touched.is_only_bodies):
            return None
        before, after = (read_module(edit.path, decode(side or b"", edit.path)) for side in (edit.before, edit.after))
        for name, function in after.functions.items():
            if before.functions[name].text != function.text:
                bodies.append(Target(edit.path, name))
    return bodies


async def collect(runner: Runner, revision: Revision) -> Report:
    return await survey(runner, Version(revision), Job(budget=Budget(0)))
