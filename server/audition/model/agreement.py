"""How the passing candidates compare in behaviour, and what a person said about that."""

from enum import StrEnum
from typing import Literal

from audition.model import Value
from audition.model.causes import TestTrace, Trace
from audition.model.code import Target

CURRENT, CANDIDATE = "current", "candidate"  # the two sides of a difference
HOLDS = "True"  # the outcome of a condition that is met
Split = tuple[tuple[str, ...], ...]  # candidate ids, parted by how they behave on one input


class Check(Value, frozen=True):
    """The body of a test that holds a function to one result."""

    body: str
    imports: tuple[str, ...] = ()
    file: str | None = None  # the test file whose names it uses, and where it must therefore go
    like: str | None = None  # the test in that file whose class it needs
    case_module: str | None = None  # for a project without pytest, the module whose TestCase a new class should extend
    name: str = ""  # of the test, once it has been given one
    header: str = ""  # the decorators and the fixtures that it needs, as a function with no body


class Trial(Value, frozen=True):
    """An input, as a few lines of code that every version can run."""

    steps: tuple[str, ...]
    home: str  # the id of the test, or the path of the module, whose names it uses
    in_test: bool = False  # it needs that test's fixtures


class Disagreement(Value, frozen=True):
    call: str  # code, whose last line gives the results
    results: dict[str, str]  # by group
    checks: dict[str, Check] = {}  # by group or CURRENT, for the results that can be written as a test
    current: str | None = None  # in a question among groups, what the current function gives
    id: str = ""  # within its run
    legend: tuple[str, ...] = ()  # what each name in the call is


class Kind(StrEnum):
    """Of a difference, the gravest first."""

    CRASH = "crash"  # it worked, and now raises by accident or hangs
    RESULT = "result"  # another result, state or deliberate exception
    EFFECT = "effect"  # files, rows, signals, calls on mocks, output
    COST = "cost"  # queries, or time that grows otherwise with the input
    LOG = "log"  # log records and warnings
    WORDING = "wording"  # the same exception with another message

    @property
    def rank(self) -> int:
        return list(Kind).index(self)


class Cause(Value, frozen=True):
    """The changed line that brings a difference about."""

    path: str
    line: int  # in the candidate, from 1. For lines that were removed, the one that now stands in their place
    code: str  # that line, or the first that was removed
    digest: str  # of the old and the new text of the changed lines around it

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class Difference(Value, frozen=True):
    """One change of behaviour between the base and a candidate, shown by a call with two outcomes."""

    call: str
    current: str
    candidate: str
    id: str = ""  # within its candidate
    kind: Kind = Kind.RESULT
    is_minor: bool = False  # it needs no decision by its kind, as a wording or a gain in cost does not
    cause: Cause | None = None
    function: Target | None = None  # that has the cause, or else that shows it
    identity: str = ""  # the same in a later review, for as long as the cause's text is
    shown_by: tuple[str, ...] = ()  # the change's tests that show this very difference, so that it is meant
    caught_by: tuple[str, ...] = ()  # failing tests that run its function
    is_waived: bool = False  # someone said that it does not matter
    checks: dict[str, Check] = {}  # by CURRENT and CANDIDATE, for the outcomes that can be written as a test
    legend: tuple[str, ...] = ()  # what each name in the call is
    is_asked_for: bool | None = None  # by the intent, in a model's opinion

    @property
    def is_unexplained(self) -> bool:
        """It matters, and nothing says that it was meant."""
        return not (self.is_minor or self.shown_by or self.is_waived)

    @property
    def is_open(self) -> bool:
        """It needs an answer."""
        return self.is_unexplained and not self.caught_by


class Unreached(Value, frozen=True):
    """A changed statement that no compared input ran, or a way that a changed branch never took."""

    path: str
    line: int
    code: str
    way: str = ""  # "true" or "false" for a condition, "evaluated" for a lambda's body or a comprehension's item
    is_in_base: bool = False  # only the base has it, and the line is the base's
    nearest: str = ""  # an input that ran the code just before it, if a short one did


class Coverage(Value, frozen=True):
    """How far one comparison got, so that a later one of the very same versions can go on from there."""

    key: str  # a digest of those versions, and of what was compared in them
    wanted: tuple[tuple[int, ...], ...]  # for each version, the numbers of the marks that are goals
    reached: tuple[tuple[int, ...], ...]
    was_searched: bool  # inputs were varied too


