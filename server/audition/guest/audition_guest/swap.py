"""Give an already imported function a candidate's code, where that cannot differ from importing the candidate."""

from __future__ import annotations

import gc
import linecache
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType

from . import marks

_KIND = 0x20 | 0x80 | 0x200  # generator, coroutine, asynchronous generator: decorators and frameworks look at these


class UnsafeSwap(Exception):
    """This shortcut could change a verdict, so Audition must take a slower way."""


class LiveFunction:
    def __init__(self, target: str, name: str, line: int) -> None:
        self._target, self._name, self._line = target, name, line
        living = [thing for thing in gc.get_objects() if type(thing) is FunctionType]
        ours = [function for function in living if function.__code__.co_filename == target]
        self._functions = [function for function in ours if self._is_it(function.__code__)]
        self._below = [function for function in ours if function.__code__.co_firstlineno > line]
        if marks.imports and not self._functions:
            raise UnsafeSwap("no live function has the target's code")
        if not all(map(self._is_held_only_by_functions, self._functions)):
            raise UnsafeSwap("something else holds the target's code")

    def become(self, source: str, lines_added: int) -> None:
        """`source` is the new function, on its own lines in an otherwise empty module."""
        code = next(filter(self._is_it, _nested(marks.compiled(source, self._target))), None)
        for function in self._functions:
            old = function.__code__
            if code is None or code.co_freevars != old.co_freevars or (code.co_flags ^ old.co_flags) & _KIND:
                raise UnsafeSwap("the candidate is another kind of function")
            function.__code__ = code
        for function in self._below if lines_added else ():  # so that tracebacks quote the right lines
            function.__code__ = _shifted(function.__code__, lines_added)
        linecache.cache.pop(self._target, None)

    def _is_it(self, code: CodeType) -> bool:
        return (code.co_name, code.co_firstlineno) == (self._name, self._line)

    def _is_held_only_by_functions(self, function: FunctionType) -> bool:
        holders = sum(other.__code__ is function.__code__ for other in self._functions)
        return sys.getrefcount(function.__code__) == holders + 1


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _shifted(code: CodeType, lines: int) -> CodeType:
    inner = tuple(_shifted(part, lines) if isinstance(part, CodeType) else part for part in code.co_consts)
    return code.replace(co_firstlineno=code.co_firstlineno + lines, co_consts=inner)
