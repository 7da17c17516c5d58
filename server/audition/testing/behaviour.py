"""Run several versions of the function on the same inputs. No verdict ever rests on these runs."""

import ast
import logging
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from audition.model import Value
from audition.model.agreement import Observation
from audition.model.code import Change
from audition.platform.sandbox import Sandbox
from audition.python import layout
from audition.python.calls import calls_in
from audition.python.splice import splice
from audition.python.text import indent_of
from audition.testing.checker import Checker
from audition.testing.running.job import Job, Patience
from audition.testing.running.runner import Runner
from audition.testing.subject import Subject

_OWN_SECONDS = 10  # more than the guest allows itself, so that it is the one to stop
_NOTE = "__import__('audition_guest.behaviour.recording').behaviour.recording.note()"


class _Task(Value, frozen=True):
    """The guest reads this."""

    classes: tuple[str, ...]
    name: str
    decorators: tuple[str, ...]
    docstring: str
    programs: tuple[Change, ...]
    has_current: bool  # the first program is the current function
    recorded: str = ""  # pickles, which only the guest ever opens
    mentioned: tuple[str, ...] = ()  # calls in the docstring
    calls: tuple[str, ...] = ()  # if there are any, evaluate just these


async def record(checker: Checker, change: Change) -> str:
    """The arguments that the relevant tests give to this version."""
    subject = checker.subject
    module, function = subject.module, subject.function
    header, unit = layout.header(module, function), layout.indent_unit(module, function)
    indent, body = indent_of(function.text) + unit, change.function.removeprefix(header)
    if change.function == function.text:  # the user's own body may share a line with the signature
        body = layout.body(module.lines, function.node, indent, unit)
    text = splice(module, function, replace(change, function=f"{header}{indent}{_NOTE}\n{body}"))
    job = replace(checker.plan.job, task="behaviour.recording")
    key = checker.memory.key("calls", checker.conditions, text)
    if (calls := checker.memory.recall(key, str)) is None:
        report = await checker.runner.tests(subject.version(text), job, checker.patience)
        if calls := report.answer.decode("ascii", "ignore"):
            checker.memory.remember(key, calls, checker.plan.outside)
    return calls or ""


async def compare(checker: Checker, programs: Sequence[Change], recorded: str) -> Observation:
    """Vary the recorded calls, and see where the programs part ways. The current function, if any, comes first."""
    subject = checker.subject
    if checker.runner.project.sandbox is Sandbox.NONE:
        return Observation(obstacle="made-up inputs are only tried inside a sandbox")
    task = _task(subject, programs, has_current=not subject.function.is_stub)
    task = replace(task, recorded=recorded, mentioned=tuple(calls_in(task.docstring, task.name)))
    # Where importing calls the function, the current one may not get the import through.
    text = splice(subject.module, subject.function, programs[-1]) if checker.plan.job.files else subject.module.text
    patience = Patience(checker.patience.seconds + _OWN_SECONDS)
    return await _observe(checker.runner, subject, text, checker.plan.job, task, patience)


async def evaluate(runner: Runner, subject: Subject, programs: Sequence[Change], calls: Sequence[str]) -> Observation:
    """What each program gives for each of these expressions. It needs no tests."""
    task = replace(_task(subject, programs, has_current=False), calls=tuple(calls))
    return await _observe(runner, subject, subject.module.text, Job(tests=()), task, Patience(60))


def _task(subject: Subject, programs: Sequence[Change], has_current: bool) -> _Task:
    node, classes = subject.function.node, tuple(owner.name for owner in subject.function.classes)
    decorators = tuple(map(ast.unparse, node.decorator_list))
    return _Task(classes, node.name, decorators, ast.get_docstring(node) or "", tuple(programs), has_current)


async def _observe(
    runner: Runner, subject: Subject, text: str, job: Job, task: _Task, patience: Patience
) -> Observation:
    job = replace(job, task="behaviour.task")
    report = await runner.tests(subject.version(text), job, patience, msgspec.json.encode(task))
    try:
        return msgspec.json.decode(report.answer, type=Observation)
    except (msgspec.DecodeError, UnicodeDecodeError):
        logging.getLogger(__name__).debug("The comparison gave no answer:\n%s", report.exit.output)
        return Observation(obstacle="the comparison did not finish")
