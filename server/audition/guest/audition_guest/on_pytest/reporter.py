"""A pytest plugin that reads from pytest's reports how each test ended."""

from __future__ import annotations

import re
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from _pytest.skipping import xfailed_key

from .. import channel
from ..messages import Alive, Uncollected
from ..reporting import Reporter, words_in_doctest
from ..selection import Selection
from .session import PytestSession


class PytestReporter:
    def __init__(self, selection: Selection, session: PytestSession, reporter: Reporter) -> None:
        self._selection, self._session, self._reporter = selection, session, reporter
        self._reports: list[pytest.TestReport] = []
        self._root = Path()

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._root = session.config.rootpath
        self._reporter.note_import_hits(failed=False)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        file, separator, inside = report.nodeid.partition("::")
        path = self._selection.relative(self._root / file) + separator + inside
        self._reporter.note_import_hits(report.failed)
        channel.emit(Alive() if report.passed else Uncollected(path, report.skipped, **self._described(report)))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        self._reporter.note_import_hits(failed=False)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None]:
        self._reports = []
        names = (*getattr(item, "fixturenames", ()), *words_in_doctest(getattr(item, "dtest", None)))
        self._reporter.start(self._session.id_of(item), names)
        outcome: Any = yield
        self._reporter.end_if_forked()
        if outcome.excinfo:  # pytest.exit() or an interrupt: the test has no ending
            return
        ending, worst = _ending(self._reports)
        is_xfail = bool(item.stash.get(xfailed_key, None))
        self._reporter.finish(
            "xfailed" if is_xfail and ending == "passed" else ending,
            expected_to_fail=is_xfail,
            has_skip_mark=_has_skip_mark(item),
            skipped_parts=sum(report.skipped for report in self._reports if _is_part(report)),
            retried=any(report.outcome not in ("passed", "failed", "skipped") for report in self._reports),
            **(self._described(worst) if worst else {}),
        )
        if self._reporter.has_seen_enough:
            item.session.shouldfail = "the verdict is known"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None]:
        if call.when == "call":
            self._reporter.note_connections()
        self._reporter.note_traceback(call.excinfo.tb if call.excinfo else None)
        yield

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def _described(self, report: pytest.TestReport | pytest.CollectReport) -> dict[str, Any]:
        if isinstance(report.longrepr, tuple):
            return self._reporter.described(report.longrepr[2])
        trace = report.longreprtext
        said = re.findall(r"^E +(.+)", trace, re.M) or [trace.partition("???")[2] or trace]
        message = getattr(getattr(report.longrepr, "reprcrash", None), "message", None) or said[-1]
        return self._reporter.described(message, trace, report.sections)


def _ending(reports: list[pytest.TestReport]) -> tuple[str, pytest.TestReport | None]:
    """The worst report wins, and a pass needs one from the test's own body."""
    for report in reports:
        if not (report.passed or report.skipped):
            return "failed", report
    for report in reports:
        if hasattr(report, "wasxfail"):
            return "xfailed", report if report.skipped else None
        if report.skipped and not _is_part(report):
            return "skipped", report
    ran = any(report.when == "call" and not _is_part(report) for report in reports)
    return "passed" if ran else "missing", None


def _has_skip_mark(item: pytest.Item) -> bool:
    """Whether the test has pytest's skip mark, or unittest's."""
    holders = getattr(item, "function", None), getattr(item, "cls", None)
    by_unittest = any(getattr(holder, "__unittest_skip__", False) for holder in holders)
    return by_unittest or any(mark.name in ("skip", "skipif") for mark in item.iter_markers())


def _is_part(report: pytest.TestReport) -> bool:
    return hasattr(report, "context")  # a subtest
