"""Where new functions raise by accident or hang, on inputs that a caller would give.

Most exceptions are Python's way of refusing a bad input, and showing those would push people into defensive code.
"""

import builtins
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from audition.behaviour.differences import kind_of
from audition.behaviour.findings import call_in_words
from audition.behaviour.harm import is_crash
from audition.behaviour.literals import error_in_words
from audition.behaviour.new_code.inputs import Input, Trying
from audition.behaviour.search.witnesses import is_handled, is_misfit, uses_a_private_name
from audition.guest.audition_guest.behaviour.messages import HANGS, View
from audition.model.agreement import Trial
from audition.model.code import Target
from audition.model.strength import Flaw, FlawKind
from audition.python.locate import Function

# By what the error says, how odd its input may be. 2 is one edge, such as an empty text or a negative number.
_ACCIDENTS = {
    r"(Index|ZeroDivision|UnboundLocal|Name|Recursion)Error|StopIteration|DivisionByZero": 2,
    r"ValueError: .*empty|RuntimeError: .*during iteration|StatisticsError": 2,
    r"(Attribute|Type)Error: .*NoneType|KeyError: (<|None)": 0.75,
}
_ODDITY_OF_A_HANG = 2
_HANG_SECONDS = 1.0
_MOST_SHOWN = 5


class _Crash(NamedTuple):
    function: Target
    line: int
    error: View
    trial: Trial  # up to the step that crashes

    @property
    def place(self) -> tuple[Target, int]:
        """A hang is caught on any line of its loop."""
        return self.function, 0 if self.error == HANGS else self.line


class Crashes:
    def __init__(self, trying: Trying, functions: Mapping[Target, Function], expected: Collection[str]) -> None:
        """`expected` are the words of tests, docstrings and `except` clauses. An error that they name is meant."""
        self._trying, self._functions, self._expected = trying, functions, expected
        self._best: dict[tuple[Target, int], tuple[_Crash, Input]] = {}
        self._has_worked = False

    def look_at(self, inputs: Sequence[Input]) -> None:
        self._has_worked |= any(
            is_handled(seen["outcome"][str(step)]) for _, seen in inputs for step in seen["reaching"]
        )
        for each in inputs:
            if crash := self._crash_in(each):
                known = self._best.get(crash.place)
                if not known or self._trying.cost(crash.trial) < self._trying.cost(known[0].trial):
                    self._best[crash.place] = crash, each

    async def confirmed(self) -> list[Flaw]:
        """Each with its plainest call, which has crashed again in a process of its own."""
        flaws = []
        for crash, source in list(self._best.values())[:_MOST_SHOWN]:

            async def alike(inputs: Sequence[Input], place: tuple[Target, int] = crash.place) -> list[Trial]:
                return [found.trial for each in inputs if (found := self._crash_in(each)) and found.place == place]

            trial = crash.trial if crash.error == HANGS else await self._trying.plainest(crash.trial, source, alike)
            again = await self._trying.run([trial], _HANG_SECONDS, is_isolated=True)
            if await alike(again) and (found := self._crash_in(again[0])):
                flaws.append(self._flaw(found))
        return flaws

    def _crash_in(self, each: Input) -> _Crash | None:
        outcome, steps = each.seen["outcome"], range(len(each.seen["marks_by_step"]))
        failing = (step for step in steps if kind_of(outcome[str(step)]).startswith(("raises", "hangs")))
        step = next(failing, None)
        if step is None or not is_crash(error := outcome[str(step)]) or (error != HANGS and is_misfit(error)):
            return None
        path, line = each.seen["raised_at"].get(str(step), ("", 0))
        holding = (
            t for t, function in self._functions.items() if t.path == path and function.start < line <= function.end
        )
        if (function := next(holding, None)) and self._is_a_fault(error, trial := each.up_to(step)):
            return _Crash(function, line, error, trial)
        return None

    def _is_a_fault(self, error: View, trial: Trial) -> bool:
        oddity = self._trying.oddity(trial)
        if oddity is None or uses_a_private_name(trial.steps):  # a private function may trust its callers
            return False
        if error == HANGS:  # on a larger number, it may only be slow
            return oddity <= _ODDITY_OF_A_HANG and not self._trying.explorer.distance(trial.steps).has_larger_numbers
        classes = getattr(getattr(builtins, error[4][0], None), "__mro__", ())[:-3]  # up to Exception
        if not {error[1], *(each.__name__ for each in classes)}.isdisjoint(self._expected):
            return False
        if not (self._has_worked or oddity):  # it fails on all that the tests give it, and some test hides that
            return True
        return any(oddity <= most and re.match(words, error_in_words(error)) for words, most in _ACCIDENTS.items())

    def _flaw(self, crash: _Crash) -> Flaw:
        result = "does not end" if crash.error == HANGS else f"raises {error_in_words(crash.error)}"
        code = self._functions[crash.function].module.lines[crash.line - 1].strip()
        call = call_in_words(crash.trial.steps)
        return Flaw(FlawKind.CRASH, crash.function, crash.line, code, call, result)
