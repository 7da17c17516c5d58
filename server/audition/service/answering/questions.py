"""The questions that a run puts to its reader, and what each answer to one means."""

import re
from dataclasses import dataclass
from typing import Self

from audition.errors import Refusal
from audition.model.agreement import CANDIDATE, CURRENT, Agreement, Answer, Difference, Disagreement, Split
from audition.model.code import Target
from audition.model.run import Candidate, Run
from audition.model.strength import Flaw
from audition.service.checking.answered import answer_to, identity_of

NEITHER, ANY = "neither", "any"
BEFORE, AFTER = "before", "after"  # what the screen calls the two sides of one change
_WORDS = {BEFORE: CURRENT, AFTER: CANDIDATE, CURRENT: CURRENT, CANDIDATE: CANDIDATE, NEITHER: NEITHER, ANY: ANY}


@dataclass(frozen=True)
class Choice:
    pick: str  # a group's name, CURRENT, CANDIDATE, NEITHER, or ANY for "it does not matter"
    expected: str | None = None  # with NEITHER: a Python expression, or `raises Name`
    agent: str | None = None  # the coding agent that answers; None for a person

    def __post_init__(self) -> None:
        if self.expected is not None and self.pick != NEITHER:
            raise Refusal(f"An expected result goes only with the answer `{NEITHER}`.")

    @classmethod
    def of(cls, typed: str, expected: str | None, agent: str | None = None) -> Self:
        """A group's name or a word, in either case."""
        return cls(_WORDS.get(typed.lower(), typed.upper()), expected, agent)


@dataclass(frozen=True)
class Question:
    """One call with several outcomes: between groups of candidates, or between the base and one candidate."""

    id: str  # as it is shown
    target: Target
    difference: Disagreement
    sides: dict[str, tuple[str, ...]]  # for each outcome that can be picked, the candidates that give it
    split: Split = ()  # how it parts the groups, if it is about those
    identity: str = ""  # of the difference from the base, if it is about one
    is_about_a_flaw: bool = False  # then it has one outcome, which is the code's own

    def answered_by(self, choice: Choice) -> Answer:
        call, agent = self.difference.call, choice.agent
        if choice.pick in self.sides:
            result = self.difference.results.get(choice.pick, self.difference.current)
            return Answer("group", call, result, agent=agent, identity=self.identity)
        if choice.pick == NEITHER:
            return Answer("neither", call, choice.expected, agent=agent, identity=self.identity)
        if choice.pick == ANY:
            return Answer("any", call, split=self.split, agent=agent, identity=self.identity)
        if self.is_about_a_flaw:
            test = (
                f"`{AFTER}` to add its test, `{NEITHER}` if that result is wrong, or " if self.difference.checks else ""
            )
            raise Refusal(f"Answer {self.id} with {test}`{ANY}` if it does not matter.")
        if self.split:
            raise Refusal(f"There is no group {choice.pick}. Answer {', '.join(self.sides)}, {NEITHER} or {ANY}.")
        raise Refusal(
            f"Answer `{BEFORE}` to keep the old outcome, `{AFTER}` for the new one, `{NEITHER}`, "
            f"or `{ANY}` if it does not matter."
        )

    def is_settled_by(self, answer: Answer) -> bool:
        return answer.identity == self.identity and bool(self.identity or answer.call == self.difference.call)


def question_in(run: Run, name: str | None = None) -> Question:
    """The one with that id. With none, the first that parts the groups, or else the first open difference."""
    if (name := first_open(run) if name is None else name) is None:
        raise Refusal(f"Run {run.id} has no open difference, so no question to answer. See `audition show {run.id}`.")
    agreement, name = run.agreement or Agreement({}, 0), name.strip().lower()
    for disagreement in agreement.disagreements:
        if disagreement.id == name:
            return _among_groups(run, agreement, disagreement)
    flaws = {flaw.id: (each, flaw) for each in run.candidates for flaw in each.flaws}
    if name in flaws:
        return _about_a_flaw(*flaws[name])
    pairs = [(candidate, found) for candidate in run.candidates for found in run.differences_of(candidate)]
    named = [(candidate, found) for candidate, found in pairs if name in (found.id, f"{candidate.id}:{found.id}")]
    if len({identity_of(found) for _, found in named}) == 1:
        return _against_base(run, *named[0])
    if named:
        choices = " or ".join(id_of(run, *pair) for pair in named)
        raise Refusal(f"Several candidates have a difference {name}. Say which: {choices}.")
    known = [
        *(disagreement.id for disagreement in agreement.disagreements),
        *(id_of(run, *pair) for pair in pairs),
        *flaws,
    ]
    raise Refusal(f"Run {run.id} has no difference or question `{name}`. It has {', '.join(known) or 'none'}.")


def first_open(run: Run, function: Target | None = None) -> str | None:
    """Its id. Of several candidates, only the recommended one's differences are put to the user."""
    if run.agreement and run.agreement.disagreements:
        return run.agreement.disagreements[0].id
    if not run.candidates:
        return None
    shown = run.candidate(run.recommended or "c1")
    unexplained = [found for found in run.differences_of(shown) if needs_an_answer(run, found)]
    wanted = [found for found in unexplained if function in (None, found.function)]
    first = min(wanted, key=lambda found: not found.is_open, default=None)
    return id_of(run, shown, first) if first else None


def needs_an_answer(run: Run, difference: Difference) -> bool:
    """One that a failing test runs may still be meant. But once its own answer's test fails, the code must change."""
    return difference.is_unexplained and not (difference.caught_by and answer_to(difference, run.answers))


def id_of(run: Run, candidate: Candidate, difference: Difference) -> str:
    """Each candidate numbers its own differences."""
    return difference.id if len(run.candidates) == 1 else f"{candidate.id}:{difference.id}"


def _among_groups(run: Run, agreement: Agreement, disagreement: Disagreement) -> Question:
    sides = {group: agreement.groups[group] for group in disagreement.results}
    if disagreement.current is not None:
        sides[CURRENT] = ()
    target = _subject_of(disagreement.call, run)
    return Question(disagreement.id, target, disagreement, sides, agreement.split(disagreement))


def _against_base(run: Run, candidate: Candidate, found: Difference) -> Question:
    outcomes = Disagreement(found.call, {CURRENT: found.current, CANDIDATE: found.candidate}, found.checks)
    target, sides = found.function or _subject_of(found.call, run), {CURRENT: (), CANDIDATE: (candidate.id,)}
    return Question(id_of(run, candidate, found), target, outcomes, sides, identity=identity_of(found))


def _about_a_flaw(candidate: Candidate, flaw: Flaw) -> Question:
    outcome = Disagreement(
        flaw.call or flaw.code, {CANDIDATE: flaw.result}, {CANDIDATE: flaw.check} if flaw.check else {}
    )
    sides: dict[str, tuple[str, ...]] = {CANDIDATE: (candidate.id,)} if flaw.check else {}
    return Question(flaw.id, flaw.function, outcome, sides, identity=flaw.identity, is_about_a_flaw=True)


def _subject_of(call: str, run: Run) -> Target:
    """The first function that the call names, or else the first of all."""
    reviews = (candidate.review for candidate in run.passing if candidate.review)
    targets = [*run.targets, *(function.target for review in reviews for function in review.functions)]
    words = re.findall(r"\w+", call)
    return max(targets, key=lambda target: target.plain_name in words, default=Target(run.path, ""))
