"""Run the suite under the control, or as much of it as the map leaves in doubt."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from audition.guest.audition_guest.messages import Job, Probe
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.testing.finding import refusals
from audition.testing.finding.question import Question
from audition.testing.finding.references import References
from audition.testing.finding.watched import FOLLOWING_SECONDS, following
from audition.testing.mapping.narrowing import Narrowed
from audition.testing.mapping.storing import MapStore
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey_suite
from audition.testing.running.version import Version

PROBE_SECONDS = 60
_BRIEF_PROBE_SECONDS = 5  # for the files that name nothing near the functions
_MANY_FILES = 100
_WORTH_SAVING_SECONDS = 0.1


@dataclass(frozen=True)
class ControlRun:
    runner: Runner
    question: Question
    references: References
    maps: MapStore

    async def report(self) -> tuple[Report, tuple[str, ...]]:
        """The results under the control, and the test files that name the functions or their callers."""
        question, narrowed = self.question, await self._narrowed()
        is_few = bool(narrowed and narrowed.is_few)  # then their order does not matter
        async with together() as group:
            near_files = group.create_task(self._near_files(after_start=is_few))
            likely = narrowed.likely_files if narrowed else ()
            probe = self._probe(likely if is_few else (*likely, *await near_files))
            if narrowed is None:
                probed = await survey_suite(self.runner, Version(question.control), self._job, probe, self._lanes)
            else:
                probed = await narrowed.survey(self.runner, self._control(narrowed), self._job, probe, self._lanes)
        if narrowed and narrowed.tests is not None and not probed.hits:  # never refuse on the map alone
            narrowed.tests, probe = None, self._probe(near_files.result())
            probed = await narrowed.survey(self.runner, Version(question.control), self._job, probe, self._lanes)
        if narrowed and not question.is_wide:  # a candidate's code is not the user's
            await narrowed.save()
        refusals.require_a_start(probed, self.runner.project.command_line)
        return probed, near_files.result()

    async def _narrowed(self) -> Narrowed | None:
        question = self.question
        if question.is_recheck or not question.functions:  # a record never rests on the map
            return None
        since = question.current.revision if question.is_wide else None
        narrowed = await Narrowed.to(self.maps, question.code, question.functions, since)
        narrowed.widen_unless_it_saves(_WORTH_SAVING_SECONDS)
        if narrowed.tests is not None:
            narrowed.tests += self._others_that_count(narrowed, FOLLOWING_SECONDS)
        return narrowed

    async def _near_files(self, after_start: bool) -> tuple[str, ...]:
        if after_start:
            await self.runner.first_start()
        return await asyncio.to_thread(self.references.likeliest_tests, self.question.functions)

    def _probe(self, near_files: Sequence[str]) -> Probe:
        question, seconds = self.question, self.runner.project.settings.probe_seconds
        brief_seconds = PROBE_SECONDS if question.is_recheck else _BRIEF_PROBE_SECONDS
        named_files = (TestId.of(test).file for test in (*question.every_test.examples, *question.also))
        return Probe((*named_files, *near_files), seconds or PROBE_SECONDS, seconds or brief_seconds)

    @property
    def _lanes(self) -> int:
        return max(1, min(self.runner.scratches.size, self.references.test_files))

    @property
    def _job(self) -> Job:
        arguments = ["--tb=native"]  # the quickest style that shows every cause
        if self.references.test_files > _MANY_FILES:  # rewriting their assertions takes most of the first import
            arguments.append("--assert=plain")
        return replace(self.question.every_test, arguments=tuple(arguments))

    def _others_that_count(self, narrowed: Narrowed, following_seconds: float) -> list[str]:
        """The named tests, and those that may come to be watched."""
        seconds = {test: entry.seconds for test, entry in narrowed.map.tests.items()}
        named = [test for test in seconds if self.question.is_named(test)]
        return [*named, *following(seconds, seconds, {*named, *narrowed.running}, following_seconds)]

    def _control(self, narrowed: Narrowed) -> Version:
        """The few tests that are left can be collected once, for the control and for the candidates too."""
        control = Version(self.question.control)
        if narrowed.is_few and not self.question.is_wide:
            self.runner.warm_up(control, narrowed.job(self.question.every_test))
        return control
