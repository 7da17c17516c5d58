"""The changed code that some compared input must reach, before versions may be called the same.

A set of marks is a number with a byte for each, and each version has its own.
"""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_SHORT = 10  # steps


class Site(NamedTuple):
    """A comparison in the code. Those of several versions that are written alike are one site."""

    left: ast.expr
    operation: str
    right: ast.expr
    is_changed: bool


Sites = Sequence[Mapping[tuple[int, int], Site]]  # for each version, by its statement's mark and its operand's number


class Region(NamedTuple):
    """A statement that every version has, and what is inside it."""

    entrance: Sequence[int]
    inside: Sequence[int]


@dataclass
class Goals:
    within: Sequence[int]  # the marks of the compared code, changed or not
    wanted: list[int]
    reached: list[int]  # all the functions of a comparison share this list, since one's input may run another
    regions: Sequence[Region]
    sites: Sites
    has_current: bool
    _inputs: dict[tuple[int, ...], Sequence[str]] = field(default_factory=dict)  # the shortest on each path

    @property
    def unreached(self) -> list[int]:
        return [wanted & ~reached for wanted, reached in zip(self.wanted, self.reached, strict=True)]

    def nearest(self, version: int, mark: int) -> Sequence[str]:
        """The steps of the shortest input among those that set the last mark before this one. There may be none."""
        before = self.within[version] & ((1 << 8 * mark) - 1)
        near = ((path[version] & before, steps) for path, steps in self._inputs.items() if len(steps) <= _SHORT)
        best = max(near, key=lambda pair: (pair[0].bit_length(), -sum(map(len, pair[1]))), default=(0, ()))
        return best[1] if best[0] else ()

    def add(self, path: tuple[int, ...], steps: Sequence[str]) -> None:
        """`path` has the marks that one input set in each version.

        Unchanged code that a candidate runs where another version does not is newly reached, and becomes a goal too.
        """
        known = self._inputs.get(path)
        self._inputs[path] = min(steps, known or steps, key=lambda each: sum(map(len, each)))
        if known:
            return
        for version, marks in enumerate(path):
            self.reached[version] |= marks
        for region in self.regions:
            entered = [bool(marks & entrance) for marks, entrance in zip(path, region.entrance, strict=True)]
            if not all(entered):
                for version in range(self.has_current, len(path)):
                    if entered[version]:
                        self.wanted[version] |= region.inside[version]
