"""The question that a run puts to its reader, and what each answer to it means."""

import re
from dataclasses import dataclass
from typing import Self

from audition.errors import Refusal
from audition.model.agreement import CANDIDATE, CURRENT, Answer, Disagreement, Split
from audition.model.code import Target
from audition.model.review import ReviewedFunction
from audition.model.run import Candidate, Run

NEITHER, ANY = "neither", "any"


@dataclass(frozen=True)
class Choice:
    pick: str  # a group's name, CURRENT, NEITHER, or ANY for "it does not matter"; in a review also CANDIDATE
    expected: str | None = None  # with NEITHER: a Python expression, or `raises Name`
    agent: str | None = None  # the coding agent that answers; None for a person

    def __post_init__(self) -> None:
        if self.expected is not None and self.pick != NEITHER:
            raise Refusal(f"An expected result goes only with the answer `{NEITHER}`.")

    @classmethod
    def of(cls, typed: str, expected: str | None, agent: str | None = None) -> Self:
        """A group's name or a word, in either case."""
        is_word = typed.lower() in (NEITHER, ANY, CURRENT, CANDIDATE)
        return cls(typed.lower() if is_word else typed.upper(), expected, agent)


@dataclass(frozen=True)
class Question:
    """One call with several outcomes: between groups of candidates, or between the base and one candidate."""

    target: Target
    difference: Disagreement
    sides: dict[str, tuple[str, ...]]  # for each outcome that can be picked, the candidates that give it
    split: Split = ()  # how it parts the groups, if it is about those

    def answered_by(self, choice: Choice) -> Answer:
        call = self.difference.call
        if choice.pick in self.sides:
            result = self.difference.results.get(choice.pick, self.difference.current)
            return Answer("group", call, result, agent=choice.agent)
        if choice.pick == NEITHER:
            return Answer("neither", call, choice.expected, agent=choice.agent)
        if not self.split:
            raise Refusal(f"Answer `{CURRENT}` to keep the old outcome, `{CANDIDATE}` for the new one, or `{NEITHER}`.")
        if choice.pick != ANY:
            raise Refusal(f"There is no group {choice.pick}. Answer {', '.join(self.sides)}, {NEITHER} or {ANY}.")
        return Answer("any", call, split=self.split, agent=choice.agent)


def open_question(run: Run, about: Target | None = None) -> Question:
    """The one that parts the groups, or else the first open difference. `about` asks for that function's."""
    if run.agreement and run.agreement.disagreements:
        parting = run.agreement.disagreements[0]
        sides = {group: run.agreement.groups[group] for group in parting.results}
        if parting.current is not None:
            sides[CURRENT] = ()
        return Question(_subject_of(parting, run), parting, sides, run.agreement.split(parting))
    for candidate, function in open_differences(run):
        if about in (None, function.target):
            return Question(function.target, function.differences[0], {CURRENT: (), CANDIDATE: (candidate.id,)})
    raise Refusal(f"Run {run.id} has no open difference, so no question to answer. See `audition show {run.id}`.")


def open_differences(run: Run) -> list[tuple[Candidate, ReviewedFunction]]:
    """Those that a review's page puts to the user: of several changes, the recommended one's."""
    shown = run.candidate(run.recommended or "c1")
    unexplained = shown.review.unexplained if shown.review else ()
    return [(shown, function) for function in unexplained if function.is_open]


def _subject_of(question: Disagreement, run: Run) -> Target:
    """The first function that the call names, or else the first of all."""
    reviews = (candidate.review for candidate in run.passing if candidate.review)
    targets = [*run.targets, *(function.target for review in reviews for function in review.functions)]
    words = re.findall(r"\w+", question.call)
    # Changes to no function can still fail each other's tests. No test is made from such a question.
    return max(targets, key=lambda target: target.plain_name in words, default=Target(run.path, ""))
