"""What a review finds out about a change that anyone may have made."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal

from msgspec.structs import replace

from audition.model import Value
from audition.model.agreement import Check, Difference, Unreached
from audition.model.checks import Ending
from audition.model.code import Target
from audition.model.problems import Code, Problem
from audition.model.strength import IdleTest

WORKING_TREE, STAGED = "working tree", "staged changes"
# These remarks leave no Python code unexamined, so a strict review can be clear with them.
_NOT_ABOUT_CODE = (Code.UNREAD_FILES, Code.OUT_OF_REACH)


class AddedTest(Value, frozen=True):
    """A test that an answer made, and that every candidate of the review therefore has."""

    path: str
    function: str  # the name of what it tests
    check: Check


class ReviewRequest(Value, frozen=True):
    sources: tuple[str, ...] = ()  # revisions, folders and patch files, as the user wrote them
    folder: str = "."  # from which those paths start
    base: str | None = None
    strict: bool = False
    added_tests: tuple[AddedTest, ...] = ()
    staged: bool = False  # with no sources, the index in place of the working tree
    since: str | None = None  # in HEAD's place, the checkout as it was frozen when an agent's turn began


class Baseline(Value, frozen=True):
    """What a review's candidates are held against."""

    request: ReviewRequest
    commit: str
    head: str  # as it was then
    path: str  # a changed file, whose folder decides the settings and the interpreter
    messages: str = ""  # of the reviewed commits

    @property
    def is_start_of_turn(self) -> bool:
        """Whether it is the checkout as an agent found it, and not HEAD."""
        return bool(self.request.since) and self.commit != self.head

    @property
    def is_during_a_merge(self) -> bool:
        """Whether it is HEAD with all that an unfinished merge brings. Nothing else moves it from HEAD unasked."""
        return self.commit != self.head and not (self.request.sources or self.request.base or self.request.since)


class Behaviour(StrEnum):
    DIFFERS = "differs"
    SAME = "same"
    PARTLY_COMPARED = "partly compared"
    NOT_MEASURED = "not measured"
    UNTESTED = "untested"
    NEW = "new"
    REMOVED = "removed"


ALIKE = (Behaviour.SAME, Behaviour.PARTLY_COMPARED)  # compared, and no difference was found


class Extent(StrEnum):
    """How far one thing that a change touches was examined. The first two need evidence; all else is the third."""

    EXAMINED = "examined"
    OUT_OF_REACH = "out of the tests' reach"  # Audition did its whole job, but no input reached some of it
    NOT_CHECKED = "not checked"  # Audition could not do its job


class Reason(StrEnum):
    """Why a function is listed."""

    CODE = "code"
    WORDING = "wording"  # only its docstring changed, or it is a stub on both sides, so there is nothing to run
    READS = "reads"  # its own code is unchanged, but reads a changed constant, import or class attribute


class UntestedStatement(Value, frozen=True):
    line: int
    text: str


class ReviewedFunction(Value, frozen=True):
    target: Target
    behaviour: Behaviour  # NOT_MEASURED with no obstacle until it has been compared
    line: int = 0  # of its `def`, from 1; 0 if it was removed
    digest: str = ""  # of its text
    reason: Reason = Reason.CODE
    moved_from: str | None = None
    inputs: int = 0
    calls: int = 0  # how many of the inputs are the tests' own calls
    obstacle: str | None = None
    limits: tuple[str, ...] = ()
    shown_by: tuple[str, ...] = ()  # tests that show one of its differences, or that run it if it is new
    caught_by: tuple[str, ...] = ()  # failing tests that run it
    untested: tuple[UntestedStatement, ...] = ()  # the changed statements that no test ran
    gaps: tuple[str, ...] = ()  # what was left uncompared, though nothing went wrong
    unreached: tuple[Unreached, ...] = ()

    @property
    def former_target(self) -> Target:
        """Where the base has it."""
        return Target(self.moved_from or self.target.path, self.target.name)

    @property
    def extent(self) -> Extent:
        if self.behaviour is Behaviour.NOT_MEASURED:
            return Extent.OUT_OF_REACH if self.gaps else Extent.NOT_CHECKED
        if self.obstacle:  # it differs, and the search for further differences then failed
            return Extent.NOT_CHECKED
        if (
            self.untested
            or self.unreached
            or self.gaps
            or self.behaviour in (Behaviour.PARTLY_COMPARED, Behaviour.UNTESTED)
        ):
            return Extent.OUT_OF_REACH
        return Extent.EXAMINED

    @property
    def is_waiting(self) -> bool:
        return self.behaviour is Behaviour.NOT_MEASURED and self.obstacle is None


