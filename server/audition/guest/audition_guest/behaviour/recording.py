"""Note the arguments that the tests give. A call to `note` is put first in the function's body."""

from __future__ import annotations

import base64
import contextlib
import inspect
import os
import sys
import time
from types import CodeType, FrameType

import pytest

from .. import channel
from .copies import freeze, sentinels

_clock = time.monotonic  # taken now, because tests freeze it
_SECONDS = 0.3
_MAX_CALLS = 2_000
_MAX_KEPT = 300
_MAX_BYTES = 20_000
_kept: set[bytes] = set()
_calls = iter(range(_MAX_CALLS))
_named: dict[int, tuple[str, str]] = {}


def run(session: pytest.Session, target: object) -> bool:
    """Run tests only until there are calls enough to start from, since the comparison waits for this."""
    deadline, answer = _clock() + _SECONDS, os.path.join(channel.FOLDER, "answer")
    for item, following in zip(session.items, [*session.items[1:], None]):
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        if _clock() > deadline and os.path.getsize(answer):
            break
    return True


def note() -> None:
    frame = sys._getframe(1)
    if len(_kept) >= _MAX_KEPT or _is_inner(frame) or (number := next(_calls, None)) is None:
        return
    with contextlib.suppress(Exception):  # an argument that cannot be copied costs this call alone
        if number == 0:
            _named.update(sentinels(frame.f_globals))
        frozen = freeze({name: frame.f_locals[name] for name in parameters(frame.f_code)}, _named)
        if len(frozen) <= _MAX_BYTES and frozen not in _kept:
            _kept.add(frozen)
            channel.append("answer", base64.b64encode(frozen).decode())


def parameters(code: CodeType) -> tuple[str, ...]:
    starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]


def _is_inner(frame: FrameType) -> bool:
    """A function may call itself with arguments that no caller is allowed to give."""
    caller = frame.f_back
    for _ in range(4):
        if caller is None or caller.f_code is frame.f_code:
            return caller is not None
        caller = caller.f_back
    return False
