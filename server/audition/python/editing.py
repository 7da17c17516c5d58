"""Follow a module's functions through edits, without parsing the functions that an edit leaves alone.

Each of those is replaced by a one-line stand-in, and Python parses what is left. So it is still Python that says what
an edit means, whether it renames a class, indents a block or opens a string.
"""

import contextlib
import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from audition.errors import Refusal
from audition.python.locate import MAX_SOURCE_CHARACTERS, Function, functions_in, read_module
from audition.python.text import indent_of, is_code, parse, same_start, split_lines

_DEFINITION = re.compile(r"([ \t\f]*)(?:@|def\s|async\s)")


@dataclass(frozen=True)
class Located:
    """A text that parses. A function's `node` may be from an earlier text, so only `start` and `end` place it."""

    lines: Sequence[str]
    functions: dict[str, Function]

    @classmethod
    def of(cls, text: str) -> Self | None:
        """None if it does not parse."""
        try:
            module = read_module("", text)
        except Refusal:
            return None
        return cls(module.lines, module.functions)


@dataclass(frozen=True)
class Edited:
    """A text, beside the last one that parsed."""

    earlier: Located
    text: str

    def located(self) -> Located | None:
        """The same as `Located.of(text)`."""
        if len(self.text) <= MAX_SOURCE_CHARACTERS:
            with contextlib.suppress(_NeedsTheWholeText, RecursionError):
                return self._with_stand_ins()
        return Located.of(self.text)

    def untouched(self) -> dict[str, Function]:
        """For a text that does not parse: the functions above and below the edit, where they now are."""
        return {
            name: dataclasses.replace(function, start=function.start + shift, end=function.end + shift)
            for name, function in self.earlier.functions.items()
            if (shift := self.shift(function.start, function.end)) is not None
            and not self._has_grown(function.start + shift, function.end + shift)
        }

    def shift(self, start: int, end: int) -> int | None:
        """How far these lines of the earlier text have moved. None if they are among those edited."""
        first, after = self._replaced
        return 0 if end <= first else len(self._lines) - len(self.earlier.lines) if start >= after else None

    @functools.cached_property
    def _lines(self) -> list[str]:
        return split_lines(self.text)

    @functools.cached_property
    def _replaced(self) -> tuple[int, int]:
        """Where the edited lines begin and end in the earlier text."""
        old, new = self.earlier.lines, self._lines
        first = same_start(old, new)
        return first, len(old) - same_start(old[first:][::-1], new[first:][::-1])

    def _has_grown(self, start: int, end: int) -> bool:
        """Whether a half-typed line continues the body of the function on these lines, or decorates it."""
        above, below = self._first_code(range(start - 1, -1, -1)), self._first_code(range(end, len(self._lines)))
        indent = indent_of(self._lines[start])
        return above.startswith(f"{indent}@") or len(indent_of(below)) > len(indent)

    def _first_code(self, indexes: range) -> str:
        return next(filter(is_code, (self._lines[index] for index in indexes)), "")

    def _with_stand_ins(self) -> Located | None:
        (first, after), functions = self._replaced, self.earlier.functions.values()
        growth = len(self._lines) - len(self.earlier.lines)
        # The nearest one on each side is parsed too: new lines may continue the one above, or decorate the one below.
        above = {own.start: own for own in [own for own in functions if own.end <= first][:-1]}
        below = {own.start + growth: own for own in [own for own in functions if own.start >= after][1:]}
        short, left_out = _shortened(self._lines, above | below)
        try:
            tree = parse("".join(short))
        except SyntaxError:
            if below and _ends_inside_a_string("".join(short[: min(below)])):
                raise _NeedsTheWholeText from None  # a function that was left out may close it
            return None
        found = functions_in(tree, self._lines, left_out)
        if not left_out.keys() <= {function.start for function in found.values()}:
            raise _NeedsTheWholeText  # some are now inside a string, or inside another function
        return Located(self._lines, found)


class _NeedsTheWholeText(Exception):
    """What the edit means depends on the functions that were left out."""


def _shortened(lines: Sequence[str], functions: Mapping[int, Function]) -> tuple[list[str], dict[int, Function]]:
    """The lines with stand-ins for `functions`, which are keyed by first line, and the functions that got one.

    Blank lines make up the rest of each, so that line numbers stay the same.
    """
    short, left_out = list(lines), {}
    for start, function in functions.items():
        end = start + function.end - function.start
        # After a backslash, or with a decorator in brackets, a definition has more lines than `ast` gives it.
        is_continued = any(line.rstrip().endswith("\\") for line in (*lines[start - 1 : start], lines[end - 1]))
        if not is_continued and (definition := _DEFINITION.match(lines[start])):
            short[start:end] = [f"{definition[1]}def _(): pass\n", *["\n"] * (end - start - 1)]
            left_out[start] = function
    return short, left_out


def _ends_inside_a_string(text: str) -> bool:
    try:
        parse(text)
    except SyntaxError as error:
        return "unterminated triple-quoted" in error.msg
    return False
