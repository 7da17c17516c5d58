"""One task under one procedure: the editor's own workflow, and then the tests that it could not see."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from audition.errors import Refusal
from audition.evaluation import standalone
from audition.evaluation.procedure import Rule, selected
from audition.evaluation.results import Attempt, Result
from audition.evaluation.staging import staged
from audition.evaluation.task import LeftOut, Stage, Task
from audition.model import Value, digest
from audition.model.checks import Outcome, Verdict
from audition.model.code import Change
from audition.model.run import Candidate, Request, Run, State
from audition.model.samples import Reply
from audition.platform.tasks import together
from audition.python.extract import extract
from audition.python.locate import Function, Module
from audition.python.text import with_lf
from audition.repo.git import Repository
from audition.sampling.sampler import Sampler
from audition.service.bench import open_bench
from audition.service.checkout import Checkout
from audition.service.runs.audition import Order
from audition.service.runs.generate import generate
from audition.settings import Settings
from audition.testing.finding.relevance import NoTests

_REJECTIONS = {
    Verdict.FAILED: "tests",
    Verdict.TIMEOUT: "timeout",
    Verdict.CRASHED: "crash",
    Verdict.FLAKY: "flaky tests",
    Verdict.INVALID: "no usable function",
    Verdict.ERROR: "model or machine error",
}


class Trial(Value, frozen=True):
    """All that another machine needs to run it. The settings hold no key."""

    place: int  # of its procedure
    task: Task
    settings: Settings
    request: Request
    select: Rule
    completions: tuple[str, ...] | None  # recorded samples, in place of a model

    @property
    def key(self) -> str:
        """The same for two trials only if one's result can stand for the other's."""
        return digest(msgspec.json.encode(replace(self, settings=replace(self.settings, jobs=None, concurrency=1))))


@dataclass(frozen=True)
class _Verbatim:
    """Reads a recorded completion as published figures do: it continues the prompt, and nothing is added."""

    opening: str

    def __call__(self, completion: str, module: Module, function: Function) -> Change:
        return Change(with_lf(self.opening + completion).removesuffix("\n") + "\n")


async def run_trial(trial: Trial, sampler: Sampler, publish: Callable[[Run], None]) -> Result | LeftOut:
    # With the key, so that it is kept out of prompts and out of the tests' environment.
    task, settings = trial.task, replace(trial.settings, api_key=sampler.settings.api_key)
    settings = settings if task.root else standalone.adapted(settings)
    await _require_unchanged(task)
    started = time.monotonic()
    try:
        run = await _generate(trial, settings, sampler, publish)
        seconds = time.monotonic() - started
        final = await _hold_against(task, task.whole, settings, run) if task.whole else {}
    except NoTests as fault:
        return LeftOut(task.id, str(fault).partition(" Write a test")[0].rstrip(". "))
    agreement = run.agreement
    programs = {candidate.program for candidate in run.passing}
    return Result(
        task.id,
        task.digest,
        task.reference,
        has_held_out=task.whole is not None,
        attempts=tuple(_attempt(task, run, candidate, final.get(candidate.id)) for candidate in run.candidates),
        selected=selected(run, trial.select),
        compared=bool(task.whole and agreement and (agreement.inputs or len(programs) == 1)),
        seconds=round(seconds, 3),
    )


async def _require_unchanged(task: Task) -> None:
    if task.root is None:
        return
    if not os.path.isdir(task.root):
        raise Refusal(f"A worker has no folder {task.root}. Put the repository at that path on every worker.")
    checkout = Checkout(await Repository.containing(Path(task.root)))
    for path, known in task.sources.items():
        if digest(checkout.text(path) or "") != known:
            raise Refusal(f"{path} is not as it was when the evaluation began. Run the command again to go on.")


async def _generate(trial: Trial, settings: Settings, sampler: Sampler, publish: Callable[[Run], None]) -> Run:
    task, runs = trial.task, list[Run]()
    order = Order(
        await staged(task.root, task.shown),
        task.target,
        replace(trial.request, excluded=task.shown.excluded, from_record=True),
        settings,
        sampler if trial.completions is None else [Reply(text) for text in trial.completions],
        read=extract if trial.completions is None else _Verbatim(task.opening),
        compare=task.whole is not None,
    )

    def note(run: Run) -> None:
        runs[:] = [run]
        publish(run)

    try:
        return await generate(order, note)
    except Refusal:
        if runs and runs[0].state is State.DONE:  # every sample was lost, and each of them is a failed trial
            return runs[0]
        raise


async def _hold_against(task: Task, whole: Stage, settings: Settings, run: Run) -> dict[str, Outcome]:
    """By candidate. Those that failed a shown test run too, so that a test which every one fails comes to light."""
    changes = {
        candidate.id: candidate.change
        for candidate in run.candidates
        if candidate.change and candidate.outcome and candidate.outcome.verdict in (Verdict.PASSED, Verdict.FAILED)
    }
    if not changes:
        return {}
    checkout = await staged(task.root, whole)
    request = Request(excluded=whole.excluded, from_record=bool(whole.excluded))
    async with open_bench(checkout, task.target.path, settings) as bench:
        checker = await bench.checker(bench.snapshot.tree, checkout.subject(task.target), request)
        found = {test.partition("[")[0] for test in checker.plan.selection.tests}
        if lost := next((test for test in task.held_out if test.partition("[")[0] not in found), None):
            raise NoTests(f"its held-out test {lost} was not found again; raising `probe_seconds` may help")
        async with together() as group:
            checks = {change: group.create_task(checker.check(change)) for change in dict.fromkeys(changes.values())}
    return {name: checks[change].result() for name, change in changes.items()}


def _attempt(task: Task, run: Run, candidate: Candidate, final: Outcome | None) -> Attempt:
    shown, reply = candidate.outcome, candidate.reply
    assert shown and run.environment
    if task.root is None:
        shown, final = standalone.explained(shown), final and standalone.explained(final)
    if not candidate.passed:
        rejected_by = shown.check if shown.check in run.environment.checks else _REJECTIONS[shown.verdict]
        reason = shown.reason
    elif final and final.verdict is not Verdict.PASSED:
        rejected_by, reason = "held-out tests", final.reason
    else:
        rejected_by, reason = None, None
    return Attempt(
        candidate.id,
        candidate.parent,
        shown.verdict,
        rejected_by,
        reason,
        tuple(failure.test for failure in (final or shown).failures),
        candidate.change.text if candidate.change else reply.text,
        candidate.program and candidate.program[:16],
        run.agreement.group_of(candidate.id) if run.agreement else None,
        reply.model,
        reply.input_tokens,
        reply.output_tokens,
    )
