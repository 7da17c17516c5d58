"""Run a job with the project's pytest, through plugins."""

from __future__ import annotations

import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from ..reporting import Reporter
from ..selection import Selection
from ..warm import Waiting
from .options import Options
from .reporter import PytestReporter
from .session import PytestSession


def run(selection: Selection, reporter: Reporter, waiting: Waiting | None) -> int:
    """With `waiting`, this returns in each fork. The result is the exit code."""
    session, plugins = plugins_for(selection, reporter, is_warm=bool(waiting))
    arguments = list(selection.job.arguments)
    if selection.job.may_be_parallel:  # xdist gives its workers these arguments, but not these plugins
        arguments += ["-p", f"{__package__}.xdist_worker"]
    if waiting:
        plugins.append(_Warm(waiting, selection, session))
    sys.argv[:] = [str(Path(pytest.__file__).with_name("__main__.py")), *arguments]
    return int(pytest.main(arguments, plugins=plugins))


def plugins_for(selection: Selection, reporter: Reporter, is_warm: bool) -> tuple[PytestSession, list[object]]:
    session = PytestSession(selection, is_warm)
    return session, [Options(selection, is_warm), session, PytestReporter(selection, session, reporter)]


class _Warm:
    def __init__(self, waiting: Waiting, selection: Selection, session: PytestSession) -> None:
        self._waiting, self._selection, self._session = waiting, selection, session

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        self._waiting.server.allow_open_files()  # those that pytest captures output in

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None]:
        for item in session.items:
            item.location  # noqa: B018  # pytest keeps it, which saves each fork from working it out
        for name in ("lfplugin", "nfplugin"):  # each fork would write every test's id into a cache that nobody reads
            if plugin := session.config.pluginmanager.get_plugin(name):
                session.config.pluginmanager.unregister(plugin)
        self._waiting.for_a_job()
        self._session.narrow()
        # Make the session as it would be if it had been started for this job.
        session.testscollected = len(session.items)
        session.testsfailed = self._waiting.collection_errors
        session.config.option.tbstyle = "native" if "--tb=native" in self._selection.job.arguments else "short"
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_report_teststatus(self) -> Generator[None]:
        """Print no dot for a pass. Each would wake Audition to read it."""
        outcome: Any = yield
        if outcome.get_result()[:2] == ("passed", "."):
            outcome.force_result(("passed", "", ""))
