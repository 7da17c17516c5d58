"""Group a run's passing candidates by behaviour. Whatever goes wrong here, the run stands, as "not measured"."""

import asyncio
import logging

from audition.behaviour.groups import agree, programs
from audition.model.agreement import Agreement, Observation
from audition.model.checks import Outcome, Verdict
from audition.model.code import Change
from audition.model.run import Run
from audition.python.extract import program_digest
from audition.testing import behaviour
from audition.testing.checker import Checker


class Comparison:
    def __init__(self) -> None:
        self._recording: asyncio.Task[str] | None = None
        self._programs: set[str] = set()

    def start_from(self, checker: Checker, current: Outcome) -> None:
        """Every candidate will be compared with the current function."""
        self._programs.add(program_digest(change := Change(checker.subject.function.text)))
        if current.verdict is Verdict.PASSED:
            self._record(checker, change)

    def learn_from(self, checker: Checker, passing: Change) -> None:
        self._programs.add(program_digest(passing))
        if len(self._programs) > 1:
            self._record(checker, passing)

    async def agreement(self, checker: Checker, run: Run) -> Agreement:
        if len(distinct := programs(run)) < 2 or self._recording is None:
            return agree(run, Observation())
        try:
            return agree(run, await behaviour.compare(checker, distinct, await self._recording))
        except Exception as error:
            logging.getLogger(__name__).debug("The comparison failed", exc_info=True)
            return agree(run, Observation(obstacle=f"the comparison failed with {type(error).__name__}"))

    async def close(self) -> None:
        if self._recording:
            self._recording.cancel()
            await asyncio.gather(self._recording, return_exceptions=True)

    def _record(self, checker: Checker, passing: Change) -> None:
        """Note the tests' calls as soon as they are known to be needed, while the model is still writing."""
        self._recording = self._recording or asyncio.create_task(behaviour.record(checker, passing))
