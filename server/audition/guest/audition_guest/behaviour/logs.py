"""What the project logs, at any level, and the warnings that it causes, whatever the filters then do with them."""

from __future__ import annotations

import contextlib
import inspect
import logging
import re
import sys
import traceback
import warnings
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

from ..secret_names import is_credential
from . import kinds, notes
from .atoms import ATOMS
from .masks import masked, without_frames
from .messages import MASK
from .subjects import LOGGED, SECRET_ARGUMENT, UNFORMATTED, WARNED

_STANDARD_REPORTERS = ("logging", "warnings", "_py_warnings")
_OTHER_LOGGERS = ("loguru", "structlog", "logbook")
# In a log, such a number is mostly a duration. It would make nearly every trial differ, and then need repeats.
_FRACTION = re.compile(r"(?<![\w.])\d+\.\d+(e-\d+)?(?![\d.]*\d)")
_MAX_LINE = 2_000
_MAX_DEPTH = 4
_SHORTEST_SECRET = 2


def hook() -> None:
    """A logger asks this before it makes a record. Wrapping `info` and the rest would change whom a record names."""
    is_enabled = logging.Logger.isEnabledFor

    def isEnabledFor(self: logging.Logger, level: int) -> bool:
        answer = is_enabled(self, level)
        if notes.taking:
            _note_call(sys._getframe(1), level, answer)
        return answer

    logging.Logger.isEnabledFor = isEnabledFor  # type: ignore[method-assign]


def _note_call(frame: FrameType, level: int, is_enabled: bool) -> None:
    """`frame` is the one that asked whether the level is enabled."""
    frames = (each for each, _ in traceback.walk_stack(frame))
    call = next(each for each in frames if each.f_code.co_name != "isEnabledFor")
    if call.f_globals is not vars(logging) or "msg" not in (given := call.f_locals):
        return
    if is_enabled and not isinstance(given["self"], logging.Logger):  # an adapter goes on to call its logger
        return
    caller = next(each for each in frames if each.f_globals is not vars(logging))
    if kinds.is_projects(caller.f_code.co_filename):
        text = _formatted(given["msg"], given["args"], given["kwargs"].get("extra"))
        _note_line(LOGGED, f"{logging.getLevelName(level)} {text}", caller)


def takes_output(text: str, frame: FrameType) -> bool:
    """Whether text that `frame` prints is a log's or a warning's. It then counts as that, and not as output."""
    for each, _ in traceback.walk_stack(frame):
        package = str(each.f_globals.get("__name__")).partition(".")[0]
        if package in _OTHER_LOGGERS:
            _note_line(LOGGED, text.rstrip(), frame)
        if package in _OTHER_LOGGERS or package in _STANDARD_REPORTERS:
            return True
        if kinds.is_projects(each.f_code.co_filename) and each.f_code.co_name not in ("emit", "write"):
            break
    return False


def _note_line(subject: str, text: str, frame: FrameType) -> None:
    """`frame` is the one that wrote it."""
    line = masked(without_frames(_without_secret_arguments(text, frame)))[:_MAX_LINE]
    notes.add(subject, _FRACTION.sub(f"{MASK}fraction\u203a", line) if subject == LOGGED else line)


def _formatted(message: object, arguments: tuple[Any, ...], extra: object) -> str:
    template, values = str(_printable(message)), _printable(arguments)
    if len(values) == 1 and type(values[0]) is dict and "%(" in template:
        values = values[0]
    try:
        text = template % values if values else template
    except (TypeError, ValueError, KeyError, OverflowError):
        text = f"{template} % {values!r}"
    return f"{text} {_printable(extra)!r}" if extra else text


class _Unformatted:
    def __repr__(self) -> str:
        return UNFORMATTED


def _printable(value: Any, depth: int = 0) -> Any:
    """The value without the objects whose `__str__` or `__repr__` may run the project's code, and so have effects."""
    kind = type(value)
    if kind in ATOMS or (kinds.is_told_by_repr(kind) and not kinds.own_classes(kind)):
        return value
    if depth < _MAX_DEPTH and kind in {list, tuple}:
        return kind(_printable(item, depth + 1) for item in value)
    if depth < _MAX_DEPTH and kind is dict:
        return {_printable(key, depth + 1): _printable(part, depth + 1) for key, part in list(value.items())}
    return _Unformatted()


def _without_secret_arguments(text: str, frame: FrameType) -> str:
    """Name each secret that one of the project's running functions was given, in place of its value."""
    ours = [each for each, _ in traceback.walk_stack(frame) if kinds.is_projects(each.f_code.co_filename)]
    for each in ours:
        given = [(name, value) for name, value in _texts_given_to(each) if value in text]
        # An invented password may happen to be the user's name, or a word of the message. That is no leak.
        harmless = {value for name, value in given if not is_credential(name)}
        wording = " ".join(constant for constant in ours[0].f_code.co_consts if type(constant) is str)
        for name, value in given:
            if value not in harmless and len(value.strip()) >= _SHORTEST_SECRET:
                word = re.compile(rf"(?<!\w){re.escape(value)}(?!\w)")
                text = text if word.search(wording) else word.sub(f"{SECRET_ARGUMENT}{name}\u203a", text)
    return text


def _texts_given_to(frame: FrameType) -> Iterator[tuple[str, str]]:
    """The function's arguments by name, and what those hold under a key or in an attribute."""
    code, variables = frame.f_code, frame.f_locals
    starred = sum(bool(code.co_flags & flag) for flag in (inspect.CO_VARARGS, inspect.CO_VARKEYWORDS))
    count = code.co_argcount + code.co_kwonlyargcount + starred
    for name in code.co_varnames[:count]:
        value = variables.get(name)
        parts: Mapping[Any, object] = value if type(value) is dict else kinds.attributes(value)
        for key, part in ((name, value), *parts.items()):
            if type(key) is str and key.isidentifier() and type(part) in {str, bytes}:
                yield key, part if isinstance(part, str) else repr(part)[2:-1]


class _NoCategory(type):
    def __subclasscheck__(cls, category: type) -> bool:
        # When that one comes is up to the garbage collector.
        if not issubclass(category, ResourceWarning):
            _note_line(WARNED, f"{category.__name__}: {_AnyMessage.last}", sys._getframe(1))
        return False


class _NoWarning(Warning, metaclass=_NoCategory):
    pass


class _AnyMessage:
    pattern = last = ""

    def match(self, text: str) -> bool:
        _AnyMessage.last = text
        return True


@contextlib.contextmanager
def noting_warnings() -> Iterator[None]:
    """Put a filter first that is asked about each warning's text and then its category, and never applies.

    Wrapping `warnings.warn` would miss the modules that have imported it by name, and those written in C.
    """
    filters: Any = warnings.filters
    filters.insert(0, ours := ("ignore", _AnyMessage(), _NoWarning, None, 0))
    try:
        yield
    finally:
        if ours in filters:
            filters.remove(ours)