class Tried(Value, frozen=True):
    """What one candidate does on code that someone gave."""

    call: str
    candidate: str | None = None  # None where it did not run
    current: str | None = None
    why_not: str | None = None  # why this compares nothing of the change
    is_from_intent: bool = False  # it comes from the text that says what the change is for
    is_like_current: bool = False  # it runs the changed functions, and all that it gives and leaves is the same
    is_a_condition: bool = False  # a model says that it gives True once the intent is carried out

    @property
    def holds(self) -> bool:
        return self.candidate == HOLDS

    @property
    def is_a_test_of_the_intent(self) -> bool:
        """It is one only if the base was seen to fail it."""
        return self.is_a_condition and self.current not in (None, HOLDS) and not self.why_not


class Agreement(Value, frozen=True):
    groups: dict[str, tuple[str, ...]]  # candidate ids by group name, largest group first
    inputs: int  # how many inputs were compared; 0 means that behaviour was not measured
    disagreements: tuple[Disagreement, ...] = ()  # the one most worth asking about comes first
    differences: dict[str, tuple[Difference, ...]] = {}  # by candidate id
    obstacle: str | None = None  # why behaviour was not measured, or not to the end; None if there was one program
    calls: int = 0  # how many of the inputs are the tests' own calls
    limits: tuple[str, ...] = ()  # what else is worth saying of the comparison
    witnesses: tuple[Trial, ...] = ()  # the inputs that showed a difference, from which a child run starts
    gaps: tuple[str, ...] = ()  # as in an `Observation`
    unreached: dict[str, tuple[Unreached, ...]] = {}  # by candidate id, for those that seem to be like another version

    @property
    def is_whole(self) -> bool:
        """Whether the versions that were not told apart may be said to agree."""
        return bool(self.inputs) and not (self.gaps or self.obstacle or self.unreached)

    def group_of(self, candidate: str) -> str | None:
        return next((name for name, members in self.groups.items() if candidate in members), None)

    def split(self, disagreement: Disagreement) -> Split:
        sides: dict[str, tuple[str, ...]] = {}
        for group, result in disagreement.results.items():
            sides[result] = (*sides.get(result, ()), *self.groups[group])
        return tuple(sides.values())


class Answer(Value, frozen=True):
    """What someone said that one call should give."""

    kind: Literal["group", "neither", "any", "example"]
    call: str
    result: str | None = None
    split: Split = ()
    agent: str | None = None  # the coding agent that said so; None for a person
    identity: str = ""  # of the difference that it answers
    test: str = ""  # that was made of it, as `path::name`, in whichever class


class Result(Value, frozen=True):
    """One way of behaving on one input."""

    shown: str
    programs: tuple[int, ...]  # those that behave so, by their place among the compared
    check: Check | None = None
    kind: Kind = Kind.RESULT  # of its difference from the first result
    is_minor: bool = False


class Finding(Value, frozen=True):
    call: str
    results: tuple[Result, ...]  # a program that never got this input is in none of them
    trial: Trial | None = None
    traces: dict[int, tuple[Trace, ...]] = {}  # by program, one for each cause of its difference from the base
    legend: tuple[str, ...] = ()  # what each name in the call is

    @property
    def kind(self) -> Kind:
        """The gravest."""
        return min((result.kind for result in self.results[1:]), key=lambda kind: kind.rank, default=Kind.RESULT)

    def result_of(self, program: int) -> Result | None:
        return next((result for result in self.results if program in result.programs), None)

    def parts(self, one: int, other: int) -> bool:
        results = self.result_of(one), self.result_of(other)
        return None not in results and results[0] is not results[1]


class Observation(Value, frozen=True):
    """What running several programs on the same inputs showed."""

    inputs: int = 0
    calls: int = 0
    findings: tuple[Finding, ...] = ()  # the most telling first
    obstacle: str | None = None  # why Audition could not do its job, whatever it had compared until then
    limits: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()  # why finding no difference does not make them the same, as when there was no search
    in_tests: dict[tuple[str, int], TestTrace] = {}  # by test and program
    unreached: dict[int, tuple[Unreached, ...]] = {}  # by program
    coverage: Coverage | None = None
