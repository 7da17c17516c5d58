"""Run one trial: the editor's own workflow, and then the tests that it could not see."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from audition.errors import Refusal
from audition.evaluation import standalone
from audition.evaluation.procedure import selected
from audition.evaluation.recorded import AsContinuation, as_whole_program
from audition.evaluation.results import Attempt, TaskResult
from audition.evaluation.staging import staged
from audition.evaluation.task import LeftOut, Stage, Task
from audition.evaluation.trial import Trial
from audition.model import digest
from audition.model.checks import Outcome, Verdict
from audition.model.code import Target
from audition.model.problems import NoTests
from audition.model.run import Candidate, Request, Run, State
from audition.model.samples import Reply
from audition.model.test_id import TestId
from audition.present import problems
from audition.python.changes.impact import as_change
from audition.python.replies import as_reply
from audition.repo.git import Repository
from audition.sampling.sampler import Sampler
from audition.service.checkout import Checkout
from audition.service.runs.generate import check_edits, generate
from audition.service.runs.spec import RunSpec
from audition.settings import Settings

_REJECTIONS = {
    Verdict.FAILED: "tests",
    Verdict.TIMEOUT: "timeout",
    Verdict.CRASHED: "crash",
    Verdict.FLAKY: "flaky tests",
    Verdict.INVALID: "no usable function",
    Verdict.ERROR: "model or machine error",
}


class _LostTest(Exception):
    """A held-out test no longer counts, so the task cannot be scored."""


async def run_trial(trial: Trial, sampler: Sampler, publish: Callable[[Run], None]) -> TaskResult | LeftOut:
    # The settings get the API key back: it must be known, to be kept out of prompts and the tests' environment.
    task, settings = trial.task, replace(trial.settings, api_key=sampler.settings.api_key)
    settings = settings if task.root else standalone.adapted(settings, task.has_further_inputs)
    await _require_unchanged(task)
    started = time.monotonic()
    try:
        run = await _generate(trial, settings, sampler, publish)
        seconds = time.monotonic() - started
        final = await _run_held_out_tests(task, task.whole, settings, run) if task.whole else {}
    except NoTests as refusal:
        return LeftOut(task.id, problems.said(refusal.problem).rstrip("."))
    except _LostTest as why:
        return LeftOut(task.id, str(why))
    agreement = run.agreement
    programs = {candidate.program for candidate in run.passing}
    return TaskResult(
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
    read = as_whole_program if trial.are_whole else AsContinuation(task.opening)
    spec = RunSpec(
        await staged(task.root, task.shown),
        (task.target,),
        replace(trial.request, excluded=task.shown.excluded, from_record=True),
        settings,
        sampler if trial.completions is None else [Reply(text) for text in trial.completions],
        read=None if trial.completions is None else read,
        compare=task.whole is not None,
        weighs_the_pass=False,
    )

    def note(run: Run) -> None:
        runs[:] = [run]
        publish(run)

    try:
        return await generate(spec, note)
    except Refusal:
        if runs and runs[0].state is State.DONE:  # every sample was lost, and each of them is a failed trial
            return runs[0]
        raise


async def _run_held_out_tests(task: Task, whole: Stage, settings: Settings, run: Run) -> dict[str, Outcome]:
    """Run the held-out tests too, and give the outcomes by candidate id.

    Candidates that already failed are included, so that the report can point out a test which all of them fail.
    """
    judged = [
        c for c in run.candidates if c.edits and c.outcome and c.outcome.verdict in (Verdict.PASSED, Verdict.FAILED)
    ]
    if not judged:
        return {}
    request = Request(excluded=whole.excluded, from_record=bool(whole.excluded))
    spec = RunSpec(await staged(task.root, whole), (task.target,), request, settings, compare=False)
    final = await check_edits(spec, [candidate.edits for candidate in judged])
    found = {TestId.of(test).function for test in final.selection.tests} if final.selection else set()
    if lost := next((test for test in task.held_out if TestId.of(test).function not in found), None):
        raise _LostTest(f"its held-out test {lost} was not found again; raising `probe_seconds` may help")
    return {old.id: new.outcome for old, new in zip(judged, final.candidates, strict=True) if new.outcome}


def _attempt(task: Task, run: Run, candidate: Candidate, final: Outcome | None) -> Attempt:
    shown, reply = candidate.outcome, candidate.origin.reply
    assert shown and run.environment
    if task.root is None:
        shown, final = standalone.explained(shown), final and standalone.explained(final)
    if not candidate.passed:
        rejected_by = shown.check if shown.check in run.environment.checks else _REJECTIONS[shown.verdict]
        reason = problems.reason(shown)
    elif final and final.verdict is not Verdict.PASSED:
        rejected_by, reason = "held-out tests", problems.reason(final)
    else:
        rejected_by, reason = None, None
    return Attempt(
        candidate.id,
        candidate.origin.parent,
        shown.verdict.value,
        rejected_by,
        reason,
        tuple(failure.test for failure in (final or shown).failures),
        _code_of(candidate, task.target) or reply.text,
        candidate.program and candidate.program[:16],
        run.agreement.group_of(candidate.id) if run.agreement else None,
        reply.model,
        reply.input_tokens,
        reply.output_tokens,
    )


def _code_of(candidate: Candidate, target: Target) -> str:
    if len(candidate.edits) == 1 and (change := as_change(candidate.edits[0], target.name)):
        return change.text
    return as_reply(candidate.edits, [target]) if candidate.edits else ""
