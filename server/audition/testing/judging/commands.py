"""The project's own `checks`, such as a linter: a candidate fails on what it newly breaks."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from audition.errors import Refusal
from audition.model.checks import Outcome, Verdict
from audition.model.code import Revision
from audition.model.problems import Code, Problem
from audition.platform.launch import CANNOT_START, Exit
from audition.platform.tasks import together
from audition.testing.judging.verdict import rejected
from audition.testing.running.runner import Runner

_OUTPUT_BYTES = 32 * 2**20  # all of it is compared, since one new complaint may lie anywhere among the old ones
_SECONDS = 600
# Quoted source and closing tallies change with any edit, without being problems themselves.
_QUOTED_SOURCE = re.compile(r"\s*\d*\s*[|+-](\s|$)|\s*[\^~]+\s*$")
_TALLY = re.compile(r"^\W*(found|no fixes)\b|^\W*\d+ \w+|rated at", re.I)
_LOCATED = re.compile(r"\S:\d+|^\d+:")


@dataclass(frozen=True)
class CheckCommand:
    command: str
    folder: str
    before: Exit

    @classmethod
    async def measure_all(cls, runner: Runner, current: Revision, folder: str) -> list[Self]:
        async with together() as group:
            commands = runner.project.settings.checks
            tasks = [group.create_task(cls._measure(runner, current, command, folder)) for command in commands]
        return [task.result() for task in tasks]

    @classmethod
    async def _measure(cls, runner: Runner, current: Revision, command: str, folder: str) -> Self:
        before = await _run(runner, current, command, folder)
        if limit := _limit_passed(before):
            why = f"passed its {limit} limit"
        elif before.code == CANNOT_START or before.sandbox_failed:
            why = f"cannot run ({before.output.strip()[-200:]})"
        else:
            return cls(command, folder, before)
        raise Refusal(f"The check `{command}` {why}. Install it for the project, or correct the `checks` setting.")

    async def applied_to(self, outcome: Outcome, runner: Runner, candidate: Revision) -> Outcome:
        after = await _run(runner, candidate, self.command, self.folder)
        if limit := _limit_passed(after):
            return rejected(outcome, Verdict.TIMEOUT, Problem(Code.COMMAND_HIT_LIMIT, self.command, limit), "")
        new = list(_new_problems(self.before.output if self.before.code else "", after.output))
        if not after.code or (after.code == self.before.code and not new):
            return outcome
        problem = Problem(Code.COMMAND_FAILED, self.command, new[0][:300] if new else f"exit code {after.code}")
        return rejected(outcome, Verdict.FAILED, problem, "\n".join(new) if self.before.code else after.output)


async def with_checks(
    outcome: Outcome, commands: Iterable[CheckCommand], runner: Runner, candidate: Revision
) -> Outcome:
    """The outcome of a candidate's tests, after each check in turn for as long as it passes."""
    for command in commands:
        if outcome.verdict is Verdict.PASSED:
            outcome = await command.applied_to(outcome, runner, candidate)
    return outcome


async def _run(runner: Runner, revision: Revision, command: str, folder: str) -> Exit:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise Refusal(f"The check `{command}` cannot be read: {error}. Correct the `checks` setting.") from None
    return await runner.command(revision, words or [""], folder, _SECONDS, _OUTPUT_BYTES)


def _limit_passed(ended: Exit) -> str | None:
    if ended.limit:
        return ended.limit.value
    return "output" if ended.code and ended.is_cut else None


def _new_problems(before: str, after: str) -> Iterator[str]:
    old = Counter(map(_without_numbers, _problems(before)))
    for line in _problems(after):
        old[_without_numbers(line)] -= 1
        if old[_without_numbers(line)] < 0:
            yield line.strip()


def _problems(output: str) -> Iterator[str]:
    for line in output.splitlines():
        if line.strip() and not _QUOTED_SOURCE.match(line) and (_LOCATED.search(line) or not _TALLY.search(line)):
            yield line


def _without_numbers(line: str) -> str:
    """Line numbers and timings move; the digits of a code such as E501 stay."""
    return " ".join(re.sub(r"(?<![A-Za-z\d])\d+", "", line).split())
