"""Give imported functions another version's code, where that cannot differ from importing that version."""

from __future__ import annotations

import gc
import linecache
import sys
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FunctionType

from . import marks, reads
from .messages import Swap

# A generator, a coroutine, a generator that `types.coroutine` has changed, an asynchronous generator.
_KIND = 0x20 | 0x80 | 0x100 | 0x200


class UnsafeSwap(Exception):
    """This shortcut could change a verdict, so Audition must take a slower way."""


class LiveCode:
    """The project's functions, as collection left them."""

    def __init__(self, scratch: str, ran: Sequence[CodeType] | None) -> None:
        """`ran` is the project's code that has run so far. None if some may have run unseen."""
        self._inside, self._is_traced = f"{scratch}/", ran is not None
        self._ran: dict[str, list[CodeType]] = {}
        self._functions: dict[str, list[FunctionType]] = {}
        for code in ran or ():
            self._ran.setdefault(code.co_filename, []).append(code)
        for thing in gc.get_objects():
            if type(thing) is FunctionType and thing.__code__.co_filename.startswith(self._inside):
                self._functions.setdefault(thing.__code__.co_filename, []).append(thing)

    def swappable(self) -> dict[str, list[tuple[str, int]]] | None:
        """The files that were simply imported, each with the name and the line of its functions that have run."""
        if not self._is_traced:
            return None
        files = (file for file in marks.plainly_imported - reads.read_as_text if file.startswith(self._inside))
        return {file.removeprefix(self._inside): list(map(_place_of, self._ran.get(file, ()))) for file in files}

    def swap(self, swap: Swap, traced: Callable[[CodeType], CodeType]) -> None:
        """`traced` prepares new code as the tracer would have if it had been imported."""
        file = self._inside + swap.path
        compiled = {_place_of(code): code for code in _nested(marks.compiled(swap.source, file))}
        swapped = {
            function: compiled.get((name, new_line))
            for name, old_line, new_line in swap.functions
            for function in self._functions_at(file, name, old_line)
        }
        for function in self._functions.get(file, ()):
            if function in swapped:
                function.__code__ = traced(_of_the_same_kind(swapped[function], function.__code__))
            elif lines := _lines_added_above(function.__code__, swap):  # so that tracebacks quote the right lines
                function.__code__ = _shifted(function.__code__, lines)
        linecache.cache.pop(file, None)

    def _functions_at(self, file: str, name: str, line: int) -> list[FunctionType]:
        found = [function for function in self._functions.get(file, ()) if _place_of(function.__code__) == (name, line)]
        if not found:
            raise UnsafeSwap("no live function has the code")
        for function in found:
            holders = sum(other.__code__ is function.__code__ for other in found)
            # The tracer keeps the code of modules and classes, whose constants hold that of their functions.
            holders += sum(part is function.__code__ for code in self._ran.get(file, ()) for part in code.co_consts)
            if sys.getrefcount(function.__code__) != holders + 1:
                raise UnsafeSwap("something else holds the code")
        return found


def _of_the_same_kind(new: CodeType | None, old: CodeType) -> CodeType:
    if new is None or new.co_freevars != old.co_freevars or (new.co_flags ^ old.co_flags) & _KIND:
        raise UnsafeSwap("it has become another kind of function")
    return new


def _place_of(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _lines_added_above(code: CodeType, swap: Swap) -> int:
    return sum(added for last_line, added in swap.lines_added if last_line < code.co_firstlineno)


def _shifted(code: CodeType, lines: int) -> CodeType:
    inner = tuple(_shifted(part, lines) if isinstance(part, CodeType) else part for part in code.co_consts)
    return code.replace(co_firstlineno=code.co_firstlineno + lines, co_consts=inner)
