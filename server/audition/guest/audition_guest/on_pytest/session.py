"""A pytest plugin that names the collected tests, keeps those that the job asks for, and runs them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from .. import own_tests
from ..selection import Selection


class PytestSession:
    def __init__(self, selection: Selection, is_warm: bool) -> None:
        """A warm process keeps every test that it collects, until a fork has its job."""
        self._selection, self._is_warm = selection, is_warm
        self._ids: dict[str, str] = {}  # by node id

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._session = session
        self._names = [self._name(item) for item in session.items]
        if not self._is_warm:
            self.narrow()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if not self._selection.run_specially(self):
            return None
        if self._selection.schedule and session.shouldfail:  # as pytest's own loop ends
            raise session.Failed(session.shouldfail)
        if self._selection.schedule and session.shouldstop:
            raise session.Interrupted(session.shouldstop)
        return True

    def narrow(self) -> None:
        own = self._own_tests()
        items = [*self.items, *own]  # ours last, so that they disturb no other test
        ids = self._selection.ids([*self._names, *(test.name for test in own)])
        self._ids = {item.nodeid: test for item, test in zip(items, ids)}
        self.items[:] = self._selection.chosen(items, self.id_of)

    @property
    def items(self) -> list[pytest.Item]:
        return self._session.items

    @property
    def is_stopped(self) -> bool:
        return bool(self._session.shouldfail or self._session.shouldstop)

    def id_of(self, item: pytest.Item) -> str:
        return self._ids.get(item.nodeid, item.nodeid)

    def function_of(self, item: pytest.Item) -> Callable[..., object] | None:
        return getattr(item, "function", None)

    def parameters_of(self, item: Any) -> dict[str, object]:
        given = getattr(getattr(item, "callspec", None), "params", {})
        return {name: value for name, value in given.items() if _is_given_directly(item, name)}

    def run(self, item: pytest.Item, following: pytest.Item | None) -> None:
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)

    def run_unreported(self, item: Any) -> bool:
        # Nobody reads the report. Any other style parses source files, which is slow, and can crash in Python 3.11.
        item.config.option.tbstyle = "native"
        self._session._setupstate.teardown_exact(item)  # of the last one's module and class, if they are others
        failures = self._session.testsfailed  # a subtest's is logged in any case
        reports = runtestprotocol(item, log=False, nextitem=item.parent)  # which keeps all but the test's own fixtures
        item._report_sections.clear()
        return self._session.testsfailed == failures and not any(report.failed for report in reports)

    def tear_down(self) -> None:
        self._session._setupstate.teardown_exact(None)

    def _name(self, item: pytest.Item) -> str:
        nodeid = item.nodeid
        if item.get_closest_marker("xdist_group") and nodeid.rfind("@") > max(nodeid.rfind("]"), nodeid.rfind("::")):
            nodeid = nodeid.rpartition("@")[0]  # under `--dist loadgroup`, xdist may add the group's name
        return self._selection.tidied("::".join((self._selection.relative(item.path), *nodeid.split("::", 1)[1:])))

    def _own_tests(self) -> list[_OwnTest]:
        doctests = [(item.path, item.name) for item in self.items if hasattr(item, "dtest")]
        try:
            options = self._session.config.getini("doctest_optionflags")
        except ValueError:  # the doctest plugin is turned off
            options = []
        checks = own_tests.checks(self._selection.scratch, self._selection.job, doctests, options)
        make = functools.partial(_OwnTest.from_parent, self._session)
        return [make(name=name, nodeid=name, check=check) for name, check in checks.items()]


class _OwnTest(pytest.Item):
    def __init__(self, *, check: own_tests.Check, **rest: Any) -> None:
        super().__init__(**rest)
        self._check = check

    def runtest(self) -> None:
        if complaint := self._check():
            pytest.fail(complaint, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _is_given_directly(item: Any, name: str) -> bool:
    """An indirect parameter goes to a fixture, and the test gets whatever that makes of it."""
    fixtures = item._fixtureinfo.name2fixturedefs.get(name, ())
    return all(fixture.func.__name__ == "get_direct_param_fixture_func" for fixture in fixtures[-1:])
