"""One change of behaviour in words. All of it is plain text that quotes code: escape it where it is written."""

import re

from audition.model.agreement import Difference, Kind
from audition.model.run import Run
from audition.model.test_id import TestId
from audition.present.contrast import contrasted
from audition.present.escape import quoted
from audition.present.page import NOWHERE, Place
from audition.present.questions import gives, inline
from audition.present.words import some
from audition.service.checking.answered import answer_to

_IN_A_LENS = 60
_DOES = {
    Kind.CRASH: "crashes where it worked",
    Kind.RESULT: "differs",
    Kind.EFFECT: "has other effects",
    Kind.COST: "has another cost",
    Kind.LOG: "logs or warns otherwise",
    Kind.WORDING: "words an error otherwise",
}
_IF_GRAVE = {Kind.COST: "costs far more", Kind.LOG: "now logs a secret"}


def place(difference: Difference) -> Place:
    if difference.cause:
        return Place(difference.cause.path, difference.cause.line)
    return Place(difference.function.path) if difference.function else NOWHERE


def title(run: Run, difference: Difference) -> str:
    """`tidy differs, and no test shows it`"""
    return f"{difference.function.name if difference.function else 'The code'} {state(run, difference)}"


def state(run: Run, difference: Difference) -> str:
    """In words that can follow its function's name."""
    does = _DOES[difference.kind] if difference.is_minor else (_DOES | _IF_GRAVE)[difference.kind]
    if difference.shown_by:
        tests = [TestId.of(test).within_file for test in difference.shown_by]
        return f"{does}, as {some(tests)} {'shows' if len(tests) == 1 else 'show'}"
    if difference.is_waived:
        return f"{does}, and {who_waived(run, difference)} said that it does not matter"
    if difference.is_minor:
        return does
    if difference.caught_by:
        return f"{does}, and {TestId.of(difference.caught_by[0]).within_file} fails"
    return f"{does}, and no test shows it"


def who_waived(run: Run, difference: Difference) -> str:
    agent = waiving_agent(run, difference)
    return f"the agent {agent}" if agent else "you"


def waiving_agent(run: Run, difference: Difference) -> str | None:
    answer = answer_to(difference, run.answers)
    return answer.agent if answer and difference.is_waived else None


def outcomes(difference: Difference) -> str:
    """`tidy([1, 1])` gives `[1, 1]`, not `[1]`"""
    if difference.kind is Kind.COST:
        *steps, last = difference.call.split("\n")
        call = "\n".join(steps) if steps and last.lstrip().startswith("<") else difference.call
        return f"{_change_in_cost(difference)}, in {quoted(inline(call))}"
    new, old = (result.brief(120) for result in contrasted([difference.candidate, difference.current]))
    return f"{quoted(inline(difference.call))} gives {quoted(new)}, not {quoted(old)}"


def in_brief(run: Run, difference: Difference) -> str:
    """For a lens."""
    if not difference.is_open:
        return state(run, difference)
    call = inline(difference.call)
    wordings = (f"differs: {call} {gives(difference.candidate)}, not {difference.current}", f"differs at {call}")
    return next((wording for wording in wordings if len(wording) <= _IN_A_LENS), state(run, difference))


def _change_in_cost(difference: Difference) -> str:
    """`32 queries became 21`"""
    old, new = (re.match(r"([\d,]+) quer(?:y|ies)", text) for text in (difference.current, difference.candidate))
    return f"{old[0]} became {new[1]}" if old and new else f"{difference.current} became {difference.candidate}"
