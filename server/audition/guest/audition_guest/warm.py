"""A pytest plugin that stops after collection, and runs each job in a fork with the candidate's code swapped in."""

from __future__ import annotations

import os
from collections.abc import Generator

import pytest

from . import channel
from .forking import Server
from .messages import Swap, Unfit
from .selection import Selector
from .swap import LiveFunction, UnsafeSwap


class Warm:
    def __init__(self, server: Server, selector: Selector, scratch: str) -> None:
        self._server, self._selector, self._scratch = server, selector, scratch

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        self._server.allow_open_files()  # those that pytest captures output in

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None]:
        events, loaded = channel.text("events"), channel.text("loaded")
        try:
            if session.testsfailed:
                raise UnsafeSwap("collection failed")
            if channel.SOURCE_READ in loaded.split("\n"):
                raise UnsafeSwap("the target's source was read during import")
            if why := self._server.shared_state():
                raise UnsafeSwap(why)
            current = Swap(**channel.read("swap.json"))
            function = LiveFunction(f"{self._scratch}/{current.path}", current.name, current.line)
        except UnsafeSwap as unfit:
            self._server.decline(str(unfit))
        self._server.serve()
        try:
            swap = Swap(**channel.read("swap.json"))
            function.become(swap.source, swap.lines_added)
        except UnsafeSwap:
            channel.emit(Unfit())
            os._exit(0)
        channel.append("events", "\n".join(line for line in events.split("\n") if line.startswith("Uncollected ")))
        self._selector.narrow(session, channel.job())
        yield
