"""Run a job with the project's pytest, through plugins."""

from __future__ import annotations

import sys
from collections.abc import Generator
from pathlib import Path

import pytest

from .. import channel, warm
from ..forking import Server
from ..reporting import Reporter
from ..selection import Selection
from .options import Options
from .reporter import PytestReporter
from .session import PytestSession


def run(selection: Selection, reporter: Reporter, server: Server | None) -> int:
    """With a `server`, this returns in each fork. The result is the exit code."""
    session, plugins = plugins_for(selection, reporter)
    arguments = list(selection.job.arguments)
    if selection.job.may_be_parallel:  # xdist gives its workers these arguments, but not these plugins
        arguments += ["-p", f"{__package__}.xdist_worker"]
    if server:
        plugins.append(_Warm(server, selection, session))
    sys.argv[:] = [str(Path(pytest.__file__).with_name("__main__.py")), *arguments]
    return int(pytest.main(arguments, plugins=plugins))


def plugins_for(selection: Selection, reporter: Reporter) -> tuple[PytestSession, list[object]]:
    session = PytestSession(selection)
    return session, [Options(selection), session, PytestReporter(selection, session, reporter)]


class _Warm:
    def __init__(self, server: Server, selection: Selection, session: PytestSession) -> None:
        self._server, self._selection, self._session = server, selection, session

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        self._server.allow_open_files()  # those that pytest captures output in

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None]:
        for item in session.items:
            item.location  # noqa: B018  # pytest keeps it, which saves each fork from working it out
        warm.serve(self._server, self._selection.scratch, collection_failed=bool(session.testsfailed))
        self._selection.take(channel.job())
        self._session.narrow()
        if self._selection.job.probe:
            session.config.option.tbstyle = "native"  # as a cold control run has it
        yield
