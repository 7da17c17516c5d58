"""Generate and verify: ask for candidates, and check each reply as it arrives."""

from collections.abc import Sequence

from audition.model.checks import Verdict
from audition.model.code import FileEdit
from audition.model.problems import Blocked, Code, Problem
from audition.model.run import Run
from audition.model.samples import Prompt
from audition.service.checking.lineage import Lineage
from audition.service.checking.progress import Publish
from audition.service.runs.replies import Replies, check_replies
from audition.service.runs.spec import RunSpec
from audition.service.workspace import open_workspace


async def generate(spec: RunSpec, publish: Publish) -> Run:
    if isinstance(spec.source, Sequence):
        run = await check_replies(spec, publish, Lineage())
    else:
        from audition.service.runs.asking import sample

        run = await check_replies(spec, publish, Lineage(), then=sample)
    outcomes = [candidate.outcome for candidate in run.samples if candidate.outcome]
    if all(outcome.verdict is Verdict.ERROR for outcome in outcomes):
        raise Blocked(Problem(Code.NOTHING_JUDGED, "The candidates", cause=outcomes[0].problem))
    return run


async def check_edits(spec: RunSpec, candidates: Sequence[Sequence[FileEdit]]) -> Run:
    """For candidates that were read before. The run is not kept."""

    async def supply(replies: Replies) -> None:
        for edits in candidates:
            replies.add_edits(edits)

    return await check_replies(spec, lambda _: None, Lineage(is_kept=False), then=supply)


async def preview(spec: RunSpec) -> Prompt:
    """The prompt that a run would send."""
    from audition.sampling.prompt import build_prompt
    from audition.service.runs import prompts
    from audition.service.runs.observing import observe

    async with open_workspace(spec.checkout, spec.path, spec.settings) as workspace:
        await workspace.require_visible(spec.parsed)
        planner = (await workspace.checker(spec.parsed, spec.request)).planner
        observed = await observe(planner, await planner.plan_for(), workspace.has_private_data)
        return build_prompt(prompts.inputs_for(spec, workspace, observed), spec.settings)
