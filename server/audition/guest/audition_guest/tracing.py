"""Notice which of the project's functions run. A record goes stale only when one of those changes."""

from __future__ import annotations

import sys
from types import CodeType, FrameType

from . import channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Ids for `sys.monitoring`, the least wanted first: a library that starts later fails if its id is taken. PyTorch
# takes 3 and CrossHair 4. Debuggers, profilers and coverage take 0, 2 and 1.
_TOOL_IDS = (5, 3, 4, 0, 2, 1)
_monitoring = getattr(sys, "monitoring", None)
_seen: dict[int, CodeType] = {}  # by id, since hashing code is slow; holding the code keeps its id from reuse
_tracer: Callable[[FrameType, str, object], None] | None = None


def install(scratch: str) -> None:
    def note(code: CodeType) -> None:
        if code.co_filename.startswith(f"{scratch}/") and code.co_name != "<module>":
            channel.append("ran", f"{code.co_firstlineno} {code.co_filename[len(scratch) + 1 :]}")

    watch(note)


def report_if_replaced() -> None:
    if is_replaced():
        channel.append("ran", channel.TRACE_LOST)


def watch(note: Callable[[CodeType], None]) -> None:
    """`note` hears of any code the first time that it runs, in whichever thread."""
    global _tracer

    def on_start(code: CodeType, offset: int) -> object:
        note(code)
        return _monitoring and _monitoring.DISABLE

    def on_call(frame: FrameType, event: str, argument: object) -> None:
        if id(code := frame.f_code) not in _seen:
            _seen[id(code)] = code
            note(code)

    free_ids = [tool for tool in _TOOL_IDS if _monitoring.get_tool(tool) is None] if _monitoring else []
    if _monitoring and free_ids:
        tool = free_ids[0]
        _monitoring.use_tool_id(tool, "audition")
        for event in (_monitoring.events.PY_START, _monitoring.events.PY_RESUME):  # a generator may outlive a test
            _monitoring.register_callback(tool, event, on_start)
        _monitoring.set_events(tool, _monitoring.events.PY_START | _monitoring.events.PY_RESUME)
    else:
        import threading

        _tracer = on_call
        threading.settrace(on_call)
        sys.settrace(on_call)


def stop() -> None:
    """A tracer slows every call. `sys.monitoring` hears of each function only once, so it may stay."""
    global _tracer
    if _tracer:
        import threading

        if sys.gettrace() is _tracer:
            sys.settrace(None)
            threading.settrace(None)
        _tracer = None


def start_again() -> None:
    """From now on, no code counts as having run before."""
    if _monitoring:
        _monitoring.restart_events()
    if _tracer and sys.gettrace() is None:  # a test took the tracer away, or it ran out of stack
        sys.settrace(_tracer)
    _seen.clear()


def is_replaced() -> bool:
    return _tracer is not None and sys.gettrace() is not _tracer
