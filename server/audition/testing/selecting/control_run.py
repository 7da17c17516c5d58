"""Run under the control whatever the map leaves in doubt. With no map, or for a record, that is the whole suite."""

import asyncio
import dataclasses
from collections.abc import Collection, Sequence
from typing import Self

from audition.guest.audition_guest.messages import Job, Probe
from audition.model import Value
from audition.model.test_id import TestId
from audition.testing.mapping.narrowing import Narrowed
from audition.testing.mapping.storing import MapStore
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey_suite
from audition.testing.running.version import Version
from audition.testing.selecting import refusals
from audition.testing.selecting.question import Question
from audition.testing.selecting.references import References
from audition.testing.selecting.watched import following

PROBE_SECONDS = 60
_BRIEF_PROBE_SECONDS = 5  # for the files that name nothing near the functions
_MANY_FILES = 100
_SAMPLED = 2  # of the tests that surely run the functions, so many are tried to prove that a test can judge them


class ControlRun(Value, frozen=True):
    runner: Runner
    question: Question
    references: References
    narrowed: Narrowed | None
    sure: Sequence[str] = ()  # the tests that ran the functions and passed, and that no edit has reached since

    @classmethod
    async def prepare(cls, runner: Runner, question: Question, references: References, maps: MapStore) -> Self:
        if question.is_recheck or not question.functions:  # a record never rests on the map
            return cls(runner, question, references, None)
        since = question.current.revision if question.is_wide else None
        narrowed = await Narrowed.to(maps, question.code, question.functions, since)
        narrowed.widen_unless_it_saves()
        if not narrowed.is_few or question.is_wide:
            return cls(runner, question, references, narrowed)
        found = (narrowed.surely_running(parsed.target, parsed.module.functions) for parsed in question.targets)
        sure = [test for tests in found for test in tests if not question.is_excluded(test)]
        return cls(runner, question, references, narrowed, list(dict.fromkeys(sure)))

    def expected_job(self) -> Job | None:
        """The job for the candidates, if the control finds no more relevant tests than the map knows of."""
        if not (self.narrowed and self.sure):
            return None
        whole = self.question.every_test
        tests = (
            test
            for test in (*self._with_followers(self.narrowed.running), *whole.own)
            if not self.question.is_excluded(test)
        )
        return dataclasses.replace(whole, tests=tuple(tests), known=tuple(self.narrowed.map.tests))

    def warm_up(self, expected: Job) -> None:
        """Start processes that will do both for the control and for that job."""
        assert self.narrowed
        self.runner.warm_up(self.question.current, self.narrowed.job(expected, also=expected.tests or ()))

    async def report(self) -> tuple[Report, tuple[str, ...]]:
        """The results under the control, and the test files that are near the functions."""
        narrowed, functions = self.narrowed, self.question.functions
        if narrowed and narrowed.tests is not None:
            near = () if narrowed.is_few else await asyncio.to_thread(self.references.likeliest_tests, functions)
            probed = await self._of_those_in_doubt(narrowed, near := (*narrowed.likely_files, *near))
            if probed.hits:
                skipping = {TestId.of(test).file for test in (*probed.skipped, *probed.uncollected)}
                return await self._finished(probed), (*near, *self.references.naming(functions, skipping))
            narrowed.tests = None  # never refuse on the map alone
        near = await asyncio.to_thread(self.references.likeliest_tests, functions)
        return await self._finished(await self._survey(near)), near

    async def _of_those_in_doubt(self, narrowed: Narrowed, near_files: Sequence[str]) -> Report:
        """The tests that the map is sure of count as reaching. They run only until one is seen to fail by a control."""
        sure, seconds = set(self.sure), narrowed.seconds
        in_doubt = [test for test in narrowed.tests or () if test not in sure]
        in_doubt += (test for test in self._with_followers(narrowed.running - sure) if test not in sure)
        for tried in (sorted(self.sure, key=seconds.__getitem__)[:_SAMPLED], self.sure):
            narrowed.tests = [*in_doubt, *tried]
            probed = await self._survey(near_files)
            if len(tried) == len(sure) or not sure.isdisjoint(probed.broken):
                break
        for test in sure & probed.recalled:
            probed.finished[test] = dataclasses.replace(probed.finished[test], hit=True)
        return probed

    async def _survey(self, near_files: Sequence[str]) -> Report:
        question, seconds = self.question, self.runner.project.settings.probe_seconds
        brief_seconds = PROBE_SECONDS if question.is_recheck else _BRIEF_PROBE_SECONDS
        named_files = (TestId.of(test).file for test in (*question.every_test.examples, *question.also))
        probe = Probe((*named_files, *near_files), seconds or PROBE_SECONDS, seconds or brief_seconds)
        arguments = ["--tb=native"]  # the quickest style that shows every cause
        if self.references.test_files > _MANY_FILES and not (self.narrowed and self.narrowed.is_few):
            arguments.append("--assert=plain")  # rewriting their assertions takes most of the first import
        job = dataclasses.replace(question.every_test, arguments=tuple(arguments))
        lanes = max(1, min(self.runner.scratches.size, self.references.test_files))
        survey = self.narrowed.survey if self.narrowed else survey_suite
        return await survey(self.runner, Version(question.control), job, probe, lanes)

    async def _finished(self, probed: Report) -> Report:
        if self.narrowed and not self.question.is_wide:  # a candidate's code is not the user's
            await self.narrowed.save()
        refusals.require_a_start(probed, self.runner.project.command_line)
        return probed

    def _with_followers(self, tests: Collection[str]) -> list[str]:
        """These tests, the named ones, and those that may come to be watched."""
        assert self.narrowed
        seconds = self.narrowed.seconds
        relevant = [test for test in seconds if test in tests or self.question.is_named(test)]
        return [*relevant, *following(seconds, seconds, set(relevant))]
