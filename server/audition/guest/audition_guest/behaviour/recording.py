"""Watch the calls that the tests make.

Audition has put each compared function's body under `with watching(...)`, and passed what it returns through
`returned`. A generator's body has become an inner function, which is handed to `generated` or `iterated`.
"""

from __future__ import annotations

import atexit
import contextlib
import contextvars
import functools
import random
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from json import JSONEncoder
from typing import Any

from .. import channel, reporting
from ..secret_values import hidden
from ..session import Session
from ..unpatched import clock
from . import chance, code_as_data, effects
from .atoms import ATOMS
from .limits import Stopped, stopped_after
from .messages import EFFECT, RESULT, Call, LeftOut, Outcome, Watch, WrittenCall
from .subjects import is_aside
from .views import Allowance, Viewer
from .writing import SourceWriter

_MAX_CHARACTERS = 100_000_000  # of all that one process reports
_LEAST_CHARACTERS = 1_000  # every call counts as this long, which keeps the calls to about half a minute's worth
_SHARE_OF_THE_REST = 4  # one function may take this many times what is left, which comes to 80,000 small calls
# A test may make thousands of calls on one huge object. After this many parts, only its small parts are seen.
_STATE_PARTS = 1_000_000
_RESULT_PARTS = 200_000  # of one result, that are reported one by one
_FURTHER_PARTS = 2_000_000  # of all that one process sees beyond that, which takes some seconds
_WRITING_SECONDS = 1.0
_WRITTEN_PER_TEST = 40
_IMPORT = ""  # stands for a test, in calls that are made before the first
_LAZY = ("builtins", "itertools")  # the modules of iterators for which a generator can stand in
_encode = JSONEncoder(check_circular=False).encode
_is_inside = contextvars.ContextVar("is_inside", default=False)
_innermost: contextvars.ContextVar[_WatchedCall | None] = contextvars.ContextVar("innermost", default=None)
_unfinished: list[_WatchedCall] = []  # calls whose result is an iterator, which the test may go on reading


class _Log:
    def __init__(self) -> None:
        self.job: Watch = channel.read("given")
        self._characters_left = _MAX_CHARACTERS
        self.only = None if self.job["only"] is None else set(self.job["only"])
        self._characters_of: Counter[str] = Counter()
        self.given_up: set[str] = set()  # the functions whose further calls are not reported
        self.allowance = Allowance(_FURTHER_PARTS)
        self.showing: set[str] = set()  # the functions that have been seen to return or to change something
        self.stuck: set[tuple[int, ...]] = set()  # the types of the arguments that took too long to write as code
        self._written: set[str] = set()
        self.begin(_IMPORT)
        atexit.register(_finish_all)

    def begin(self, test: str) -> None:
        self.is_observing = not self.job["as_code"] and (self.only is None or test in self.only)
        self.written_in_test, self.parts_left = 0, _STATE_PARTS

    def add(self, line: object, function: str = "") -> None:
        """`function` is the one whose call the line reports."""
        text = _encode(line)
        if self.job["as_code"]:
            if text in self._written:
                return
            self._written.add(text)
        channel.append("answer", text)
        if function:
            self._spend(function, max(len(text), _LEAST_CHARACTERS))

    def _spend(self, function: str, characters: int) -> None:
        """A function that the tests call without end must leave room for the others."""
        self._characters_left -= characters
        self._characters_of[function] += characters
        if self._characters_of[function] > _SHARE_OF_THE_REST * self._characters_left:
            self.given_up.add(function)
            self.add(LeftOut(function, "too large"))


_log = functools.cache(_Log)


def run(session: Session, modules: object) -> None:
    log, started = _log(), clock()
    judging = set(log.job["judging"])
    items = session.items
    # Earlier tests may leave state that an observed one needs, but later ones cannot matter.
    while log.only is not None and items and session.id_of(items[-1]) not in log.only:
        items = items[:-1]
    for item, following in zip(items, [*items[1:], None]):
        log.add(test := session.id_of(item))
        log.begin(test)
        if not judging:  # a verdict must rest on the project's own seeds
            chance.seed(log.job["seed"])
        dice = chance.state()
        session.run(item, following)
        _finish_all()
        uses_chance = chance.state() != dice or hasattr(session.function_of(item), "hypothesis")
        if uses_chance and test in judging:
            channel.append("loaded", channel.BY_CHANCE)
        if judging and reporting.has_failed:
            break
        if log.job["as_code"] and clock() > started + _WRITING_SECONDS:
            break


