"""What a pass is worth: how new code fares on other inputs, and which mistakes in it the tests would notice."""

from enum import StrEnum

from audition.model import Value, digest
from audition.model.agreement import Check
from audition.model.code import Target

_WEAK_SHARE = 0.25  # of the mutants that are known to matter


class FlawKind(StrEnum):
    CRASH = "crash"  # a new function raises by accident, or hangs
    IDLE_PARAMETER = "idle parameter"  # nothing that it is given can have an effect
    UNNOTICED = "unnoticed"  # a mistake that would pass the tests


class Flaw(Value, frozen=True):
    """In new code or in its tests. It stops only a strict review."""

    kind: FlawKind
    function: Target
    line: int
    code: str  # that line, or the parameter's name
    call: str = ""
    result: str = ""
    mutant: str = ""  # the line with the mistake in it
    mistake: str = ""  # the same in words, such as "with `a > b` for `a >= b`"
    mutant_result: str = ""
    check: Check | None = None  # holds the call to its result
    legend: tuple[str, ...] = ()  # what each name in the call is
    id: str = ""
    is_waived: bool = False

    @property
    def identity(self) -> str:
        """The same in a later review, for as long as the line's text is."""
        return digest(repr((self.kind.value, str(self.function), self.code, self.mutant)))


class MutantCount(Value, frozen=True):
    """The rest of those that were tried passed the tests, and no call showed that they behave otherwise."""

    made: int = 0
    tried: int = 0
    noticed: int = 0  # a test failed
    missed: int = 0  # the tests passed, and a call showed a difference

    def __add__(self, other: "MutantCount") -> "MutantCount":
        return MutantCount(
            self.made + other.made, self.tried + other.tried, self.noticed + other.noticed, self.missed + other.missed
        )

    @property
    def is_too_weak(self) -> bool:
        return self.missed > 1 and self.missed >= _WEAK_SHARE * (self.noticed + self.missed)


class Strength(Value, frozen=True):
    flaws: tuple[Flaw, ...] = ()
    counts: dict[str, MutantCount] = {}  # by function, as `path::name`
    untried: tuple[Target, ...] = ()  # the new functions that no input of their own types was run on
    gap: str | None = None  # why the work was not done, or not to its end

    @property
    def mutants(self) -> MutantCount:
        return sum(self.counts.values(), MutantCount())

    def count_in(self, function: Target | None) -> MutantCount:
        """With None, in all of them."""
        return self.counts.get(str(function), MutantCount()) if function else self.mutants

    @property
    def is_sound(self) -> bool:
        """Enough for a strict review."""
        return not (self.gap or self.open_flaws())

    def open_flaws(self, kind: FlawKind | None = None, function: Target | None = None) -> list[Flaw]:
        unwaived = (flaw for flaw in self.flaws if not flaw.is_waived)
        return [flaw for flaw in unwaived if kind in (None, flaw.kind) and function in (None, flaw.function)]


class IdleTest(Value, frozen=True):
    """A new test whose assertions cannot fail."""

    test: str
    line: int
    why: str
