"""Propose examples, where no test can judge a function: the model gives inputs, and the candidates give outputs."""

import asyncio
import contextlib
import dataclasses
from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from audition.behaviour.examples import evaluate
from audition.behaviour.search.seeds import Seeds
from audition.errors import Refusal
from audition.guest.audition_guest.messages import Job
from audition.model import Value
from audition.model.agreement import Answer, Check
from audition.model.code import FileEdit, Revision, Scope, Target
from audition.model.run import Origin, Request
from audition.model.samples import Activity, Prompt, Reply
from audition.platform.tasks import together
from audition.python.calls import calls_in
from audition.sampling.context.observed import Observed
from audition.sampling.prompt import build_prompt, inputs_prompt
from audition.service.answering import user_tests
from audition.service.answering.user_tests import Answered
from audition.service.checking.lineage import Lineage
from audition.service.checking.progress import Publish
from audition.service.checkout import Checkout
from audition.service.comparing.limits import ALLOW, MAX_SEARCHED, may_invent
from audition.service.comparing.versions import Versions
from audition.service.comparing.workers import Workers
from audition.service.editor import Editor
from audition.service.runs import prompts
from audition.service.runs.candidates import ReplyReader
from audition.service.runs.replies import check_replies
from audition.service.runs.spec import RunSpec
from audition.service.workspace import open_workspace
from audition.settings import Settings
from audition.testing.running.runner import Runner

_INPUT_REPLIES = 2
_MAX_CALLS = 8


class Example(Value, frozen=True):
    """One call with one of its results. Where the candidates differ, several examples share a call."""

    call: str
    result: str
    candidates: int  # how many gave this result
    current: bool  # whether the current function did
    check: Check


class Proposal(Value, frozen=True):
    target: Target
    function: str  # its text at the time
    request: Request
    provider: str
    prompt: Prompt
    replies: tuple[Reply, ...]
    examples: tuple[Example, ...]  # by call, the commonest result first


async def propose(spec: RunSpec, on_activity: Callable[[Activity], None], on_notice: Callable[[str], None]) -> Proposal:
    """For one target's body. Nothing is written, and no example counts until a person approves it."""
    spec = dataclasses.replace(spec, settings=replace(spec.settings, scope=Scope.BODY))
    settings, (target,) = spec.settings, spec.parsed
    function, name = target.function, target.function.node.name

    async def draw(prompt: Prompt, count: int) -> list[Reply]:
        async with contextlib.aclosing(spec.sampler.sample(prompt, count, on_activity, on_notice)) as replies:
            return [reply async for reply in replies]

    async with open_workspace(spec.checkout, spec.path, settings) as workspace:
        await workspace.require_visible(spec.parsed)
        if not may_invent(runner := workspace.cold_runner()):
            raise Refusal(
                f"No examples for {name}: a model's inputs run only in a sandbox, and not against a shared service. "
                f"To run them anyway, {ALLOW}."
            )
        inputs = prompts.inputs_for(spec, workspace, Observed())
        prompt = await asyncio.to_thread(build_prompt, inputs, settings)
        on_activity(Activity("Asking for inputs and candidates"))
        async with together() as group:
            suggested = group.create_task(draw(inputs_prompt(inputs, settings), _INPUT_REPLIES))
            replies = await draw(prompt, settings.samples)
        calls = calls_in("\n".join(reply.text for reply in suggested.result()), name)[:_MAX_CALLS]
        reader = ReplyReader(spec, workspace.snapshot.paths)
        changes = [edits for reply in replies if (edits := (await reader.candidate(Origin(reply))).edits)]
        if not (calls and (changes or not function.is_stub)):
            why = next((f": {reply.error}" for reply in (*suggested.result(), *replies) if reply.error), "")
            raise _no_examples(name, f"the model gave no usable {'candidate' if calls else 'call'}{why}")
        on_activity(Activity("Running the candidates"))
        examples = await _evaluated(spec, runner, await workspace.revision(spec.parsed), changes, calls)
    if not examples:
        raise _no_examples(name, "no call gave a result that a test can state")
    proposal = Proposal(target.target, function.text, spec.request, settings.provider, prompt, tuple(replies), examples)
    spec.checkout.store.remember(f"examples/{target.target}", proposal)
    return proposal


