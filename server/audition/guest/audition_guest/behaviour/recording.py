"""Watch the calls that the tests make. Audition has moved each compared function's body into an inner function, which
it hands to `call`, `awaited` or `iterated`.
"""

from __future__ import annotations

import atexit
import contextlib
import contextvars
import functools
import random
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from json import JSONEncoder
from typing import Any

from .. import channel
from ..session import Session
from ..unpatched import clock
from . import chance, code_as_data, effects
from .atoms import ATOMS
from .limits import Stopped, stopped_after
from .messages import LEFT_OUT, RESULT, Call, Outcome, Watch, WrittenCall
from .views import Allowance, Viewer
from .writing import SourceWriter

_MAX_CHARACTERS = 100_000_000  # of all that one process reports
_LEAST_CHARACTERS = 1_000  # every call counts as this long, which keeps the calls to about half a minute's worth
# A test may make thousands of calls on one huge object. After this many parts, only its small parts are seen.
_STATE_PARTS = 1_000_000
_RESULT_PARTS = 200_000  # of one result, that are reported one by one
_CHECKSUM_PARTS = 2_000_000  # of all that one process sees beyond that, which takes some seconds
_WRITING_SECONDS = 1.0
_WRITTEN_PER_TEST = 40
_LAZY = ("builtins", "itertools")  # the modules of iterators for which a generator can stand in
_encode = JSONEncoder(check_circular=False).encode
_is_inside = contextvars.ContextVar("is_inside", default=False)
_unfinished: list[_WatchedCall] = []  # calls whose result is an iterator, which the test may go on reading


class _Log:
    def __init__(self) -> None:
        self.job: Watch = channel.read("given")
        self.characters_left, self.written_in_test = _MAX_CHARACTERS, 0
        self.parts_left, self.is_observing = _STATE_PARTS, not self.job["as_code"]
        self.checksums = Allowance(_CHECKSUM_PARTS)
        self.showing: set[str] = set()  # the functions that have been seen to return or to change something
        self.stuck: set[tuple[int, ...]] = set()  # the types of the arguments that took too long to write as code
        self._written: set[str] = set()
        atexit.register(_finish_all)

    def add(self, line: object) -> None:
        text = _encode(line)
        if self.characters_left > 0 and not (self.job["as_code"] and text in self._written):
            self.characters_left -= max(len(text), _LEAST_CHARACTERS)
            self._written.update([text] * self.job["as_code"])
            channel.append("answer", text if self.characters_left > 0 else "null")


_log = functools.cache(_Log)


def run(session: Session, modules: object) -> None:
    log, started = _log(), clock()
    sys.setrecursionlimit(3 * sys.getrecursionlimit())  # a recursive call passes through two frames of ours
    items, only = session.items, None if log.job["only"] is None else set(log.job["only"])
    # Earlier tests may leave state that an observed one needs, but later ones cannot matter.
    while only is not None and items and session.id_of(items[-1]) not in only:
        items = items[:-1]
    for item, following in zip(items, [*items[1:], None]):
        log.add(test := session.id_of(item))
        log.is_observing = not log.job["as_code"] and (only is None or test in only)
        log.written_in_test, log.parts_left = 0, _STATE_PARTS
        chance.seed(log.job["seed"])
        session.run(item, following)
        _finish_all()
        if log.job["as_code"] and clock() > started + _WRITING_SECONDS:
            break


def call(body: Callable[..., Any], arguments: Sequence[Any], function: str, variables: Sequence[str]) -> Any:
    """`function` is empty if the function is not compared itself. A call from inside another is not recorded."""
    if _is_inside.get():
        return body(*arguments)
    watched = _WatchedCall(body, arguments, function, variables)
    with watched.running():
        result = body(*arguments)
    return watched.returned(result)


async def awaited(body: Callable[..., Any], arguments: Sequence[Any], function: str, variables: Sequence[str]) -> Any:
    if _is_inside.get():
        return await body(*arguments)
    watched = _WatchedCall(body, arguments, function, variables)
    with watched.running():
        result = await body(*arguments)
    return watched.returned(result)


class iterated:
    """Like `call`, for an asynchronous generator. The rewritten function passes on whatever is sent or thrown."""

    def __init__(self, body: Callable[..., Any], arguments: Sequence[Any], function: str, variables: Sequence[str]):
        self._inner: Any = body(*arguments)
        self._watched = _WatchedCall(body, arguments, "" if _is_inside.get() else function, variables)
        self._watched.expect_items()

    async def resume(self, sent: object, thrown: BaseException | None) -> Any:
        with self._watched.running():
            item = await (self._inner.athrow(thrown) if thrown else self._inner.asend(sent))
        return self._watched.yielded(item)


