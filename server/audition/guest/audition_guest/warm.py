"""A pytest plugin that stops after collection, and runs each job in a fork with the candidate's code swapped in."""

from __future__ import annotations

import os
from collections.abc import Generator

import pytest

from . import channel, reads
from .forking import Server
from .selection import Selector
from .swap import Swap, Unfit


class Warm:
    def __init__(self, server: Server, selector: Selector, target: str) -> None:
        self._server, self._selector, self._target = server, selector, target

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        self._server.allow_open_files()  # those that pytest captures output in

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None]:
        events, loaded = channel.text("events"), channel.text("loaded")
        try:
            if session.testsfailed:
                raise Unfit("collection failed")
            if reads.SOURCE_READ in loaded.split("\n"):
                raise Unfit("the target's source was read during import")
            if why := self._server.shared_state():
                raise Unfit(why)
            swap = Swap(self._target, *channel.read("job.json")["definition"])
        except Unfit as unfit:
            self._server.decline(str(unfit))
        self._server.serve()
        try:
            swap.to(**channel.read("swap.json"))
        except Unfit:
            channel.emit("unfit")
            os._exit(0)
        channel.append("events", "\n".join(line for line in events.split("\n") if '"uncollected"' in line))
        self._selector.narrow(session, channel.read("job.json"))
        yield
