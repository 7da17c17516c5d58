"""Group a run's passing candidates by behaviour. Whatever goes wrong here, the run stands, as "not measured"."""

import asyncio
import dataclasses
import logging
from collections.abc import Sequence

from audition.behaviour import task
from audition.behaviour.groups import agree, distinct_programs
from audition.guest.audition_guest.messages import Job
from audition.model.agreement import Agreement, Observation
from audition.model.checks import Outcome, Verdict
from audition.model.code import Change, Revision
from audition.model.run import Candidate, Run
from audition.platform.sandbox import Sandbox
from audition.python.changes.impact import as_change
from audition.service.runs.spec import RunSpec
from audition.testing.finding.planner import Planner
from audition.testing.marking import swap_for
from audition.testing.parsed_target import ParsedTarget
from audition.testing.relevant import RelevantTests
from audition.testing.running.runner import Runner
from audition.testing.running.version import Timeout, Version

_OWN_SECONDS = 10  # more than the guest allows itself, so that it is the one to stop
_TOO_WIDE = "only changes to the body of a single function can be compared"


class Comparison:
    def __init__(self, spec: RunSpec) -> None:
        self._target = spec.parsed[0] if len(spec.parsed) == 1 else None
        self._is_wanted = spec.compare
        self._tests: tuple[RelevantTests, Planner] | None = None
        self._recording: asyncio.Task[str] | None = None
        self._programs: set[str | None] = set()  # None stands for the current function

    def start_from(self, relevant: RelevantTests, planner: Planner, current: Outcome | None) -> None:
        """Every candidate will be compared with the current function, unless that is a stub."""
        self._tests = relevant, planner
        if current:
            self._programs.add(None)
            if current.verdict is Verdict.PASSED and self._target:
                self._record(self._target.content)

    def learn_from(self, passing: Candidate) -> None:
        self._programs.add(None if passing.unchanged else passing.program)
        if len(self._programs) > 1 and self._recording is None and self._as_change(passing):
            self._record(passing.edits[0].after or b"")

    async def agreement(self, run: Run) -> Agreement:
        candidates = distinct_programs(run)
        if not self._is_wanted or len(candidates) + (not run.stub) < 2:
            return agree(run, Observation())
        changes = [change for candidate in candidates if (change := self._as_change(candidate))]
        if len(changes) < len(candidates) or not (self._recording and self._target):
            return agree(run, Observation(obstacle=_TOO_WIDE))
        current = [] if run.stub else [Change(self._target.function.text)]
        try:
            return agree(run, await self._compare([*current, *changes], await self._recording, candidates[-1]))
        except Exception as error:
            logging.getLogger(__name__).debug("The comparison failed", exc_info=True)
            return agree(run, Observation(obstacle=f"the comparison failed with {type(error).__name__}"))

    async def aclose(self) -> None:
        if self._recording:
            self._recording.cancel()
            await asyncio.gather(self._recording, return_exceptions=True)

    def _as_change(self, candidate: Candidate) -> Change | None:
        is_one_file = self._target and len(candidate.edits) == 1
        return as_change(candidate.edits[0], self._target.function.name) if self._target and is_one_file else None

    def _record(self, passing: bytes) -> None:
        """Note the tests' calls as soon as they are known to be needed, while the model is still writing."""
        if self._is_wanted:
            self._recording = asyncio.create_task(self._calls_made_to(passing))

    async def _calls_made_to(self, passing: bytes) -> str:
        assert self._tests and self._target
        (relevant, planner), target = self._tests, self._target.target
        revision = planner.base.with_files({target.path: task.with_recorder(passing, target)})
        key = planner.cache.key("calls", revision.files, relevant.job.tests)
        if (calls := planner.cache.recall(key, str)) is None:
            job = dataclasses.replace(relevant.job, task=task.RECORD)
            report = await relevant.runner.tests(
                Version(revision, swap=swap_for(planner.targets, revision)), job, relevant.timeout
            )
            if (calls := report.answer.decode("ascii", "ignore")) and relevant.plan.is_lasting:
                planner.cache.remember(key, calls, relevant.plan.outside)
        return calls or ""

    async def _compare(self, programs: Sequence[Change], recorded: str, last: Candidate) -> Observation:
        assert self._tests and self._target
        relevant, planner = self._tests
        if relevant.runner.project.sandbox is Sandbox.NONE:
            return Observation(obstacle="made-up inputs are only tried inside a sandbox")
        # Where importing calls the function, the current one may not get the import through.
        revision = planner.base.after(last.edits) if relevant.job.files else planner.base
        given = task.comparing(self._target.function, programs, recorded)
        timeout = Timeout(relevant.timeout.seconds + _OWN_SECONDS)
        return await _observe(
            relevant.runner, Version(revision, swap=swap_for(planner.targets, revision)), relevant.job, given, timeout
        )


async def evaluate(
    runner: Runner, base: Revision, target: ParsedTarget, programs: Sequence[Change], calls: Sequence[str]
) -> Observation:
    """What each program gives for each of these expressions. It needs no tests."""
    job, given = Job(tests=(), modules=(target.module.path,)), task.evaluating(target.function, programs, calls)
    return await _observe(runner, Version(base), job, given, Timeout(60))


async def _observe(runner: Runner, version: Version, job: Job, given: bytes, timeout: Timeout) -> Observation:
    report = await runner.tests(version, dataclasses.replace(job, task=task.OBSERVE), timeout, given)
    if (seen := task.observation_in(report.answer)) is None:
        logging.getLogger(__name__).debug("The comparison gave no answer:\n%s", report.exit.output)
    return seen or Observation(obstacle="the comparison did not finish")
