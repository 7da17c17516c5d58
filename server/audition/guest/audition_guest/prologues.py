"""On Python 3.11, notice which functions run by putting one dictionary look-up in front of each one's bytecode.

Later versions have `sys.monitoring`. The only other way here is `sys.settrace`, which can slow tests down sixfold.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from opcode import opmap
from types import CodeType
from typing import Any

from .after_import import after_import

_UNITS = 10  # of two bytes each: the prologue's length
# The line table's entries for 8 units and for the rest: the same line as before, with no columns. With no line at all,
# pytest would crash on the traceback of a RecursionError that is raised here.
_SAME_LINE = bytes((0xE8 | 7, 0, 0xE8 | (_UNITS - 9), 0))
_MAX_CONSTANTS = 60_000  # the prologue has two bytes for a constant's place
_READ_BYTECODE = {"numba", "jit", "njit", "torch"}  # a module that names one of these is left as it is


class Prologues(dict[int, None]):
    """Each prologue looks its number up here. So `note` hears of it once, and again after each `clear`."""

    __hash__ = object.__hash__  # type: ignore[assignment]  # it is among the constants of code, which must be hashable

    def __init__(self, inside: str, note: Callable[[CodeType], None], note_unwatched: Callable[[CodeType], None]):
        """`note_unwatched` hears of the code under `inside` that may run from now on without a prologue."""
        self._inside, self._note, self._note_unwatched = inside, note, note_unwatched
        self.originals: list[CodeType] = []

    def __missing__(self, number: int) -> None:
        self[number] = None
        self._note(self.originals[number])

    def __reduce__(self) -> tuple[Any, ...]:
        return defaultdict, (int,)  # for code that is sent to another process

    def install(self) -> None:
        get_code = SourceFileLoader.get_code
        SourceFileLoader.get_code = lambda *given: self._for_module(get_code(*given))  # type: ignore[method-assign]
        after_import("_pytest.assertion.rewrite", self._adapt_rewriter)

    def _adapt_rewriter(self, rewriter: Any) -> None:
        """It loads test modules by itself."""
        vars(rewriter)["exec"] = lambda code, names: exec(self._for_module(code), names)

    def before_exec(self, code: CodeType) -> None:
        if code.co_filename.startswith(self._inside) and not any(part is self for part in code.co_consts):
            for part in _nested(code):
                self._note_unwatched(part)

    def _for_module(self, code: Any) -> Any:
        is_ours = code and code.co_filename.startswith(self._inside) and _READ_BYTECODE.isdisjoint(code.co_names)
        return self.added_to(code) if is_ours and len(code.co_consts) < _MAX_CONSTANTS else code

    def added_to(self, code: Any) -> Any:
        constants = [self.added_to(part) if isinstance(part, CodeType) else part for part in code.co_consts]
        self.originals.append(code)
        start = code.co_code[::2].index(opmap["RESUME"]) + 1  # what comes before that only builds the frame
        look_up = (opmap["BINARY_SUBSCR"], 0, *bytes(8), opmap["POP_TOP"], 0)  # the zeros are the look-up's own cache
        prologue = bytes((*_load_constant(len(constants)), *_load_constant(len(constants) + 1), *look_up))
        split = _line_entry_at(code.co_linetable, start)
        return code.replace(  # jumps are relative, so they stay right
            co_code=code.co_code[: 2 * start] + prologue + code.co_code[2 * start :],
            co_consts=(*constants, self, len(self.originals) - 1),
            co_stacksize=code.co_stacksize + 2,
            co_linetable=code.co_linetable[:split] + _SAME_LINE + code.co_linetable[split:],
            co_exceptiontable=bytes(_shifted_handlers(code.co_exceptiontable)),
        )


def without_prologue(code: CodeType) -> CodeType:
    watcher, number = (None, None, *code.co_consts)[-2:]
    return watcher.originals[number] if isinstance(watcher, Prologues) and isinstance(number, int) else code


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for part in code.co_consts:
        if isinstance(part, CodeType):
            yield from _nested(part)


def _load_constant(place: int) -> tuple[int, ...]:
    return opmap["EXTENDED_ARG"], place >> 8, opmap["LOAD_CONST"], place & 0xFF


def _line_entry_at(table: bytes, unit: int) -> int:
    """An entry's first byte has its top bit set, and says in its lowest three how many units it covers."""
    for place, byte in enumerate(table):
        if byte & 0x80:
            if unit <= 0:
                return place
            unit -= (byte & 7) + 1
    return len(table)


def _shifted_handlers(table: bytes) -> Iterator[int]:
    """Each entry has four numbers: start, length, target and depth. A number has six bits in each of its bytes."""
    number = count = 0
    for byte in table:
        number = number << 6 | byte & 0x3F
        if not byte & 0x40:  # its last byte
            number += _UNITS * (count % 2 == 0)
            shifts = range(max(number.bit_length() - 1, 0) // 6 * 6, -1, -6)
            for shift in shifts:
                opens_entry = count % 4 == 0 and shift == shifts[0]
                yield number >> shift & 0x3F | 0x40 * bool(shift) | 0x80 * opens_entry
            number, count = 0, count + 1
