"""Answer a run's first question: the answer becomes a test, and the same candidates face it in a child run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.agreement import CANDIDATE, CURRENT, Agreement, Answer, Check, Disagreement
from audition.model.code import Target
from audition.model.run import Run, State
from audition.service.answering import user_tests
from audition.service.answering.expected import none_of
from audition.service.answering.user_tests import Answered
from audition.service.checking.check import RunSession
from audition.service.checking.progress import Publish
from audition.service.checkout import Checkout
from audition.service.editor import Editor
from audition.service.runs.child import check_again, child_of, spec_for_child
from audition.settings import Settings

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


async def answer(
    checkout: Checkout, run: Run, choice: Choice, settings: Settings, editor: Editor, publish: Publish
) -> Answered:
    spec = spec_for_child(checkout, run, settings)
    agreement, question = asked(run, choice)
    given = replace(as_answer(agreement, question, choice), agent=choice.agent)
    if choice.pick == ANY:  # no test is new, so the evidence carries over
        child = child_of(run, spec, publish, given)
        own = {name: getattr(child.run, name) for name in ("id", "started", "parent", "answers")}
        child.run = replace(run, agreement=replace(agreement, disagreements=agreement.disagreements[1:]), **own)
        return Answered(child.finish(State.DONE, checkout.store), None)

    tests = run.selection.tests if run.selection else ()
    target = subject_of(question, run.targets)
    check = user_tests.in_style(as_test(checkout, target, question, choice), run.environment)
    edit = user_tests.adding(checkout, target, tests, [check])
    spec = spec_for_child(user_tests.seeing(checkout, edit), run, settings)
    child = child_of(run, spec, publish, given)

    async def check_the_new_test(session: RunSession) -> None:
        passing = {candidate.id for candidate in (await session.verdicts()).passing}
        if choice.pick in agreement.groups and passing.isdisjoint(agreement.groups[choice.pick]):
            raise Refusal(
                f"Group {choice.pick} itself fails the test made from that answer, so it was not added. "
                "The result may depend on what earlier tests leave behind. Write the test yourself."
            )
        if passing >= {candidate.id for candidate in run.passing}:
            child.notice(f"The new test in {edit.path} rejected no candidate. Check that the suite runs it.")

    checking = check_again(run, spec, child, then=check_the_new_test)
    return await user_tests.written_after(checking, child, checkout, edit, editor)


def subject_of(question: Disagreement, targets: Sequence[Target]) -> Target:
    """The first target that the question's call names, or else the first of all."""
    return max(targets, key=lambda own: own.plain_name in re.findall(r"\w+", question.call))


def as_test(checkout: Checkout, target: Target, question: Disagreement, choice: Choice) -> Check:
    if choice.pick == NEITHER and question.checks:
        return none_of(checkout, target, question, choice.expected)
    if (check := question.checks.get(choice.pick)) is None:
        raise Refusal(
            f"That answer about {question.call.splitlines()[-1].strip()} cannot be written as a test. "
            "Write one yourself, or accept the candidate that you want."
        )
    return check


def asked(run: Run, choice: Choice) -> tuple[Agreement, Disagreement]:
    if not (run.agreement and run.agreement.disagreements):
        raise Refusal(f"Run {run.id} has no question to answer. See `audition show {run.id}`.")
    question = run.agreement.disagreements[0]
    sides = [*question.results, *[CURRENT] * (question.current is not None)]
    if choice.pick not in (*sides, NEITHER, ANY):
        raise Refusal(f"Run {run.id} has no group {choice.pick}. Answer {', '.join(sides)}, {NEITHER} or {ANY}.")
    return run.agreement, question


def as_answer(agreement: Agreement, question: Disagreement, choice: Choice) -> Answer:
    if choice.pick == ANY:
        return Answer("any", question.call, split=agreement.split(question))
    if choice.pick == NEITHER:
        return Answer("neither", question.call, choice.expected)
    return Answer("group", question.call, question.results.get(choice.pick, question.current))
