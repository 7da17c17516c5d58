"""Child runs: an earlier run's replies, read and checked again. The earlier run and its figures stay as they were."""

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.code import Scope
from audition.model.run import Candidate, Run, State
from audition.sampling.sampler import Sampler
from audition.service.checking.lineage import Lineage
from audition.service.checking.progress import Publish
from audition.service.checkout import Checkout
from audition.service.runs.replies import check_replies
from audition.service.runs.spec import RunSpec
from audition.settings import Settings


async def retry(checkout: Checkout, run: Run, scope: Scope | None, settings: Settings, publish: Publish) -> Run:
    """Without sampling. By default, in the narrowest scope that keeps what was dropped from the replies."""
    spec = spec_for_child(checkout, replace(run, scope=scope or run.wider_scope or run.scope), settings)
    return await check_replies(spec, publish, Lineage(run))


async def refine(
    checkout: Checkout,
    run: Run,
    name: str,
    words: str,
    sampler: Sampler,
    publish: Publish,
    count: int = 1,
    agent: str | None = None,
) -> Run:
    """The same candidates, and then `count` revisions of the one called `name`, made to the user's own words.

    The others are checked again while the model writes, since the project may have changed since their verdicts.
    """
    from audition.service.runs.asking import revise

    parent = refinable(run, name)
    if not words.strip():
        raise Refusal(f"Say what should change in {name}.")
    spec = spec_for_child(checkout, run, sampler.settings, sampler)
    return await check_replies(
        spec, publish, Lineage(run), then=lambda replies: revise(replies, parent, words.strip(), count, agent)
    )


def refinable(run: Run, name: str) -> Candidate:
    if error := run.candidate(name).origin.reply.error:
        raise Refusal(f"{name} holds no reply to refine: {error}")
    return run.candidate(name)


def spec_for_child(
    checkout: Checkout, run: Run, settings: Settings, sampler: Sampler | None = None, notices: tuple[str, ...] = ()
) -> RunSpec:
    if run.is_review:
        raise Refusal(f"Run {run.id} is a review, so it has no replies. Change the code, and review it again.")
    require_current(checkout, run)
    return RunSpec(checkout, run.targets, run.request, replace(settings, scope=run.scope), sampler or (), notices)


def require_current(checkout: Checkout, run: Run) -> None:
    if run.state is State.RUNNING:
        raise Refusal(f"Run {run.id} is still going. Wait for it, or cancel it.")
    for original, parsed in zip(run.originals, checkout.parsed(run.targets), strict=True):
        if parsed.function.text != original.text:
            raise Refusal(f"Run {run.id} is out of date: {original.target} has changed since. Generate again.")