class _WatchedCall:
    """One outermost call."""

    def __init__(self, body: Any, arguments: Sequence[Any], function: str, variables: Sequence[str]) -> None:
        self._arguments = dict(zip(body.__code__.co_varnames, arguments))
        self._names, self._variables = body.__globals__, variables
        self._by_chance = self._is_lazy = self._has_cut_effect = self._read_changed_code = False
        log = _log()
        self._result_viewer, self._outcome = Viewer(parts=_RESULT_PARTS, checksums=log.checksums), Outcome()
        self._state_viewer = Viewer(parts=5_000, checksums=log.checksums) if log.parts_left > 0 else Viewer(parts=100)
        self._function = function if log.is_observing and log.characters_left > 0 else ""
        if function and log.job["as_code"] and log.written_in_test < _WRITTEN_PER_TEST:
            log.written_in_test += 1
            self._write(function)
        if self._function:
            self._given = {name: self._state_viewer.of(value) for name, value in self._arguments.items()}
            self._state_before = None if function in log.showing else self._whole_state()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        if not self._function:
            with _inside():
                yield
            return
        state = random.getstate()
        try:
            with _inside(), self._recording_effects():
                yield
        except (StopIteration, StopAsyncIteration, GeneratorExit):
            if self._is_lazy:
                self._note_state()
            else:
                self._raised()
            raise
        except BaseException:
            self._raised()
            raise
        finally:
            self._by_chance |= random.getstate() != state

    def returned(self, result: Any) -> Any:
        if self._function and hasattr(type(result), "__next__") and type(result).__module__ in _LAZY:
            self.expect_items()
            return self._passing_on(result)
        if self._function:
            self._outcome[RESULT] = self._result_viewer.of(result)
            self._note_state()
            self.finish()
        return result

    def expect_items(self) -> None:
        self._is_lazy, self._outcome[RESULT] = True, ["items", "iterator", []]
        _unfinished.extend([self] * bool(self._function))

    def yielded(self, item: Any) -> Any:
        if self._function and self._outcome[RESULT][0] == "items":
            self._outcome[RESULT][2].append(self._result_viewer.of(item))
        return item

    def finish(self) -> None:
        if self._read_changed_code:
            _log().add(LEFT_OUT)
            return
        log, outcome = _log(), {RESULT: self._outcome.pop(RESULT), **self._outcome}
        has_effect = any(not subject.isidentifier() for subject in list(outcome)[1:])
        if self._function not in log.showing and (
            outcome[RESULT] is not None or has_effect or self._whole_state() != self._state_before
        ):
            log.showing.add(self._function)
        self._by_chance |= has_effect and threading.active_count() > 1  # it may be another thread's, made meanwhile
        is_cut = self._has_cut_effect or not (self._result_viewer.saw_all and self._state_viewer.saw_all)
        log.parts_left -= self._state_viewer.parts_seen
        shows = self._function in log.showing
        log.add(
            Call(
                function=self._function,
                given=self._given,
                outcome=outcome,
                by_chance=self._by_chance,
                shows=shows,
                is_cut=is_cut,
            )
        )

    @contextlib.contextmanager
    def _recording_effects(self) -> Iterator[None]:
        recording, code_reads = None, code_as_data.reads
        try:
            with effects.recorded(self._outcome, {}) as recording:
                yield
        finally:
            self._has_cut_effect |= bool(recording and recording.is_cut)
            self._read_changed_code |= code_as_data.reads > code_reads

    def _passing_on(self, iterator: Any) -> Iterator[Any]:
        resume = iterator.__next__
        while True:
            try:
                with self.running():
                    item = resume()
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            try:
                sent = yield self.yielded(item)
                resume = iterator.__next__ if sent is None else functools.partial(iterator.send, sent)
            except BaseException as thrown:
                if not hasattr(iterator, "throw"):
                    raise
                resume = functools.partial(iterator.throw, thrown)

    def _raised(self) -> None:
        self._outcome[RESULT] = self._result_viewer.of_error(sys.exc_info()[1] or Exception())
        self._note_state()
        if not self._is_lazy:
            self.finish()

    def _note_state(self) -> None:
        changeable = {name: value for name, value in self._arguments.items() if type(value) not in ATOMS}
        changeable.update({name: self._names[name] for name in self._variables if name in self._names})
        self._outcome.update({name: self._state_viewer.of(value) for name, value in changeable.items()})

    def _whole_state(self) -> object:
        return Viewer(parts=2_000, private=True).of([self._arguments, list(map(self._names.get, self._variables))])

    def _write(self, function: str) -> None:
        writer, arguments = SourceWriter(self._names), dict(self._arguments)
        if function.endswith(".__init__"):  # the object is not built yet, so its class stands for it
            first = next(iter(arguments))
            arguments[first] = type(arguments[first])
        if (kinds := tuple(map(id, map(type, arguments.values())))) in _log().stuck:
            return
        try:
            with _inside(), stopped_after(_WRITING_SECONDS):
                written = {name: writer.value(value) for name, value in arguments.items()}
        except Stopped:  # a constructor that was tried may wait for a lock which this very call holds
            _log().stuck.add(kinds)
            return
        if writer.is_exact:
            _log().add(WrittenCall(function=function, arguments=written, imports=sorted(writer.imports)))


@contextlib.contextmanager
def _inside() -> Iterator[None]:
    was_inside = _is_inside.get()
    _is_inside.set(True)
    try:
        yield
    finally:
        _is_inside.set(was_inside)


def _finish_all() -> None:
    while _unfinished:
        _unfinished.pop(0).finish()
