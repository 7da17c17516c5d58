"""What tells one change of behaviour from another: its cause, how the outcome turns, and its way through the code."""

from enum import StrEnum
from typing import NamedTuple

from audition.model import Value, digest
from audition.model.code import Target

OTHER_TYPE = "type"  # a test of another number says nothing of a number that has become None


class Point(NamedTuple):
    """A statement, or one way of a branch."""

    path: str
    line: int
    column: int
    branch: str = ""


class Hunk(Value, frozen=True):
    """Some changed lines that can be put back by themselves."""

    path: str
    start: int  # line indexes in the candidate's file. They are equal where lines were only removed
    end: int
    old_start: int  # in the base's file
    old: tuple[str, ...]
    new: tuple[str, ...]
    function: Target | None = None  # that holds it, or that it adds
    bare: tuple[str, ...] = ()  # `new` without its comments, where it is known which those are

    @property
    def digest(self) -> str:
        new = tuple(filter(None, self.bare)) or self.new
        return digest(repr((self.path, self.function and self.function.name, self.old, new)))

    def holds(self, point: Point) -> bool:
        return point.path == self.path and self.start < point.line <= self.end

    def held(self, point: Point) -> bool:
        """For a point of the base."""
        return point.path == self.path and self.old_start < point.line <= self.old_start + len(self.old)


Hunks = tuple[Hunk, ...]  # that are put back together


class End(StrEnum):
    """How a step ends."""

    RETURNS = "returns"
    REFUSES = "refuses"  # it raises on purpose
    CRASHES = "crashes"  # it raises by accident, or hangs


class Turn(Value, frozen=True):
    """How an outcome changes, apart from its values."""

    kind: str  # a `Kind`
    before: End
    after: End
    topic: str = ""  # of an effect or a log, such as rows or signals. Of a result, it may be OTHER_TYPE


class Way(Value, frozen=True):
    """Changed statements and branches, in the base and in the candidate."""

    old: frozenset[Point] = frozenset()
    new: frozenset[Point] = frozenset()

    def __or__(self, other: "Way") -> "Way":
        return Way(self.old | other.old, self.new | other.new)

    def lies_in(self, other: "Way") -> bool:
        return self.old <= other.old and self.new <= other.new


class Trace(Value, frozen=True):
    """What is known of how one candidate comes to differ from the base on one input."""

    turn: Turn
    way: Way  # only those parts of it that go with differing
    causes: tuple[Hunks, ...]  # it goes away without any one of these. Empty if that is not known
    is_odd: bool  # the input is of other types than the tests' own and the declared ones
    is_in_a_detail: bool = False  # of the outcome, such as one header of a response
    is_second_hand: bool = False  # the trial's own code breaks on a result


class TestTrace(Value, frozen=True):
    """What one test's own steps do in the base and in a candidate."""

    turns: frozenset[Turn] = frozenset()
    way: Way = Way()

    def __or__(self, other: "TestTrace") -> "TestTrace":
        return TestTrace(self.turns | other.turns, self.way | other.way)