class TestChange(Value, frozen=True):
    """One of the base's tests that no longer runs as it did."""

    test: str
    change: Literal["edited", "skipped", "removed"]
    as_it_was: Ending  # how the base's version ends on the candidate's code
    message: str = ""
    hides_a_failure: bool = False  # it passed on the base, would fail now, and nothing explains that


class Review(Value, frozen=True):
    """What was found in one candidate."""

    source: str
    functions: tuple[ReviewedFunction, ...] = ()
    test_changes: tuple[TestChange, ...] = ()
    already_failing: tuple[str, ...] = ()  # on the base too
    newly_failing: tuple[str, ...] = ()  # the base's own tests, which it leaves as they are and now fails
    flaky: tuple[str, ...] = ()
    idle_tests: tuple[IdleTest, ...] = ()
    failing_on_base: tuple[str, ...] = ()  # of its new and edited tests
    on_others_tests: dict[str, tuple[int, int]] = {}  # by candidate: how many of its new tests this passes, of how many
    remarks: tuple[Problem, ...] = ()  # on the files that are out of the tests' or the comparison's reach
    modes: dict[str, str] = {}  # git's, for each file that it makes executable, or no longer so
    left_out: tuple[str, ...] = ()  # changed paths that its edits lack: links, submodules, filtered and huge files
    unchecked: tuple[Problem, ...] = ()  # the files and tests that Audition could not check, each with the cause
    differences: tuple[Difference, ...] = ()  # one for each change of behaviour, the gravest first

    def differences_in(self, function: Target) -> list[Difference]:
        """A function may differ and have none, if the cause lies in another."""
        return [difference for difference in self.differences if difference.function == function]

    @property
    def compared(self) -> list[ReviewedFunction]:
        """The functions that the base has too, and whose behaviour may have changed."""
        in_both = (f for f in self.functions if f.behaviour not in (Behaviour.NEW, Behaviour.REMOVED))
        return [function for function in in_both if function.reason is not Reason.WORDING]

    def with_functions(self, functions: Iterable[ReviewedFunction]) -> "Review":
        """Each takes the place of the one with its target."""
        by_target = {function.target: function for function in (*self.functions, *functions)}
        return replace(self, functions=tuple(by_target.values()))

    @property
    def extent(self) -> Extent:
        """That of its least examined part."""
        extents = {function.extent for function in self.functions}
        if self.unchecked or Extent.NOT_CHECKED in extents:
            return Extent.NOT_CHECKED
        if Extent.OUT_OF_REACH in extents or any(remark.code not in _NOT_ABOUT_CODE for remark in self.remarks):
            return Extent.OUT_OF_REACH
        return Extent.EXAMINED

    def is_clear(self, strict: bool) -> bool:
        """Whether nothing here needs a decision. The tests' verdict is not part of this."""
        if any(difference.is_unexplained for difference in self.differences):
            return False
        if self.idle_tests or any(change.hides_a_failure for change in self.test_changes):
            return False
        if strict:
            differs = any(function.behaviour is Behaviour.DIFFERS for function in self.functions)
            return self.extent is Extent.EXAMINED and not differs
        return self.extent is not Extent.NOT_CHECKED