def latest(checkout: Checkout, target: Target) -> Proposal:
    if proposal := checkout.store.recall(f"examples/{target}", Proposal):
        return proposal
    raise Refusal(f"No examples have been proposed for {target}. Run `audition examples {target}` first.")


async def approve(
    checkout: Checkout,
    proposal: Proposal,
    approved: Sequence[Example],
    settings: Settings,
    editor: Editor,
    publish: Publish,
    earlier: Sequence[Example] = (),
    agent: str | None = None,
) -> Answered:
    """Make a test of each example, and check the candidates that gave the outputs. `earlier` have their tests."""
    _require_approvable(checkout, proposal, approved)
    checks = [example.check for example in approved]
    path = checks[0].file or user_tests.file_for(checkout, proposal.target, (), not checks[0].case_module)
    edit = user_tests.adding(checkout, proposal.target, path, checks)
    settings = replace(settings, scope=Scope.BODY)
    spec = RunSpec(user_tests.seeing(checkout, edit), (proposal.target,), proposal.request, settings, proposal.replies)
    answers = (Answer("example", example.call, example.result, agent=agent) for example in (*earlier, *approved))
    run = replace(spec.new_run(), answers=tuple(answers), provider=proposal.provider, prompt=proposal.prompt)
    checked = await check_replies(spec, publish, Lineage(is_kept=False), run=run)
    return await user_tests.keep(checkout, checked, edit, editor)


def _require_approvable(checkout: Checkout, proposal: Proposal, approved: Sequence[Example]) -> None:
    if checkout.parsed([proposal.target])[0].function.text != proposal.function:
        raise Refusal(f"{proposal.target} has changed since these examples were proposed. Propose them again.")
    if not approved:
        raise Refusal("No example was approved, so nothing was changed.")
    calls = [example.call for example in approved]
    if twice := next((call for call in calls if calls.count(call) > 1), None):
        raise Refusal(f"{twice} can have only one result. Approve one of them.")


async def _evaluated(
    spec: RunSpec, runner: Runner, base: Revision, changes: Sequence[tuple[FileEdit, ...]], calls: Sequence[str]
) -> tuple[Example, ...]:
    """By call, the commonest result first."""
    has_current = not spec.parsed[0].function.is_stub
    distinct = dict(Counter(changes).most_common(MAX_SEARCHED - 1 if has_current else MAX_SEARCHED))
    current = base.before(edit for edits in distinct for edit in edits)
    revisions, votes = list(map(current.after, distinct)), list(distinct.values())
    if has_current:
        revisions, votes = [current, *revisions], [0, *votes]
    versions = Versions.of(revisions, spec.targets, has_current)
    job = Job(tests=(), modules=versions.paths_of(spec.targets))
    workers = Workers(runner, versions.marked(), job, True, may_fail=range(len(votes)))
    async with contextlib.aclosing(workers):
        findings = await evaluate(workers, Seeds(versions.compared, await workers.describe(), may_invent=True), calls)
    examples = []
    for finding in findings:
        results = ((sum(votes[place] for place in result.programs), result) for result in finding.results)
        for count, result in sorted(results, key=lambda pair: -pair[0]):
            is_current = has_current and 0 in result.programs
            if result.check:
                check = user_tests.in_style(result.check, spec.targets[0].plain_name, runner.project.environment)
                examples.append(Example(finding.call, result.shown, count, is_current, check))
    return tuple(examples)


def _no_examples(name: str, why: str) -> Refusal:
    return Refusal(f"No examples for {name}: {why}. Try again, or give one with --example '{name}(...) == ...'.")
