"""Run each mutant's tests until one fails. The answer has two lines for each: that it began, and how it ended.

A test counts only if, by itself, it fails with the mutant and passes without.
Each mutant has a fork to itself where that is safe.
"""

from __future__ import annotations

import gc
import mmap
import signal
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from . import channel, reads, switch
from .behaviour.outside import OpenFiles
from .forking import fork
from .session import Session
from .unpatched import clock, os

BEGUN, NOTICED, PASSED, IN_DOUBT = "begun", "noticed", "passed", "in doubt"
_SLOW_SET_UP = 0.06  # seconds
_WAITING = 10  # times the processor's time, and that many seconds besides, for a test that sleeps or waits
_CANNOT_FORK = 3  # an exit code


class Screening(TypedDict):
    mutants: list[tuple[int, list[str]]]  # each one's number, and its tests
    test_seconds: float  # of the processor's time. A test that takes longer hangs
    seconds: float  # no mutant starts after this


def run(session: Session, modules: list[Path]) -> None:
    reads.stop()  # nothing is kept on the strength of what a mutant reads
    gc.freeze()  # or a collection in a fork would copy every page
    _Screener(session, channel.read("given")).run()


class _Screener:
    def __init__(self, session: Session, screening: Screening) -> None:
        self._session, self._screening = session, screening
        self._items = {session.id_of(item): item for item in session.items}
        self._files, self._running = OpenFiles(), mmap.mmap(-1, 4)
        self._forks, self._shares_set_up = self._files.can_be_forked(), False
        self._is_sound: dict[str, bool] = {}  # by test, whether it passes by itself with no mutant
        self._noticed: dict[str, list[int]] = {}  # by test. The latest to notice one comes last

    def run(self) -> None:
        first = next((test for _, tests in self._screening["mutants"] for test in tests if test in self._items), None)
        began = clock()
        is_slow = first is not None and self._passes_alone(first) and clock() - began > _SLOW_SET_UP
        if not (first and is_slow and self._forks and self._run_after_the_set_up_of(first)):
            self._try_all()
        self._session.tear_down()

    def _run_after_the_set_up_of(self, test: str) -> bool:
        """Then no fork makes the session's fixtures again. False if those hold something that forks cannot share."""
        if child := fork():
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != _CANNOT_FORK
        try:
            self._session.run_unreported(self._items[test])
            if self._files.can_be_forked():
                self._shares_set_up = True
                gc.freeze()
                self._try_all()
            self._session.tear_down()
        finally:
            os._exit(0 if self._shares_set_up else _CANNOT_FORK)

    def _try_all(self) -> None:
        deadline = clock() + self._screening["seconds"]
        for number, tests in self._screening["mutants"]:
            if clock() > deadline:
                break
            channel.append("answer", f"{number} {BEGUN}")
            channel.append("answer", f"{number} {self._ending_of(number, tests)}")
        # A mutant may have left a file behind, from which later ones failed.
        if self._forks and self._first_to_fail(0, list(self._noticed)):
            for test, numbers in self._noticed.items():
                if self._first_to_fail(0, [test]):
                    for number in numbers:
                        channel.append("answer", f"{number} {IN_DOUBT}")

    def _ending_of(self, number: int, tests: Sequence[str]) -> str:
        likeliest = [test for test in reversed(self._noticed) if test in tests][:2]
        due = [test for test in dict.fromkeys((*likeliest, *tests)) if test in self._items]
        while failed := self._first_to_fail(number, due := [test for test in due if self._is_sound.get(test, True)]):
            # After others, it may have failed only for what they left behind in this order.
            if self._passes_alone(failed) and (failed == due[0] or self._first_to_fail(number, [failed])):
                self._noticed[failed] = [*self._noticed.pop(failed, ()), number]
                return NOTICED
            due = due[due.index(failed) + 1 :]
        return PASSED if any(self._is_sound.get(test, test in self._items) for test in tests) else IN_DOUBT

    def _passes_alone(self, test: str) -> bool:
        if test not in self._is_sound or not self._forks:  # without forks, any mutant may have spoiled it since
            self._is_sound[test] = self._first_to_fail(0, [test]) is None
        return self._is_sound[test]

    def _first_to_fail(self, number: int, tests: Sequence[str]) -> str | None:
        if not tests:
            return None
        self._running[:] = bytes(4)
        if not self._forks:
            have_passed = self._all_pass(number, tests)
        elif child := fork():
            have_passed = os.waitpid(child, 0)[1] == 0
        else:
            have_passed = False
            try:
                have_passed = self._all_pass(number, tests)
                if not self._shares_set_up:
                    self._session.tear_down()
            finally:
                os._exit(not have_passed)
        return None if have_passed else tests[struct.unpack("i", self._running)[0]]

    def _all_pass(self, number: int, tests: Sequence[str]) -> bool:
        """A test that hangs ends this process."""
        seconds = self._screening["test_seconds"]
        timers = {signal.ITIMER_PROF: seconds, signal.ITIMER_REAL: _WAITING * (seconds + 1)}
        switch.turn_for_children_too(number)
        try:
            for place, test in enumerate(tests):
                self._running[:] = struct.pack("i", place)
                for timer, limit in timers.items():
                    signal.setitimer(timer, limit)
                if not self._session.run_unreported(self._items[test]):
                    return False
            return True
        finally:
            for timer in timers:
                signal.setitimer(timer, 0)
            switch.turn_for_children_too(0)
