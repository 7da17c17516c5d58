"""Hear what unittest tells the project's result object, and report from that how each test ended."""

from __future__ import annotations

import contextlib
import functools
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ..reporting import Reporter

_WORST_FIRST = ("failed", "xfailed", "skipped", "passed")


@dataclass(frozen=True)
class _Report:
    ending: str
    message: str = ""
    trace: str = ""
    is_part: bool = False  # of a subtest


class Listener:
    def __init__(self, reporter: Reporter, result: Any) -> None:
        self._reporter, self._result = reporter, result
        self._reports: list[_Report] = []
        self._set_up_failure: _Report | None = None
        self._has_started = False

    @contextlib.contextmanager
    def hearing(self, test: Any) -> Iterator[None]:
        self._reports, self._has_started = [], False
        ours: dict[str, Callable[..., object]] = {
            "startTest": lambda test: setattr(self, "_has_started", True),
            "addSuccess": lambda test: self._reports.append(_Report("passed")),
            "addFailure": functools.partial(self._raised, "failed"),
            "addError": functools.partial(self._raised, "failed"),
            "addExpectedFailure": functools.partial(self._raised, "xfailed"),
            "addUnexpectedSuccess": lambda test: self._reports.append(_Report("failed", "Failed: unexpected success")),
            "addSkip": self._skipped,
            "addSubTest": lambda test, part, error: self._raised("failed", part, error) if error else None,
        }
        names = [name for name in ours if hasattr(self._result, name)]
        for name in names:
            setattr(self._result, name, _both(ours[name], getattr(self._result, name)))
        yield
        for name in names:
            delattr(self._result, name)

    def report(self, test: Any) -> None:
        if not self._has_started:  # its class or its module could not be set up, which unittest says only once
            self._set_up_failure = next(iter(self._reports), self._set_up_failure)
            self._reports += filter(None, [self._set_up_failure])
        parts = [report for report in self._reports if report.is_part and report.ending == "skipped"]
        # unittest says nothing of the whole test once one of its parts has skipped.
        endings = [_Report("passed") if report in parts else report for report in self._reports]
        worst = min(endings, key=lambda report: _WORST_FIRST.index(report.ending), default=_Report("missing"))
        holders = test, getattr(test, getattr(test, "_testMethodName", ""), None)
        self._reporter.finish(
            worst.ending,
            expected_to_fail=any(getattr(holder, "__unittest_expecting_failure__", False) for holder in holders),
            has_skip_mark=any(getattr(holder, "__unittest_skip__", False) for holder in holders),
            skipped_parts=len(parts),
            **self._reporter.described(worst.message, worst.trace),
        )

    def _raised(self, ending: str, test: Any, error: Any) -> None:
        kind, value, frames = error
        self._reporter.note_traceback(frames)
        message = next(line for line in traceback.format_exception_only(kind, value) if not line.startswith(" "))
        formatter = unittest.TestResult()  # which leaves unittest's own frames out
        formatter.addError(test, error)
        heading = f"{test._subDescription()}\n" if _is_part(test) else ""
        self._reports.append(_Report(ending, message, heading + formatter.errors[0][1], _is_part(test)))

    def _skipped(self, test: Any, reason: str) -> None:
        self._reporter.note_traceback(sys.exc_info()[2])
        self._reports.append(_Report("skipped", f"Skipped: {reason}", is_part=_is_part(test)))


def _is_part(test: object) -> bool:
    return type(test).__name__ == "_SubTest"


def _both(ours: Callable[..., object], theirs: Callable[..., object]) -> Callable[..., object]:
    def call(*arguments: object, **named: object) -> object:
        ours(*arguments)
        return theirs(*arguments, **named)

    return call
