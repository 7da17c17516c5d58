"""Answer a run's first question: the answer becomes a test, and the same candidates face it in a child run."""

import ast
import contextlib
import re
import textwrap
from dataclasses import dataclass

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.agreement import Agreement, Answer, Check, Disagreement
from audition.model.run import Run, State
from audition.python.text import indent_of, parse
from audition.service.checkout import Checkout
from audition.service.editor import Editor
from audition.service.runs import user_tests
from audition.service.runs.check import RunSession
from audition.service.runs.child import check_again, child_of, spec_for_child
from audition.service.runs.progress import Publish
from audition.service.runs.user_tests import Answered
from audition.settings import Settings

NEITHER, ANY = "neither", "any"


@dataclass(frozen=True)
class Choice:
    pick: str  # a group's name, NEITHER, or ANY for "it does not matter"; in a review also CURRENT or CANDIDATE
    expected: str | None = None  # with NEITHER: a Python expression, or `raises Name`


async def answer(
    checkout: Checkout, run: Run, choice: Choice, settings: Settings, editor: Editor, publish: Publish
) -> Answered:
    spec = spec_for_child(checkout, run, settings)
    agreement, question = asked(run, choice)
    given = as_answer(agreement, question, choice)
    if choice.pick == ANY:  # no test is new, so the evidence carries over
        child = child_of(run, spec, publish, given)
        own = {name: getattr(child.run, name) for name in ("id", "started", "parent", "answers")}
        child.run = replace(run, agreement=replace(agreement, disagreements=agreement.disagreements[1:]), **own)
        return Answered(child.finish(State.DONE, checkout.store), None)

    tests = run.selection.tests if run.selection else ()
    edit = user_tests.adding(checkout, run.target, tests, [as_test(question, choice)])
    spec = spec_for_child(user_tests.seeing(checkout, edit), run, settings)
    child = child_of(run, spec, publish, given)

    async def hold_the_test_to_its_purpose(session: RunSession) -> None:
        passing = {candidate.id for candidate in (await session.verdicts()).passing}
        if choice.pick in agreement.groups and passing.isdisjoint(agreement.groups[choice.pick]):
            raise Refusal(
                f"Group {choice.pick} itself fails the test made from that answer, so it was not added. "
                "The result may depend on what earlier tests leave behind. Write the test yourself."
            )
        if passing >= {candidate.id for candidate in run.passing}:
            child.notice(f"The new test in {edit.path} rejected no candidate. Check that pytest collects it.")

    checked = await check_again(run, spec, child, then=hold_the_test_to_its_purpose)
    await user_tests.write(checkout, edit, editor)  # only now, so that a refusal or a cancel leaves the file as it was
    return Answered(checked, edit.path)


def as_test(question: Disagreement, choice: Choice) -> Check:
    check = _none_of(question, choice.expected) if choice.pick == NEITHER else question.checks.get(choice.pick)
    if check is None:
        raise Refusal(
            f"That answer about {question.call.splitlines()[-1].strip()} cannot be written as a test. "
            "Write one yourself, or accept the candidate that you want."
        )
    return check


def asked(run: Run, choice: Choice) -> tuple[Agreement, Disagreement]:
    if not (run.agreement and run.agreement.disagreements):
        raise Refusal(f"Run {run.id} has no question to answer. See `audition show {run.id}`.")
    question = run.agreement.disagreements[0]
    if choice.pick not in (*question.results, NEITHER, ANY):
        options = ", ".join(question.results)
        raise Refusal(f"Run {run.id} has no group {choice.pick}. Answer {options}, {NEITHER} or {ANY}.")
    if choice.expected is not None and choice.pick != NEITHER:
        raise Refusal(f"An expected result goes only with the answer `{NEITHER}`.")
    return run.agreement, question


def as_answer(agreement: Agreement, question: Disagreement, choice: Choice) -> Answer:
    if choice.pick == ANY:
        return Answer("any", question.call, split=agreement.split(question))
    if choice.pick == NEITHER:
        return Answer("neither", question.call, choice.expected)
    return Answer("group", question.call, question.results[choice.pick])


def _none_of(question: Disagreement, expected: str | None) -> Check | None:
    """A test with the call's own set-up, whose last line says something else."""
    if not question.checks:
        return None
    *set_up, last = question.call.split("\n")
    code, checks = last.lstrip(), list(question.checks.values())
    if expected and re.fullmatch(r"raises .*|[\w.]*(Error|Exception)", expected.strip()):
        ending = f"with pytest.raises({_expression(expected.strip().removeprefix('raises '))}):\n    {code}"
    elif expected:
        ending = f"assert ({_expression(code)}) == ({_expression(expected)})"
    else:
        denials = dict.fromkeys(_denial(question.checks.get(group), code) for group in question.results)
        ending = "\n".join((f"result = {code}", *filter(None, denials))) if any(denials) else code
    body = "\n".join((*set_up, textwrap.indent(ending, indent_of(last))))
    imports = {line for check in checks for line in check.imports} - {"import pytest"}
    return replace(checks[0], body=body, imports=(*sorted(imports), *["import pytest"] * ("pytest." in body)))


def _denial(check: Check | None, code: str) -> str:
    """An assertion that `result` is not what the check holds it to. Empty for an error, which returning denies."""
    body = check.body if check else ""
    if "with pytest.raises(" in body:
        return ""
    last = body.rpartition("\n")[2].strip()
    for subject in (code, f"({code})", f"repr({code})", "result"):
        for operator, opposite in (("==", "!="), ("is", "is not")):
            if last.startswith(start := f"assert {subject} {operator} "):
                result = "repr(result)" if subject == f"repr({code})" else "result"
                return f"assert {result} {opposite} {last.removeprefix(start)}"
    raise Refusal(f"Say what {code} should give instead, as a Python expression or `raises Name`.")


def _expression(text: str) -> str:
    with contextlib.suppress(SyntaxError):
        match parse(text.strip()).body:
            case [ast.Expr(value)]:
                return ast.unparse(value)
    raise Refusal(f"`{text}` is not a Python expression. Write a value such as `1.5`, or `raises ValueError`.")
