"""Follow a running test process's events, to report its progress and to tell when its time is up."""

import math
import time
from collections.abc import Callable

from audition.guest.audition_guest.messages import Collected, Finished, Started
from audition.model.checks import Ending
from audition.model.scratch import Scratch
from audition.platform import launch
from audition.testing.running.report import events_in
from audition.testing.running.version import Timeout

GRACE_SECONDS = 3  # how long a test may run on after the time for such tests has ended

OnResult = Callable[[int, int, int], None]  # how many tests have passed, how many have ended, and how many there are


class Deadline:
    """The launcher calls `has_passed` ten times a second, and each call reads the events that are new."""

    def __init__(
        self,
        scratch: Scratch,
        timeout: Timeout,
        on_result: OnResult | None = None,
        seconds_waited: Callable[[], float] = lambda: math.inf,
    ) -> None:
        """`seconds_waited` are those for a core. Where they are unknown, no test has a limit of its own."""
        self._log, self._timeout, self._on_result = scratch.spare / "events", timeout, on_result
        self._read = self._passed = self._ended = self._total = 0
        self._is_late = launch.after(timeout.seconds)
        self._seconds_waited, self._test_is_due_at = seconds_waited, math.inf

    def has_passed(self) -> bool:
        with self._log.open("rb") as log:
            log.seek(self._read)
            whole_lines = b"".join(log.read().rpartition(b"\n")[:2])
        self._read += len(whole_lines)
        if events := list(events_in(whole_lines)):
            endings = [event.ending for event in events if isinstance(event, Finished)]
            self._passed, self._ended = self._passed + endings.count(Ending.PASSED), self._ended + len(endings)
            self._total += sum(len(event.tests) for event in events if isinstance(event, Collected))
            last = events[-1]
            test = last.test if isinstance(last, Started) else ""
            self._test_is_due_at = time.monotonic() + self._timeout.for_tests.get(test, math.inf)
            if isinstance(last, Started) and last.seconds_left is not None:
                self._is_late = launch.after(min(last.seconds_left + GRACE_SECONDS, self._timeout.seconds))
            elif self._timeout.renewed:
                self._is_late = launch.after(self._timeout.seconds)
            if self._on_result:
                self._on_result(self._passed, self._ended, self._total)
        overrun = time.monotonic() - self._test_is_due_at
        return self._is_late() or (overrun > 0 and overrun > self._seconds_waited())
