"""The tests of a unittest suite, to be run one at a time with the set-up of their classes and modules."""

from __future__ import annotations

import copy
import os
import sys
import unittest
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import own_tests
from ..reporting import Reporter, words_in_doctest
from ..selection import Selection
from .listener import Listener
from .loading import stands_for_a_module, tests_in


class UnittestSession:
    def __init__(self, selection: Selection, reporter: Reporter, suite: unittest.TestSuite, result: Any) -> None:
        """`result` is the project's runner's, which draws its exit code from it."""
        self._selection, self._reporter, self._result = selection, reporter, result
        self._listener, self._unreported = Listener(reporter, result), unittest.TestResult()
        found = [(test, around) for test, around in tests_in(suite) if not stands_for_a_module(test)]
        # By `id`, since two tests with one class and one method's name are equal.
        self._around = {id(test): around for test, around in found}
        self.items: list[Any] = [test for test, _ in found]
        self._names = [selection.tidied(name) for name in _numbered([self._name(test) for test in self.items])]
        result.failfast = False

    def narrow(self) -> None:
        own = self._own_tests()
        items = [*self.items, *own]  # ours last, so that they disturb no other test
        ids = self._selection.ids([*self._names, *(test.name for test in own)])
        self._ids = dict(zip(map(id, items), ids))
        self.items = self._selection.chosen(items, self.id_of)

    @property
    def is_stopped(self) -> bool:
        return bool(self._result.shouldStop) or self._reporter.has_seen_enough

    def id_of(self, item: Any) -> str:
        return self._ids[id(item)]

    def function_of(self, item: Any) -> Callable[..., object] | None:
        is_method = not (hasattr(item, "_dt_test") or isinstance(item, unittest.FunctionTestCase))
        return getattr(type(item), getattr(item, "_testMethodName", ""), None) if is_method else None

    def parameters_of(self, item: Any) -> dict[str, object]:
        return {}

    def run(self, item: Any, following: Any | None) -> None:
        self._reporter.start(self.id_of(item), words_in_doctest(getattr(item, "_dt_test", None)))
        with self._listener.hearing(item):
            _run_within_a_run(self._suite_for(item, item), self._result)
            self._reporter.note_connections()
            _tear_down_for(following, self._result)
        self._reporter.end_if_forked()
        self._listener.report(item)

    def run_unreported(self, item: Any) -> bool:
        # A copy, since a test keeps what its set-up gave it, and an asynchronous one can run only once.
        _run_within_a_run(self._suite_for(item, copy.copy(item)), self._unreported)
        has_failed = bool(self._unreported.errors or self._unreported.failures)
        self._unreported.errors.clear()
        self._unreported.failures.clear()
        return not has_failed

    def tear_down(self) -> None:
        _tear_down_for(None, self._unreported)

    def _suite_for(self, item: Any, test: Any) -> Any:
        suite: Any = unittest.TestSuite([test])
        for special in reversed(self._around.get(id(item), ())):
            inner, suite = suite, copy.copy(special)
            suite._tests = [inner]
        return suite

    def _name(self, test: Any) -> str:
        """As pytest would name it, by the file that defines it."""
        if doctest := getattr(test, "_dt_test", None):
            return f"{self._file(doctest.filename, doctest.name)}::{doctest.name}"
        if isinstance(test, unittest.FunctionTestCase):
            module, name = test._testFunc.__module__, test.id()  # type: ignore[attr-defined]
        else:
            module, name = type(test).__module__, f"{type(test).__name__}::{getattr(test, '_testMethodName', test)}"
        return f"{self._file(getattr(sys.modules.get(module), '__file__', None), module)}::{name}"

    def _file(self, path: str | None, module: str) -> str:
        """The module's name stands for a file outside the project, whose path would differ between machines."""
        relative = self._selection.relative(os.path.abspath(path)) if path else "/"
        return module if relative.startswith("/") else relative

    def _own_tests(self) -> list[_OwnTest]:
        doctests = (test._dt_test for test in self.items if hasattr(test, "_dt_test"))
        collected = [(Path(os.path.abspath(doctest.filename or "")), doctest.name) for doctest in doctests]
        checks = own_tests.checks(self._selection.scratch, self._selection.job, collected, options=())
        return [_OwnTest(name, check) for name, check in checks.items()]


class _OwnTest(unittest.FunctionTestCase):
    def __init__(self, name: str, check: own_tests.Check) -> None:
        super().__init__(self._assert_no_complaint)
        self.name, self._check = name, check

    def _assert_no_complaint(self) -> None:
        if complaint := self._check():
            self.fail(complaint)


def _numbered(names: list[str]) -> list[str]:
    """A suite can hold a method twice, as when each of its instances has other data."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name}[{seen[name]}]")
    return numbered


def _run_within_a_run(suite: unittest.TestSuite, result: Any) -> None:
    result._testRunEntered = True  # or the suite would tear its class and its module down at once
    suite.run(result)


def _tear_down_for(following: Any | None, result: Any) -> None:
    """A suite does this as its next test starts, which would then get the blame for whatever goes wrong."""
    suite: Any = unittest.TestSuite()
    ended = result._previousTestClass
    if ended is None or ended is type(following):
        return
    suite._tearDownPreviousClass(following, result)
    if following is not None and type(following).__module__ == ended.__module__:
        result._previousTestClass = type("NoClass", (), {"__module__": ended.__module__})  # the module stays set up
    else:
        suite._handleModuleTearDown(result)
        result._previousTestClass = None
