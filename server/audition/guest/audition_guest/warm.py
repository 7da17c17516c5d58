"""Stop after collection, and run each job in a fork that has the job's version swapped in."""

from __future__ import annotations

import importlib
import os
import sys

from . import channel, django_databases, marks, reads
from .forking import Server
from .messages import Collection, Swap, Uncollected, Unfit
from .reporting import Reporter
from .selection import Selection
from .swap import LiveCode, UnsafeSwap

_RECORDING = f"{__package__}.behaviour.recording"


class Waiting:
    def __init__(self, server: Server, selection: Selection, reporter: Reporter) -> None:
        self.server, self._selection, self._reporter = server, selection, reporter

    @property
    def collection_errors(self) -> int:
        """Those among the files that the job collects."""
        return sum(not found.skipped for found in map(_uncollected, channel.text("events").split("\n")) if found)

    def for_a_job(self) -> None:
        """Call this once the tests are collected. It returns in each fork, or else here if Audition says so."""
        why_unforkable = self.server.shared_state()
        if channel.hits() or _RECORDING in sys.modules:
            why_unforkable = "a control or a watched function ran during import"
        events, loaded, marked = channel.text("events"), channel.text("loaded"), marks.seen()
        code = LiveCode(str(self._selection.scratch), self._reporter.code_that_ran())
        collection = Collection(why_unforkable, code.swappable(), django_databases.is_default_optional)
        channel.emit(collection, "collection")
        if not why_unforkable:
            _import_what_forks_need()
        self.server.serve()
        if self.server.is_fork:
            self._take_job(code)
            self._repeat(events, loaded, marked)
        if not self._selection.job.maps:
            self._reporter.stop_mapping()

    def _take_job(self, code: LiveCode) -> None:
        channel.take_place()
        marks.open_log()
        reads.forget_notes()
        self._selection.take(channel.job())
        self._reporter.resume_mapping()
        try:
            for swap in channel.read("swaps.json"):
                code.swap(Swap(**swap), self._reporter.traced)
        except UnsafeSwap:
            channel.emit(Unfit())
            os._exit(0)

    def _repeat(self, events: str, loaded: str, marked: bytes) -> None:
        """Report again what happened during collection, since each job starts with empty logs."""
        for line in events.split("\n"):
            if (found := _uncollected(line)) and self._is_wanted(found):
                channel.append("events", line)
        if channel.SERVICE_USED in loaded.split("\n"):
            channel.append("loaded", channel.SERVICE_USED)
        if not reads.read_as_text.isdisjoint(channel.changed):
            channel.append("loaded", channel.SOURCE_READ)
        marks.restore(marked)

    def _is_wanted(self, uncollected: Uncollected) -> bool:
        """This process may have collected more files than one started for the job would have."""
        return channel.place()["runner"] != "on_pytest" or self._selection.collects(uncollected.path)


def _uncollected(event: str) -> Uncollected | None:
    name, _, fields = event.partition(" ")
    return Uncollected(**channel.decode(fields)) if name == "Uncollected" else None


def _import_what_forks_need() -> None:
    for name in (_RECORDING, f"{__package__}.behaviour.worker", f"{__package__}.mutants", "doctest"):
        importlib.import_module(name)
