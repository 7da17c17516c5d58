"""What one test process said about itself. Exit codes and terminal output prove nothing; these events do."""

import contextlib
import typing
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import msgspec

from audition.guest.audition_guest.messages import (
    Collected,
    Ended,
    Event,
    Finished,
    Imported,
    OutOfTime,
    Started,
    Uncollected,
    Unfit,
)
from audition.model.checks import Ending
from audition.model.test_id import TestId
from audition.platform.launch import Exit
from audition.testing.running.errors import last_words, placed_error

BROKEN = (Ending.FAILED, Ending.INTERRUPTED)

_DECODERS = {kind.__name__.encode(): msgspec.json.Decoder(kind) for kind in typing.get_args(Event)}


def events_in(log: bytes) -> Iterator[Event]:
    for line in log.split(b"\n"):
        name, _, fields = line.partition(b" ")
        with contextlib.suppress(KeyError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):  # cut by a kill
            yield _DECODERS[name].decode(fields)


@dataclass
class Report:
    exit: Exit
    seconds: float
    hits: int = 0
    marks: bytes = b""
    loaded: frozenset[str] = frozenset()  # the project's files that were read
    outside: frozenset[str] = frozenset()  # and all the others, by absolute path
    ran: dict[str, set[int]] | None = None  # by file, the first line of each function that ran; None if not traced
    traces: list[bytes] = field(default_factory=list)  # each process's log of what its tests used, for the map
    recalled: frozenset[str] = frozenset()  # the finished tests that did not run, and are known from the map
    source_read: bool = False  # something looked at the text of a changed file
    is_altered: bool = False  # by the watching of calls, in a way that a test can notice
    by_chance: bool = False  # the calls that it recorded cannot be held against another run's
    child_started: bool = False
    service_used: bool = False
    unfit: bool = False
    answer: bytes = b""
    intact: bool = True  # the changed files still held the text that was to be checked
    collected: tuple[str, ...] | None = None  # None if the runner never got that far
    uncollected: dict[str, Uncollected] = field(default_factory=dict)
    imported: list[Imported] = field(default_factory=list)
    finished: dict[str, Finished] = field(default_factory=dict)
    running: Started | None = None  # the test that started and never finished
    out_of_time: bool = False  # an accept's time for other tests ended before they did
    cut_short: Started | None = None  # the test that was running when an accept's time for other tests ended
    status: int | None = None  # the runner's own, if it reached its end
    _unfinished: dict[str, Started] = field(default_factory=dict)  # several, where the runner has parallel workers

    @classmethod
    def of_nothing(cls) -> Self:
        """For a run that turned out to be needless, or impossible."""
        return cls(Exit(0, ""), 0)

    def read(self, log: bytes) -> Self:
        for event in events_in(log):
            self._note(event)
        return self

    def _note(self, event: Event) -> None:
        match event:
            case Collected():
                self.collected = event.tests
            case Uncollected():
                message = None if event.skipped else placed_error(event.detail)
                self.uncollected[event.path] = replace(event, message=message or event.message)
            case Imported():
                self.imported.append(event)
            case Started():
                self.running = self._unfinished[event.test] = event
            case Unfit():
                self.unfit = True
            case Finished():
                self._unfinished.pop(event.test, None)
                self.running = next(iter(self._unfinished.values()), None)
                if self.ended(event.test) in (Ending.MISSING, Ending.PASSED):  # of two runs of a test, the worse stands
                    self.finished[event.test] = event
            case OutOfTime():
                self.out_of_time = True
            case Ended():
                self.status = event.status

    def ended(self, test: str) -> Ending:
        return Ending(self.finished[test].ending) if test in self.finished else Ending.MISSING

    def import_error(self, test: str) -> Uncollected | None:
        """The error that kept this test, file or folder from being collected, if there was one."""
        return next((error for path, error in self.errors.items() if TestId.of(test).lies_in(path)), None)

    def skip_of_file(self, test: str) -> Uncollected | None:
        """The skip, such as an `importorskip`, that kept this test's whole file or folder from being collected."""
        skips = (event for path, event in self.uncollected.items() if event.skipped and TestId.of(test).lies_in(path))
        return None if test in self.finished else next(skips, None)

    def absorb(self, other: "Report") -> None:
        """Add what another process found in the same job."""
        self.finished |= other.finished
        self.hits += other.hits
        self.traces += other.traces
        self.loaded |= other.loaded
        self.outside |= other.outside
        self.source_read |= other.source_read
        self.service_used |= other.service_used
        self.out_of_time |= other.out_of_time
        self.intact &= other.intact

    @property
    def passed(self) -> list[str]:
        return [test for test, end in self.finished.items() if end.ending == Ending.PASSED]

    @property
    def skipped(self) -> list[str]:
        return [test for test, end in self.finished.items() if end.ending == Ending.SKIPPED]

    @property
    def broken(self) -> list[str]:
        """The tests that failed, hung or ended their process."""
        return [test for test, end in self.finished.items() if end.ending in BROKEN]

    @property
    def errors(self) -> dict[str, Uncollected]:
        return {path: event for path, event in self.uncollected.items() if not event.skipped}

    @property
    def last_words(self) -> str:
        """What in the output is most likely to say why the runner stopped early."""
        return last_words(self.exit.output)
