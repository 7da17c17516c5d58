"""What one process reported of the calls that its tests made."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

from audition.guest.audition_guest.behaviour.messages import LeftOut


class GuestFault(Exception):
    """Our own code in the guest raised. The text is its traceback."""


@dataclass(frozen=True)
class Log:
    """A call is kept as its line, since most are the same in every version."""

    calls: dict[str, list[bytes]]  # by test. Those made during import are under the empty id
    left_out: list[LeftOut]
    failed: frozenset[str]  # tests

    @classmethod
    def read(cls, answer: bytes, failed: Collection[str] = ()) -> Self:
        calls: dict[str, list[bytes]] = {}
        of_this_test, left_out = calls.setdefault("", []), []
        for line in answer.split(b"\n")[:-1]:  # a last line with no end was cut by a kill
            if line.startswith(b"{"):
                of_this_test.append(line)
            elif line.startswith(b'"'):
                of_this_test = calls.setdefault(json.loads(line), [])
            elif line.startswith(b"["):
                left_out.append(LeftOut(*json.loads(line)))
        return cls(calls, left_out, frozenset(failed))

    @property
    def fault(self) -> str | None:
        return next((call.traceback for call in self.left_out if call.traceback), None)

    def of_function(self, function: str) -> Self:
        start = json.dumps({"function": function}).encode()[:-1]
        calls = {test: [line for line in lines if line.startswith(start)] for test, lines in self.calls.items()}
        left_out = [call for call in self.left_out if call.function == function]
        return replace(self, calls={test: lines for test, lines in calls.items() if lines}, left_out=left_out)

    def of_tests(self, tests: Collection[str]) -> Self:
        some = replace(self, calls={test: self.calls[test] for test in tests if test in self.calls})
        left_out = (call for call in dict.fromkeys(self.left_out) if some.of_function(call.function).calls)
        return replace(some, left_out=list(left_out))
