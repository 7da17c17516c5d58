"""Log which of the project's functions run, so that a record goes stale only when one of those changes."""

from __future__ import annotations

import sys
from types import CodeType, FrameType

from . import channel

_TOOL = 4  # an id for `sys.monitoring` that debuggers, coverage and profilers leave free
_tracer: object = None


def install(scratch: str) -> None:
    global _tracer
    inside, monitoring = f"{scratch}/", getattr(sys, "monitoring", None)
    seen: dict[int, CodeType] = {}  # by id, since hashing code is slow; holding the code keeps its id from reuse

    def note(code: CodeType) -> None:
        seen[id(code)] = code
        if code.co_filename.startswith(inside) and code.co_name != "<module>":
            channel.append("ran", f"{code.co_firstlineno} {code.co_filename[len(inside) :]}")

    def on_start(code: CodeType, offset: int) -> object:
        note(code)
        return monitoring and monitoring.DISABLE

    def on_call(frame: FrameType, event: str, argument: object) -> None:
        if id(frame.f_code) not in seen:
            note(frame.f_code)

    if monitoring:
        monitoring.use_tool_id(_TOOL, "audition")
        monitoring.register_callback(_TOOL, monitoring.events.PY_START, on_start)
        monitoring.set_events(_TOOL, monitoring.events.PY_START)
    else:
        import threading

        _tracer = on_call
        threading.settrace(on_call)
        sys.settrace(on_call)


def report_if_replaced() -> None:
    if _tracer and sys.gettrace() is not _tracer:
        channel.append("ran", channel.TRACE_LOST)
