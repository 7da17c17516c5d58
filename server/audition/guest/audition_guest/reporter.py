"""A pytest plugin that tells Audition how each test ended."""

from __future__ import annotations

import re
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from _pytest.skipping import xfailed_key

from . import channel, marks, reads, services, tracing
from .messages import MARKER, Alive, Finished, Imported, Started, Uncollected
from .selection import Selector
from .unpatched import clock, os

_DETAIL_CHARACTERS = 6_000
_DETAIL_BUDGET = 500_000  # for all tests together


class Reporter:
    def __init__(self, selector: Selector, changed: set[str]) -> None:
        self._selector, self._changed = selector, changed
        self._reports: list[pytest.TestReport] = []
        self._through_change = False
        self._detail_left = _DETAIL_BUDGET
        self._hits = 0
        self._root = Path()

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._root = session.config.rootpath
        self._note_import_hits(failed=False)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        file, separator, inside = report.nodeid.partition("::")
        path = self._selector.relative(self._root / file) + separator + inside
        self._note_import_hits(report.failed)
        if report.passed:
            channel.emit(Alive())
        else:
            channel.emit(Uncollected(path, report.skipped, **self._described(report)))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        self._note_import_hits(failed=False)

    def _note_import_hits(self, failed: bool) -> None:
        if channel.hits() > self._hits:
            self._hits = channel.hits()
            channel.emit(Imported(swallowed=not failed))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None]:
        test, schedule = self._selector.id_of(item), self._selector.schedule
        self._reports, self._through_change = [], False
        hits, source_reads, started, process = channel.hits(), reads.source_reads, clock(), os.getpid()
        channel.emit(Started(test, hits, schedule.seconds_left(item) if schedule else None))
        outcome: Any = yield
        if os.getpid() != process:  # a fork that the test never ended must not speak for it
            os._exit(1)
        if outcome.excinfo:  # pytest.exit() or an interrupt: the test has no ending
            return
        tracing.report_if_replaced()
        ending, worst = _ending(self._reports)
        is_xfail = bool(item.stash.get(xfailed_key, None))
        finished = Finished(
            test,
            ending="xfailed" if is_xfail and ending == "passed" else ending,
            expected_to_fail=is_xfail,
            has_skip_mark=_has_skip_mark(item),
            skipped_parts=sum(report.skipped for report in self._reports if _is_part(report)),
            retried=any(report.outcome not in ("passed", "failed", "skipped") for report in self._reports),
            hit=channel.hits() > hits,
            through_change=self._through_change,
            read_source=reads.source_reads > source_reads,
            seconds=clock() - started,
            marks=marks.take_places() if self._selector.job.marks_by_test else (),
            **(self._described(worst) if worst else {}),
        )
        channel.emit(finished)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None]:
        if self._selector.is_probing and call.when == "call":
            services.look_at_connections()
        frame = call.excinfo.tb if call.excinfo else None
        while frame:
            self._through_change |= frame.tb_frame.f_code.co_filename in self._changed
            frame = frame.tb_next
        yield

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def _described(self, report: pytest.TestReport | pytest.CollectReport) -> dict[str, Any]:
        if isinstance(report.longrepr, tuple):
            return {"message": _shortened(report.longrepr[2], 300)}
        trace = report.longreprtext
        marked = MARKER in trace or any(MARKER in text for _, text in report.sections)
        said = re.findall(r"^E +(.+)", trace, re.M) or [trace.partition("???")[2] or trace]
        message = getattr(getattr(report.longrepr, "reprcrash", None), "message", None) or said[-1]
        if "Failed example:" in trace or re.search(r"^\d+ +>>> ", trace, re.M):
            message = _doctest_summary(trace)
        printed = "".join(f"\n--- {title}\n{_shortened(text, 1_000)}" for title, text in report.sections[:6])
        detail = _shortened(trace, _DETAIL_CHARACTERS) + printed if self._detail_left > 0 else ""
        self._detail_left -= len(detail)
        return {"message": _shortened(message.strip().partition("\n")[0], 300), "detail": detail, "marked": marked}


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
    """Of pytest's, or of unittest's."""
    holders = getattr(item, "function", None), getattr(item, "cls", None)
    by_unittest = any(getattr(holder, "__unittest_skip__", False) for holder in holders)
    return by_unittest or any(mark.name in ("skip", "skipif") for mark in item.iter_markers())


def _is_part(report: pytest.TestReport) -> bool:
    return hasattr(report, "context")  # a subtest


def _doctest_summary(trace: str) -> str:
    found = re.search(
        r"^(Expected.*?|Exception raised:.*?|UNEXPECTED EXCEPTION.*?)$(?:\n\n|\n\*{9}|\Z)", trace, re.M | re.S
    )
    lines = [line.strip() for line in (found[1] if found else trace).strip().splitlines()]
    if lines[0].startswith("Exception raised"):
        return lines[-1]
    return lines[0] if lines[0].startswith("UNEXPECTED") else " ".join(lines)


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]} [...] {text[-limit // 2 :]}"
