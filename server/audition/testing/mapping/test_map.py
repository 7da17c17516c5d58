"""What is known of each test, as of one revision, and how a traced run adds to that."""

import copy
from collections.abc import Collection, Iterable, Sequence

import msgspec
from msgspec.structs import replace

from audition.guest.audition_guest.messages import ANYONE, Finished, Traced, Uncollected
from audition.model.checks import Ending
from audition.model.test_id import TestId
from audition.testing.running.report import Report

_REPEATABLE = (Ending.PASSED, Ending.SKIPPED, Ending.XFAILED)


class Function(msgspec.Struct, array_like=True, frozen=True):
    """A function that has run. The rest of the map refers to it by number: its place in `TestMap.functions`."""

    path: str
    name: str
    mentions: str  # names, with a space between each two and at both ends

    @property
    def plain_name(self) -> str:
        return self.name.rpartition(".")[2]


class Entry(msgspec.Struct, array_like=True, frozen=True):
    ending: str = ""  # empty if it must run again: it is new, it failed, or an edit has reached it
    seconds: float = 0
    message: str = ""
    ran: tuple[int, ...] = ()
    names: str = ""  # what else it asks for, such as its fixtures
    is_unseen: bool = False  # part of it ran where no trace follows, as in a child process


class TestMap(msgspec.Struct):
    files: dict[str, str] = {}  # the revision: each path, with its blob
    outside: dict[str, int] = {}  # each file beyond the project that was read, with its stamp
    variables: dict[str, str] = {}  # the environment's, with digests of their values
    functions: list[Function] = []
    on_import: set[int] = set()  # the functions that run while a module loads, so that any test may depend on them
    readers: dict[str, frozenset[int]] = {}  # for each file or folder, the functions that read it
    tests: dict[str, Entry] = {}  # in the project's order
    # The functions that each test ran earlier and no longer does. A later test that took their result from a cache
    # may now run them itself.
    ran_before: dict[str, tuple[int, ...]] = {}
    uncollected: dict[str, Uncollected] = {}
    uses_service: bool = False
    is_unseen: bool = False  # part of the suite's start was not traced, so nothing is certain

    def copy(self) -> "TestMap":
        """Its parts are frozen, so this is enough for the two to change apart."""
        return TestMap(*map(copy.copy, msgspec.structs.astuple(self)))

    @property
    def unmapped(self) -> list[str]:
        return [test for test, entry in self.tests.items() if not entry.ending]

    def recalled(self, test: str) -> Finished:
        entry = self.tests[test]
        return Finished(test, entry.ending, seconds=entry.seconds, message=entry.message)

    def note_collected(self, report: Report, asked: Collection[str], files: Collection[str]) -> None:
        """The report's process was asked for these tests, and for any new one in these files."""
        found = dict.fromkeys(report.collected or ())
        for test in [test for test in asked if test in self.tests and test not in found]:
            self._replace(test, Entry())
            del self.tests[test]
        self.tests = {test: self.tests.get(test) or Entry() for test in _in_order([*self.tests], [*found])}
        kept = {path: event for path, event in self.uncollected.items() if not any(map(TestId.of(path).lies_in, files))}
        self.uncollected = kept | report.uncollected

    def note_traces(self, report: Report) -> None:
        self.uses_service |= report.service_used
        numbers = {(function.path, function.name): number for number, function in enumerate(self.functions)}
        for log in report.traces:
            traces = list(traces_in(log))
            ours = {ANYONE: ANYONE} | {
                own: self._add_function(numbers, *described) for trace in traces for own, *described in trace.new
            }
            for trace in traces:
                ran = tuple(sorted({ours[number] for number in trace.ran if number in ours}))
                self.on_import.update(ours[number] for number in trace.on_import if number in ours)
                for reader, path in trace.reads:
                    self.readers[path] = self.readers.get(path, frozenset()) | {ours.get(reader, ANYONE)}
                if not trace.test:
                    self.on_import.update(ran)
                    self.is_unseen |= trace.is_unseen
                elif trace.test in self.tests and trace.test in report.finished:
                    self._note_test(report.finished[trace.test], trace, ran)

    def _note_test(self, end: Finished, trace: Traced, ran: tuple[int, ...]) -> None:
        if end.hit or end.marked:  # a control cut it short, so what was known of it is still the best
            known = self.tests[end.test]
            self.tests[end.test] = replace(known, ran=tuple(sorted({*known.ran, *ran})), names=f" {trace.names} ")
            return
        ending = end.ending if end.ending in _REPEATABLE else ""
        message = end.message if end.ending == Ending.SKIPPED else ""
        self._replace(end.test, Entry(ending, round(end.seconds, 4), message, ran, f" {trace.names} ", trace.is_unseen))

    def _replace(self, test: str, entry: Entry) -> None:
        known = self.tests[test]
        if not set(known.ran) <= set(entry.ran):
            self.ran_before[test] = tuple({*self.ran_before.get(test, ()), *known.ran})
        if not known.ending or entry != replace(known, seconds=entry.seconds):  # a time alone is not worth saving
            self.tests[test] = entry

    def _add_function(self, numbers: dict[tuple[str, str], int], path: str, name: str, mentions: str) -> int:
        number = numbers.setdefault((path, name), len(self.functions))
        if number == len(self.functions):
            self.functions.append(Function(path, name, f" {mentions} "))
        elif new := set(mentions.split()).difference((known := self.functions[number].mentions).split()):
            self.functions[number] = Function(path, name, f"{known}{' '.join(new)} ")
        return number


def traces_in(log: bytes) -> Iterable[Traced]:
    """A kill may have cut the last line short."""
    decode = msgspec.json.Decoder(Traced).decode
    return (decode(line.partition(b" ")[2]) for line in log.split(b"\n")[:-1])


def _in_order(known: Sequence[str], found: Sequence[str]) -> list[str]:
    """A new test goes after the last known one of its file."""
    is_known = set(known)
    if not (new := [test for test in found if test not in is_known]) or is_known <= set(found):
        return list(known if not new else found)
    ends = {TestId.of(test).file: place for place, test in enumerate(known)}
    places = {test: place for place, test in enumerate(known)}
    return sorted((*known, *new), key=lambda test: places.get(test, ends.get(TestId.of(test).file, len(known))))
