"""What is shown of a run or a review, apart from where: what happened, what needs a decision, and what to do next.

The terminal, the hover, the panel and the side view all draw this. Its text is plain, with code in backticks, and each
of them escapes it.
"""

from enum import Enum, StrEnum, auto
from typing import NamedTuple, Self

from msgspec.structs import replace

from audition.model import Value
from audition.model.code import Scope
from audition.present.contrast import Contrast
from audition.present.words import some


class Verb(Enum):
    ACCEPT = auto()
    ACCEPT_WITH_TESTS = auto()
    ANSWER = auto()
    REFINE = auto()
    RETRY = auto()
    GENERATE = auto()
    RETURN_TO_RUN = auto()
    SHOW_DIFF = auto()
    SHOW_OUTPUT = auto()
    # Only in an editor.
    CANCEL = auto()
    CONFIGURE = auto()
    REVIEW = auto()
    TRY_AGAIN = auto()


class Step(Value, frozen=True):
    """Something that the user can do. Each face makes a command of it."""

    verb: Verb
    title: str
    run: str | None = None
    candidate: str | None = None
    answer: str | None = None
    scope: Scope | None = None
    difference: str | None = None  # the id of the difference or question that an answer is about


class Look(StrEnum):
    BUSY = auto()
    PASSED = auto()
    RECOMMENDED = auto()
    QUESTION = auto()
    FAILED = auto()
    UNJUDGED = auto()
    PLAIN = auto()


class Place(NamedTuple):
    path: str = ""
    line: int = 0  # from 1; 0 for the whole file

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else ""


NOWHERE = Place()


class Side(Value, frozen=True):
    """One outcome of a call."""

    label: str  # its groups or `current`; for one change, `before` or `after`
    result: Contrast
    members: tuple[str, ...] = ()  # the candidates that gave it
    is_current: bool = False
    choose: Step | None = None

    @property
    def who(self) -> str:
        names = some(self.members, 4 if len(self.members) == 4 else 3)  # "and 1 more" is longer than a candidate's id
        return f"{names}, and the current function" if names and self.is_current else names


class Comparison(Value, frozen=True):
    """A call, and the outcomes that versions gave for it."""

    title: str
    call: str
    sides: tuple[Side, ...]
    is_decision: bool = True
    other_answers: tuple[Step, ...] = ()
    place: Place = NOWHERE
    remark: str = ""
    id: str = ""  # by which it can be answered
    cause: str = ""  # the line of code at its place

    @property
    def heading(self) -> str:
        return f"{self.id} · {self.title}" if self.id else self.title

    @property
    def answers(self) -> tuple[Step, ...]:
        return (*(side.choose for side in self.sides if side.choose), *self.other_answers)


class Member(Value, frozen=True):
    """One of the candidates in a row."""

    name: str
    look: Look
    steps: tuple[Step, ...] = ()  # the first is what a click on its name does
    score: str = ""  # only where the row's candidates differ in it

    @property
    def after_name(self) -> str:
        star = "\N{NO-BREAK SPACE}★" if self.look is Look.RECOMMENDED else ""
        return f"{star} ({self.score})" if self.score else star


class Row(Value, frozen=True):
    text: str
    look: Look = Look.PLAIN
    label: str = ""  # a verdict, with the group if there is one
    members: tuple[Member, ...] = ()
    score: str = ""
    place: Place = NOWHERE
    steps: tuple[Step, ...] = ()


class Section(Value, frozen=True):
    title: str
    rows: tuple[Row, ...]
    is_minor: bool = False  # shown only on request

    @property
    def is_table(self) -> bool:
        return any(row.label for row in self.rows)


class Page(Value, frozen=True):
    title: str
    subtitle: str
    status: str  # what happened
    look: Look = Look.PLAIN
    advice: str = ""  # what follows from it
    steps: tuple[Step, ...] = ()  # the likeliest first
    problems: tuple[Row, ...] = ()  # what needs attention, and is no comparison
    comparisons: tuple[Comparison, ...] = ()
    sections: tuple[Section, ...] = ()
    notes: tuple[str, ...] = ()
    figures: tuple[str, ...] = ()

    @property
    def leading(self) -> tuple[Comparison, ...]:
        """The comparisons that deserve the first glance: the decisions, if there are any. The rest follow them."""
        decisions = [number for number, shown in enumerate(self.comparisons, 1) if shown.is_decision]
        return self.comparisons[: decisions[-1]] if decisions else self.comparisons

    @property
    def further(self) -> tuple[Comparison, ...]:
        return self.comparisons[len(self.leading) :]

    @property
    def answers(self) -> tuple[Step, ...]:
        """To the first question."""
        return next((comparison.answers for comparison in self.comparisons if comparison.answers), ())

    def without_answers(self) -> Self:
        def closed(shown: Comparison) -> Comparison:
            return replace(shown, sides=tuple(replace(side, choose=None) for side in shown.sides), other_answers=())

        return replace(self, comparisons=tuple(map(closed, self.comparisons)))

    def shortened(self, decisions: int, rows: int) -> Self:
        """With a count in place of whatever goes beyond these limits. A table of candidates stays whole."""
        sections = [
            section if section.is_table else replace(section, rows=_first(section.rows, rows))
            for section in self.sections
            if not section.is_minor
        ]
        comparisons = self.comparisons[:decisions]
        if more := self.comparisons[decisions:]:
            listed = tuple(Row(shown.heading, Look.QUESTION, place=shown.place) for shown in more)
            sections.insert(0, Section("Further differences", _first(listed, rows)))
        problems = _first(self.problems, decisions)
        return replace(self, problems=problems, comparisons=comparisons, sections=tuple(sections))


def _first(rows: tuple[Row, ...], count: int) -> tuple[Row, ...]:
    return (*rows[:count], Row(f"… and {len(rows) - count:,} more")) if len(rows) > count + 1 else rows
