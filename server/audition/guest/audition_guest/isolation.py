"""A task: run some tests, and see whether the edited functions touch anything that outlives one of them."""

from __future__ import annotations

import builtins
import contextlib
import gc
import hashlib
import inspect
import json
import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any

from . import channel
from .messages import Isolation
from .session import Session
from .touched import MayBeShared, Touched


def run(session: Session, modules: object) -> None:
    gc.freeze()  # so that collecting after each test is quick
    tracer = _Tracer(f"{channel.place()['scratch']}/", channel.read("given"))
    threading.settrace(tracer.on_call_in_a_thread)
    for item in session.items:
        tracer.test = session.id_of(item)
        sys.settrace(tracer.on_call)
        session.run_unreported(item)  # which leaves its wide fixtures alive, even if no later test needs them
        is_replaced = sys.gettrace() != tracer.on_call
        sys.settrace(None)
        if session.function_of(item) is None:
            vars(builtins)["_"] = None  # a doctest's last value, which some runners leave there
        tracer.end_of_test(is_replaced)
        if tracer.doubt:
            break
    session.tear_down()
    channel.append("answer", json.dumps(vars(tracer.isolation())))


class _Tracer:
    def __init__(self, inside: str, edited: list[tuple[str, int, int]]) -> None:
        self.doubt = ""
        self._inside, self._touched = inside, Touched(inside)
        self._lines: dict[str, list[range]] = {}
        for path, first, last in edited:
            self._lines.setdefault(inside + path, []).append(range(first, last + 1))
        self.test, self._tests = "", set[str]()
        self._calls, self._names = hashlib.sha256(), set[str]()
        self._outermost: FrameType | None = None  # of edited code, while that runs
        self._arguments: list[object] = []

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        """Only an outermost call is followed beyond its start."""
        if not self._outermost and self._is_edited(frame):
            with self._doubting():
                self._begin(frame)
            return self._on_event
        if self._outermost:
            with self._doubting():
                self._touched.add_code(frame)
        return None

    def on_call_in_a_thread(self, frame: FrameType, event: str, argument: object) -> None:
        if self._is_edited(frame):
            self.doubt = "it runs in another thread"

    def end_of_test(self, is_replaced: bool) -> None:
        if is_replaced:
            self.doubt = self.doubt or "a test has a tracer of its own"
        if not self.doubt:
            with self._doubting():
                self._touched.require_none_to_last()
        self._names |= self._touched.names
        self._touched = Touched(self._inside)

    def isolation(self) -> Isolation:
        names = tuple(filter(str.isidentifier, self._names))
        return Isolation(self.doubt, self._calls.hexdigest(), tuple(self._tests), names)

    def _is_edited(self, frame: FrameType) -> bool:
        spans = self._lines.get(frame.f_code.co_filename)
        return spans is not None and any(frame.f_code.co_firstlineno in lines for lines in spans)

    def _begin(self, frame: FrameType) -> None:
        self._outermost, frame.f_trace_lines = frame, False
        self._tests.add(self.test)
        given = inspect.getargvalues(frame)
        names = (*given.args, given.varargs, given.keywords, *frame.f_code.co_freevars)
        self._arguments = [given.locals.get(name) for name in names if name]
        self._note(self._arguments)
        self._touched.add_code(frame)
        caller = frame.f_back
        while caller:
            if caller.f_code.co_filename.startswith(self._inside):
                self._names.update(caller.f_code.co_names)
            caller = caller.f_back

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        with self._doubting():
            if event == "exception":
                self._note([argument[0], argument[1].args])
            elif frame is self._outermost:  # it returns or yields
                self._note([argument, *self._arguments])
                self._outermost, self._arguments = None, []

    @contextlib.contextmanager
    def _doubting(self) -> Iterator[None]:
        try:
            yield
        except (MayBeShared, RecursionError, ValueError) as why:  # the last for a number too long to write
            self.doubt = repr(why)
            sys.settrace(None)

    def _note(self, values: list[object]) -> None:
        self._calls.update(ascii(self._touched.add(values)).encode())
