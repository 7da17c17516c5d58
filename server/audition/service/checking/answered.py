"""What earlier answers mean for a run's differences and questions."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from audition.model.agreement import Answer, Difference, Disagreement
from audition.model.checks import Ending
from audition.model.run import Candidate, Run
from audition.model.strength import Flaw
from audition.model.test_id import TestId
from audition.storage.waivers import Waivers

Asked = TypeVar("Asked", Difference, Disagreement, Flaw)


def with_answers(run: Run, parent: Run | None, waivers: Waivers) -> Run:
    """Each difference and question keeps the id that the parent showed, and one that was answered is not open."""
    run = replace(run, answers=(*run.answers, *_waived_earlier(run, waivers)))
    earlier = {candidate.id: parent.differences_of(candidate) for candidate in parent.candidates} if parent else {}
    flaws = iter(_with_ids(run.flaws, parent.flaws if parent else (), "m", lambda flaw: flaw.identity))
    candidates, of_samples = [], {}
    for candidate in run.candidates:
        numbered = _with_ids(run.differences_of(candidate), earlier.get(candidate.id, ()), "d", identity_of)
        differences = tuple(_answered(difference, candidate, run.answers) for difference in numbered)
        if candidate.review:
            candidate = replace(candidate, review=replace(candidate.review, differences=differences))
        elif differences:
            of_samples[candidate.id] = differences
        candidates.append(_with_flaws_answered(candidate, flaws, run.answers))
    if (agreement := run.agreement) is not None:
        asked = parent.agreement.disagreements if parent and parent.agreement else ()
        questions = _with_ids(agreement.disagreements, asked, "q", lambda question: question.call)
        agreement = replace(agreement, disagreements=questions, differences=agreement.differences | of_samples)
    return replace(run, candidates=tuple(candidates), agreement=agreement)


def identity_of(difference: Difference) -> str:
    """One whose cause is unknown is known only by what was seen."""
    return difference.identity or repr((difference.call, difference.current, difference.candidate))


def answer_to(difference: Difference, answers: Sequence[Answer]) -> Answer | None:
    """The latest. One to a question among candidates speaks for their differences from the base on the same call."""
    for answer in reversed(answers):
        if answer.identity == identity_of(difference) or (not answer.identity and answer.call == difference.call):
            return answer
    return None


def is_test_of(answer: Answer, test: str) -> bool:
    """A class's subclasses run its tests too, under their own names."""
    found = TestId.of(test)
    return answer.test == f"{found.file}::{found.name}"


def _waived_earlier(run: Run, waivers: Waivers) -> Iterator[Answer]:
    """A waiver that applies becomes one of the review's answers, so that its page and its record say who gave it."""
    reviews = (candidate.review for candidate in run.candidates if candidate.review)
    differences = {identity_of(difference): difference for review in reviews for difference in review.differences}
    for identity, difference in differences.items():
        if identity in waivers and not answer_to(difference, run.answers):
            yield Answer("any", difference.call, agent=waivers[identity], identity=identity)
    answered = {answer.identity for answer in run.answers}
    for flaw in run.flaws:
        if flaw.identity in waivers and flaw.identity not in answered:
            yield Answer("any", flaw.call or flaw.code, agent=waivers[flaw.identity], identity=flaw.identity)


def _with_flaws_answered(candidate: Candidate, numbered: Iterator[Flaw], answers: Sequence[Answer]) -> Candidate:
    """Its own are the next of those `numbered`."""
    if (strength := candidate.strength) is None:
        return candidate
    waived = {answer.identity for answer in answers if answer.kind == "any"}
    its_own = itertools.islice(numbered, len(strength.flaws))
    flaws = tuple(replace(flaw, is_waived=flaw.identity in waived) for flaw in its_own)
    return replace(candidate, strength=replace(strength, flaws=flaws))


def _with_ids(
    found: Sequence[Asked], shown: Sequence[Asked], letter: str, key: Callable[[Asked], str]
) -> tuple[Asked, ...]:
    """What is new is numbered after all that was `shown`, so that no id comes to mean something else."""
    highest = max((int(earlier.id[1:] or 0) for earlier in shown), default=0)
    unused = (f"{letter}{number}" for number in itertools.count(highest + 1))
    left, numbered = list(shown), []
    for asked in found:
        alike = (earlier for earlier in left if key(earlier) == key(asked))
        if same := min(alike, key=lambda earlier: earlier.call != asked.call, default=None):
            left.remove(same)
        numbered.append(replace(asked, id=same.id if same and same.id else next(unused)))
    return tuple(numbered)


def _answered(difference: Difference, candidate: Candidate, answers: Sequence[Answer]) -> Difference:
    """The test that an answer made speaks for its own difference, and for no other in the same function."""
    answer = answer_to(difference, answers)
    others = [other for other in answers if other is not answer]
    caught_by = [test for test in difference.caught_by if not any(is_test_of(other, test) for other in others)]
    shown_by = list(difference.shown_by)
    for result in candidate.outcome.results if answer and candidate.outcome else ():
        if answer and is_test_of(answer, result.test):
            (shown_by if result.ending is Ending.PASSED else caught_by).append(TestId.of(result.test).function)
    return replace(
        difference,
        is_waived=answer is not None and answer.kind == "any",
        shown_by=tuple(dict.fromkeys(shown_by)),
        caught_by=tuple(dict.fromkeys(caught_by)),
    )
