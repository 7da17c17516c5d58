"""Generate and verify: sample while the relevant tests are being found, and check each reply as it arrives."""

from collections.abc import Sequence

from msgspec.structs import replace

from audition.behaviour.ranking import most_promising
from audition.errors import Refusal
from audition.model.checks import Verdict
from audition.model.code import FileEdit
from audition.model.problems import Blocked, Code, Problem
from audition.model.run import Origin, Run
from audition.model.samples import Prompt
from audition.platform.tasks import together
from audition.sampling.prompt import build_prompt
from audition.service.checking.progress import Publish
from audition.service.checking.spec import Lineage
from audition.service.runs import prompts
from audition.service.runs.replies import Replies, check_replies
from audition.service.runs.spec import RunSpec
from audition.service.workspace import open_workspace

_REPAIRED = 2  # how many candidates a repair round sends back


async def generate(spec: RunSpec, publish: Publish) -> Run:
    async def supply(replies: Replies) -> None:
        if isinstance(spec.source, Sequence):
            await replies.session.tester.runner.first_start()  # reading them would hold that up
            for reply in spec.source:
                await replies.add(Origin(reply))
            return
        await replies.sample(spec.settings.samples)
        for _ in range(spec.settings.repair):
            await _repair(replies)

    run = await check_replies(spec, spec.new_run(), supply, publish, Lineage())
    outcomes = [candidate.outcome for candidate in run.samples if candidate.outcome]
    if all(outcome.verdict is Verdict.ERROR for outcome in outcomes):
        raise Blocked(Problem(Code.NOTHING_JUDGED, "The candidates", cause=outcomes[0].problem))
    return run


async def check_edits(spec: RunSpec, candidates: Sequence[Sequence[FileEdit]]) -> Run:
    """For candidates that were read before. The run is not kept."""

    async def supply(replies: Replies) -> None:
        for edits in candidates:
            replies.add_edits(edits)

    return await check_replies(spec, spec.new_run(), supply, lambda _: None, Lineage(is_kept=False))


async def preview(spec: RunSpec) -> Prompt:
    """The prompt that a run would send."""
    async with open_workspace(spec.checkout, spec.path, spec.settings) as workspace:
        await workspace.require_visible(spec.parsed)
        planner = workspace.cold_planner(await workspace.revision(spec.parsed), spec.parsed, spec.request)
        plan = None if spec.new_run().stub and not spec.request.must_pass else await planner.plan_for()
        return build_prompt(prompts.inputs_for(spec, workspace, plan), spec.settings)


async def _repair(replies: Replies) -> None:
    """While nothing passes, send the most promising candidates back with their failures.

    A reply that ran out of tokens is not sent back, and makes later rounds one smaller: under the same limit, another
    request would most likely be cut off too, and those are the dearest replies of all.
    """
    await replies.session.tested()
    progress = replies.session.progress
    run = progress.run
    whole = tuple(candidate for candidate in run.candidates if not candidate.origin.reply.truncated)
    count = max(run.n - (len(run.candidates) - len(whole)), 0)
    parents = [] if run.passing else most_promising(replace(run, candidates=whole))[: min(_REPAIRED, count)]
    try:
        async with together() as group:
            for place, parent in enumerate(parents):
                group.create_task(replies.revise(parent, None, len(range(place, count, len(parents)))))
    except Refusal as refusal:  # the first round's results still stand
        progress.notice(f"The repair round stopped: {refusal}")
