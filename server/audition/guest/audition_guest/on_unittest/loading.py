"""Follow unittest's loader, which turns a module that it cannot import into a test that fails or skips."""

from __future__ import annotations

import os
import sys
import unittest
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .. import channel
from ..messages import Alive, Uncollected
from ..reporting import Reporter
from ..selection import Selection


class Imports:
    def __init__(self, selection: Selection, reporter: Reporter) -> None:
        self._selection, self._reporter = selection, reporter
        self._depth = 0
        self._usual = unittest.TestLoader._get_module_from_name  # type: ignore[attr-defined]
        self._install(lambda loader, name: self._import(loader, name))

    @property
    def is_importing(self) -> bool:
        return self._depth > 0

    def finish(self, suite: unittest.TestSuite) -> None:
        """Report the modules that failed or skipped."""
        self._install(self._usual)
        has_failed = False
        for test in (test for test, _ in tests_in(suite) if stands_for_a_module(test)):
            result = unittest.TestResult()
            test.run(result)
            trace = str(getattr(test, "_exception", "")).strip()  # the loader puts the traceback in its message
            message = result.skipped[0][1] if result.skipped else _error_line(trace)
            path = self._path_of(test._testMethodName, trace)
            channel.emit(Uncollected(path, bool(result.skipped), **self._reporter.described(message, trace)))
            has_failed |= not result.skipped
        self._reporter.note_import_hits(has_failed)

    def _install(self, method: Any) -> None:
        unittest.TestLoader._get_module_from_name = method  # type: ignore[attr-defined]

    def _import(self, loader: unittest.TestLoader, name: str) -> ModuleType:
        self._reporter.note_import_hits(failed=False)
        self._depth, failed = self._depth + 1, True
        try:
            module: ModuleType = self._usual(loader, name)
            failed = False
            return module
        finally:
            self._depth -= 1
            self._reporter.note_import_hits(failed)
            channel.emit(Alive())

    def _path_of(self, module: str, trace: str) -> str:
        """The module's file, or a package's folder. If the command named it, the loader keeps only the last part."""
        for root in map(os.path.abspath, sys.path):
            stem = os.path.join(root, *module.split("."))
            for path in (f"{stem}.py", stem):
                if path.startswith(f"{self._selection.scratch}/") and os.path.exists(path):
                    return self._selection.relative(path)
        files = (line.split('"')[1] for line in trace.split("\n") if line.startswith('  File "'))
        named = (file.removesuffix("/__init__.py") for file in files)
        return self._selection.relative(
            next((f for f in named if f.removesuffix(".py").endswith(f"/{module}")), module)
        )


def tests_in(
    suite: unittest.TestSuite, around: tuple[unittest.TestSuite, ...] = ()
) -> Iterator[tuple[Any, tuple[unittest.TestSuite, ...]]]:
    """Each test, with the suites around it that run their tests in a way of their own, outermost first."""
    for member in suite:
        if isinstance(member, unittest.TestSuite):
            is_special = type(member).run is not unittest.TestSuite.run
            yield from tests_in(member, (*around, member) if is_special else around)
        else:
            yield member, around


def stands_for_a_module(test: object) -> bool:
    return type(test).__module__ == "unittest.loader"


def _error_line(trace: str) -> str:
    """The first line of the last exception, which follows the traceback's last indented line."""
    lines = trace.rpartition("Traceback (most recent call last):\n")[2].split("\n")
    return next((line for line in lines if not line.startswith(" ")), trace)
