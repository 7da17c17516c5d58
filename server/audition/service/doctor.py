"""Find out what would be used, and try it. `present.doctor` has the words."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from audition.errors import Refusal
from audition.guest.audition_guest.messages import Job, Probe
from audition.model.checks import CaseResult, Ending, Environment, Outcome, Selection
from audition.model.code import Target
from audition.model.run import Request
from audition.platform import sandbox
from audition.sampling.sampler import describe, diagnose
from audition.service.checkout import Checkout
from audition.service.workspace import Workspace, open_workspace
from audition.settings import Settings
from audition.testing.judging.verdict import result_of
from audition.testing.running.survey import survey_suite
from audition.testing.running.version import Version
from audition.testing.selecting import refusals


@dataclass(frozen=True)
class ModelFacts:
    description: str
    is_usable: bool


@dataclass(frozen=True)
class InterpreterFacts:
    executable: str
    environment: Environment


@dataclass(frozen=True)
class SandboxFacts:
    used: sandbox.Sandbox
    denials: tuple[sandbox.Denial, ...]
    shortfall: sandbox.Shortfall | None
    left_out: tuple[str, ...]  # the checkout's files that scratch lacks
    why_servers_are_open: str | None = None


@dataclass(frozen=True)
class TargetFacts:
    target: Target
    selection: Selection
    current: Outcome
    commands: dict[str, bool]  # whether each of the project's checks passes


@dataclass(frozen=True)
class SuiteFacts:
    collected: int
    ran: int
    passed: int
    broken: tuple[CaseResult, ...]


@dataclass(frozen=True)
class Failure:
    topic: str
    refusal: Refusal


Facts = ModelFacts | InterpreterFacts | SandboxFacts | TargetFacts | SuiteFacts | Failure


async def examine(checkout: Checkout, folder: str, target: Target | None, settings: Settings) -> AsyncIterator[Facts]:
    trouble = await diagnose(settings)
    yield ModelFacts(trouble or describe(settings), is_usable=not trouble)
    topic = "interpreter"
    try:
        async with open_workspace(checkout, target.path if target else f"{folder}/any.py", settings) as workspace:
            project, topic = workspace.project, "tests"
            yield InterpreterFacts(project.interpreter.executable, project.environment)
            denials = sandbox.denials(project.sandbox, settings.network)
            why_open = sandbox.why_servers_are_open(project.sandbox, settings.network)
            yield SandboxFacts(project.sandbox, denials, sandbox.shortfall(), workspace.left_out, why_open)
            facts: Facts = await (_of_target(workspace, target) if target else _of_suite(workspace))
    except Refusal as refusal:
        facts = Failure(topic, refusal)
    yield facts


async def _of_target(workspace: Workspace, target: Target) -> TargetFacts:
    checker = await workspace.checker(workspace.checkout.parsed([target]), Request())
    plan = (await checker.prepare()).plan
    commands = {command.command: not command.before.code for command in await checker.commands()}
    return TargetFacts(target, plan.selection, plan.current, commands)


async def _of_suite(workspace: Workspace) -> SuiteFacts:
    seconds, version = workspace.project.settings.probe_seconds or 60, Version(await workspace.revision(()))
    report = await survey_suite(workspace.cold_runner(), version, Job(), Probe((), seconds, seconds), lanes=1)
    refusals.require_a_start(report, workspace.project.command_line)
    passed = sum(end.ending == Ending.PASSED for end in report.finished.values())
    broken = tuple(result_of(test, report) for test in (*report.errors, *report.broken))
    return SuiteFacts(len(report.collected or ()), len(report.finished), passed, broken)