@functools.cache
def _note_altered() -> None:
    """Say that a test may end otherwise unwatched, so that this run cannot give a verdict."""
    channel.append("loaded", channel.ALTERED)


@functools.cache
def _allow_for_our_frames() -> None:
    _note_altered()
    sys.setrecursionlimit(3 * sys.getrecursionlimit())  # a recursive generator passes through two frames of ours


class watching:
    """`function` is empty if the function is not compared itself. A call from inside another is not recorded."""

    def __init__(self, names: Sequence[str], values: Sequence[Any], function: str, variables: Sequence[str]) -> None:
        self._call = None
        if not _is_inside.get():
            self._call = _WatchedCall(sys._getframe(1).f_globals, dict(zip(names, values)), function, variables)

    def __enter__(self) -> None:
        self._outer = _innermost.get()
        _innermost.set(self._call)
        if self._call:
            self._running = self._call.running()
            self._running.__enter__()

    def __exit__(self, kind: Any, error: Any, trace: Any) -> None:
        _innermost.set(self._outer)
        if self._call:
            self._running.__exit__(kind, error, trace)
            if kind is None:
                self._call.has_returned()


def returned(result: Any) -> Any:
    call = _innermost.get()
    return call.returning(result) if call else result


def generated(body: Any, names: Sequence[str], values: Sequence[Any], function: str, variables: Sequence[str]) -> Any:
    _allow_for_our_frames()
    if _is_inside.get():
        return body(*values)
    watched = _WatchedCall(body.__globals__, dict(zip(names, values)), function, variables)
    generator = watched.returning(body(*values))
    watched.has_returned()
    return generator


class iterated:
    """For an asynchronous generator. The rewritten function passes on whatever is sent or thrown."""

    def __init__(self, body: Any, names: Sequence[str], values: Sequence[Any], function: str, variables: Sequence[str]):
        _allow_for_our_frames()
        self._inner: Any = body(*values)
        function = "" if _is_inside.get() else function
        self._watched = _WatchedCall(body.__globals__, dict(zip(names, values)), function, variables)
        self._watched.expect_items()

    async def resume(self, sent: object, thrown: BaseException | None) -> Any:
        with self._watched.running():
            item = await (self._inner.athrow(thrown) if thrown else self._inner.asend(sent))
        return self._watched.yielded(item)


