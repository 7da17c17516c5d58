"""Follow a module's functions through an edit that leaves it unreadable, as a half-typed line does."""

import dataclasses
import functools
from dataclasses import dataclass

from audition.python.locate import Function, Module
from audition.python.text import indent_of, is_code, same_start, split_lines


@dataclass(frozen=True)
class Edited:
    """A text that does not parse, beside the last one that did."""

    earlier: Module
    text: str

    def untouched(self) -> dict[str, Function]:
        """The functions above and below the edit, where they now are."""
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
