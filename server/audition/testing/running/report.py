"""What one pytest process said about itself. Exit codes and terminal output prove nothing; these events do."""

import contextlib
from dataclasses import dataclass, field
from typing import Self

import msgspec

from audition.model.checks import Ending
from audition.platform.launch import Exit


class _Event(msgspec.Struct, frozen=True, tag_field="event", tag=str.lower):
    pass


class Collected(_Event, frozen=True):
    tests: list[str]


class Uncollected(_Event, frozen=True):
    """A file or folder that failed, or was skipped, while being imported. The empty path is the whole suite."""

    path: str
    skipped: bool = False
    message: str = ""
    detail: str = ""
    marked: bool = False


class Imported(_Event, frozen=True):
    """The control's body ran outside any test."""

    swallowed: bool


class Unfit(_Event, frozen=True):
    """A warm process could not take this candidate's code."""


class Started(_Event, frozen=True):
    test: str
    hits: int


class Finished(_Event, frozen=True):
    test: str
    ending: Ending
    expected_to_fail: bool = False  # it has an xfail mark
    has_skip_mark: bool = False
    skipped_parts: int = 0
    retried: bool = False  # a plugin ran it again after it failed
    hit: bool = False  # the control's body ran during it
    marked: bool = False  # it ended with the control's error
    through_target: bool = False  # its exception passed through the target's file
    seconds: float = 0
    message: str = ""
    detail: str = ""


class Ended(_Event, frozen=True):
    status: int


_decoder = msgspec.json.Decoder(Collected | Uncollected | Imported | Unfit | Started | Finished | Ended)


@dataclass
class Report:
    exit: Exit
    seconds: float
    hits: int = 0
    marks: bytes = b""
    loaded: frozenset[str] = frozenset()  # the project's files that were read
    outside: frozenset[str] = frozenset()  # and all the others, by absolute path
    source_read: bool = False  # something looked at the text of the target's file
    unfit: bool = False
    answer: bytes = b""
    intact: bool = True  # the target's file still held the text that was to be checked
    collected: list[str] | None = None  # None if pytest never got that far
    uncollected: dict[str, Uncollected] = field(default_factory=dict)
    imported: list[Imported] = field(default_factory=list)
    finished: dict[str, Finished] = field(default_factory=dict)
    running: str | None = None  # the test that started and never finished
    hits_before: int = 0  # as that test started
    status: int | None = None  # pytest's own, if it reached its end

    def read(self, events: bytes) -> Self:
        for line in events.split(b"\n"):
            # Besides heartbeats, this passes over a line that a kill cut short.
            with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                self._note(_decoder.decode(line))
        return self

    def _note(self, event: _Event) -> None:
        match event:
            case Collected():
                self.collected = event.tests
            case Uncollected():
                self.uncollected[event.path] = event
            case Imported():
                self.imported.append(event)
            case Started():
                self.running, self.hits_before = event.test, event.hits
            case Unfit():
                self.unfit = True
            case Finished():
                self.running = None
                earlier = self.finished.get(event.test)
                if earlier is None or earlier.ending is Ending.PASSED:
                    self.finished[event.test] = event
            case Ended():
                self.status = event.status

    def ended(self, test: str) -> Ending:
        return self.finished[test].ending if test in self.finished else Ending.MISSING

    def absorb(self, other: "Report") -> None:
        """Add what another process found in the same job."""
        self.finished |= other.finished
        self.hits += other.hits
        self.outside |= other.outside

    @property
    def test_seconds(self) -> float:
        return sum(end.seconds for end in self.finished.values())

    @property
    def errors(self) -> dict[str, Uncollected]:
        return {path: event for path, event in self.uncollected.items() if not event.skipped}

    @property
    def last_words(self) -> str:
        """The line of output most likely to say why pytest stopped early."""
        lines = [line for line in self.exit.output.splitlines() if line.strip()]
        errors = [line for line in lines if line.startswith(("E ", "ERROR", "INTERNALERROR")) or ": error: " in line]
        return (errors or lines or ["no output"])[-1].removeprefix("E ").strip()[:300]