class _WatchedCall:
    """One outermost call."""

    def __init__(
        self, names: dict[str, Any], arguments: dict[str, Any], function: str, variables: Sequence[str]
    ) -> None:
        """`names` are its module's."""
        self._arguments, self._names, self._variables = arguments, names, variables
        self._result: object = None
        self._by_chance = self._is_lazy = self._has_ended = self._has_cut_effect = False
        log = _log()
        self._result_viewer, self._outcome = Viewer(parts=_RESULT_PARTS, allowance=log.allowance), Outcome()
        self._state_viewer = Viewer(parts=5_000, allowance=log.allowance) if log.parts_left > 0 else Viewer(parts=100)
        self._function = function  # empty from when the call is not to be reported
        if function and log.job["as_code"] and log.written_in_test < _WRITTEN_PER_TEST:
            log.written_in_test += 1
            self._observe(self._write)
        if not log.is_observing or function in log.given_up:
            self._function = ""
        self._observe(self._note_given)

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
        except BaseException as error:
            self._has_ended |= not isinstance(error, GeneratorExit)
            if self._is_lazy and isinstance(error, (StopIteration, StopAsyncIteration, GeneratorExit)):
                self._observe(self._note_state)
            else:
                self._observe(self._note_error, error)
            raise
        finally:
            self._by_chance |= random.getstate() != state

    def returning(self, result: Any) -> Any:
        """What the caller gets in its place. A `finally` block may yet run, and return something else."""
        self._result = result
        if self._function and _is_lazy(result):
            _note_altered()
            return self._passing_on(result)
        return result

    def has_returned(self) -> None:
        if self._function and _is_lazy(self._result):
            self.expect_items()
        else:
            self._observe(self._note_result, self._result)

    def expect_items(self) -> None:
        self._is_lazy, self._outcome[RESULT] = True, ["items", "iterator", []]
        if self._function:
            _unfinished.append(self)

    def yielded(self, item: Any) -> Any:
        self._observe(self._note_item, item)
        return item

    def finish(self) -> None:
        self._observe(self._report)

    def _observe(self, step: Callable[..., object], *arguments: object) -> None:
        """A fault of ours must not reach the test, which could fail by it, or catch it and go on."""
        if not self._function:
            return
        try:
            step(*arguments)
        except (RecursionError, MemoryError):
            self._leave_out(LeftOut(self._function, "too large"))
        except Exception:
            self._leave_out(LeftOut(self._function, "fault", hidden(traceback.format_exc())))

    def _leave_out(self, instead: LeftOut) -> None:
        _log().add(instead, self._function)
        self._function = ""

    def _report(self) -> None:
        log, outcome = _log(), {RESULT: self._outcome.pop(RESULT), **self._outcome}
        has_effect = any(subject.startswith(EFFECT) and not is_aside(subject) for subject in outcome)
        if self._function not in log.showing and (
            outcome[RESULT] is not None or has_effect or self._whole_state() != self._state_before
        ):
            log.showing.add(self._function)
        self._by_chance |= has_effect and threading.active_count() > 1  # it may be another thread's, made meanwhile
        log.parts_left -= self._state_viewer.parts_seen
        log.add(
            Call(
                function=self._function,
                given=self._given,
                outcome=outcome,
                by_chance=self._by_chance,
                shows=self._function in log.showing,
                is_cut=self._has_cut_effect or not (self._result_viewer.saw_all and self._state_viewer.saw_all),
                has_unread_items=self._is_lazy and not self._has_ended,
            ),
            self._function,
        )

    @contextlib.contextmanager
    def _recording_effects(self) -> Iterator[None]:
        held, recording, code_reads = contextlib.ExitStack(), effects.Recording(), code_as_data.reads
        self._observe(held.enter_context, effects.recorded(self._outcome, {}, recording))
        try:
            yield
        finally:
            self._observe(held.close)
            self._has_cut_effect |= recording.is_cut
            if self._function and code_as_data.reads > code_reads:
                self._leave_out(LeftOut(self._function, "read changed code"))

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

    def _note_given(self) -> None:
        # Calls are matched by these views, so they must not depend on what is left of the process's allowance.
        viewer = Viewer(parts=5_000, allowance=Allowance(0)) if _log().parts_left > 0 else Viewer(parts=100)
        self._given = {name: viewer.of(value) for name, value in self._arguments.items()}
        _log().parts_left -= viewer.parts_seen
        self._state_before = None if self._function in _log().showing else self._whole_state()

    def _note_result(self, result: object) -> None:
        self._outcome[RESULT] = self._result_viewer.of(result)
        self._note_state()
        self._report()

    def _note_item(self, item: object) -> None:
        if self._outcome[RESULT][0] == "items":
            self._outcome[RESULT][2].append(self._result_viewer.of(item))

    def _note_error(self, error: BaseException) -> None:
        self._outcome[RESULT] = self._result_viewer.of_error(error)
        self._note_state()
        if not self._is_lazy:
            self._report()

    def _note_state(self) -> None:
        changeable = {name: value for name, value in self._arguments.items() if type(value) not in ATOMS}
        changeable.update({name: self._names[name] for name in self._variables if name in self._names})
        self._outcome.update({name: self._state_viewer.of(value) for name, value in changeable.items()})

    def _whole_state(self) -> object:
        return Viewer(parts=2_000, private=True).of([self._arguments, list(map(self._names.get, self._variables))])

    def _write(self) -> None:
        function, writer, arguments = self._function, SourceWriter(self._names), dict(self._arguments)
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


def _is_lazy(result: object) -> bool:
    return hasattr(type(result), "__next__") and type(result).__module__ in _LAZY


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
