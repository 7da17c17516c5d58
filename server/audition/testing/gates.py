"""The project's own `checks`: a candidate fails on what it newly breaks."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.checks import Outcome, Verdict
from audition.platform.launch import CANNOT_START, Exit
from audition.testing.running.job import Version
from audition.testing.running.runner import Runner

_SECONDS = 600
# Quoted source and closing tallies change with any edit, without being problems themselves.
_QUOTED_SOURCE = re.compile(r"\s*\d*\s*[|+-](\s|$)|\s*[\^~]+\s*$")
_TALLY = re.compile(r"^\W*(found|no fixes)\b|^\W*\d+ \w+|rated at", re.I)
_LOCATED = re.compile(r"\S:\d+|^\d+:")


@dataclass(frozen=True)
class Rejection:
    verdict: Verdict
    check: str
    reason: str
    output: str = ""

    def of(self, outcome: Outcome) -> Outcome:
        return replace(outcome, verdict=self.verdict, check=self.check, reason=self.reason, output=self.output)


@dataclass(frozen=True)
class Gate:
    command: str
    folder: str
    before: Exit

    @classmethod
    async def measure(cls, runner: Runner, current: Version, command: str, folder: str) -> Self:
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise Refusal(f"The check `{command}` cannot be read: {error}. Correct the `checks` setting.") from None
        before = await runner.command(current, words or [""], folder, _SECONDS)
        if before.limit or before.code == CANNOT_START or before.output.startswith("bwrap: "):
            why = (
                f"passed its {before.limit.value} limit"
                if before.limit
                else f"cannot run ({before.output.strip()[-200:]})"
            )
            raise Refusal(f"The check `{command}` {why}. Install it for the project, or correct the `checks` setting.")
        return cls(command, folder, before)

    async def objection(self, runner: Runner, candidate: Version) -> Rejection | None:
        after = await runner.command(candidate, shlex.split(self.command), self.folder, _SECONDS)
        if after.limit:
            return Rejection(Verdict.TIMEOUT, self.command, f"`{self.command}` passed its {after.limit.value} limit")
        if not after.code:
            return None
        new = list(_new_problems(self.before.output if self.before.code else "", after.output))
        if after.code == self.before.code and not new:
            return None
        said = f": {new[0][:300]}" if new else f" with exit code {after.code}"
        return Rejection(Verdict.FAILED, self.command, f"`{self.command}` failed{said}", after.output[-6_000:])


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
