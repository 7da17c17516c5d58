"""Generate and verify: sample while the relevant tests are being found, and check each reply as it arrives."""

from collections.abc import Callable, Sequence

from audition.errors import Refusal
from audition.model.checks import Verdict
from audition.model.code import Target
from audition.model.run import Candidate, Request, Run
from audition.model.samples import Prompt
from audition.platform.tasks import together
from audition.sampling.prompt import build_prompt
from audition.service.bench import open_bench
from audition.service.checkout import Checkout
from audition.service.runs.audition import Audition, Order, auditioning, brief_for, new_run, require_visible
from audition.service.runs.progress import Progress
from audition.settings import Settings

_REPAIRED = 2  # how many candidates a repair round sends back


async def generate(order: Order, publish: Callable[[Run], None]) -> Run:
    """`publish` gets the run anew each time that it changes. A cancelled run is kept, with what it had found."""
    subject = order.checkout.subject(order.target)
    progress = Progress(new_run(order, subject), publish)
    async with auditioning(order, subject, progress) as audition:
        if isinstance(order.source, Sequence):
            for reply in order.source:
                audition.hear(reply)
        else:
            await audition.sample(order.settings.samples)
            for _ in range(order.settings.repair):
                await _repair(audition, progress)
    outcomes = [candidate.outcome for candidate in progress.run.samples if candidate.outcome]
    if all(outcome.verdict is Verdict.ERROR for outcome in outcomes):
        raise Refusal(f"No candidate could be judged: {outcomes[0].reason}")
    return progress.run


async def preview(checkout: Checkout, target: Target, request: Request, settings: Settings) -> Prompt:
    """The prompt that a run would send."""
    subject = checkout.subject(target)
    async with open_bench(checkout, target.path, settings) as bench:
        await require_visible(bench, target)
        checker = None if subject.function.is_stub else await bench.checker(bench.snapshot.tree, subject, request)
        return build_prompt(brief_for(bench, subject, request, checker), settings)


async def _repair(audition: Audition, progress: Progress) -> None:
    """While nothing passes, send the most promising candidates back with their failures."""
    run = await audition.verdicts()
    parents = [] if run.passing else _most_promising(run.candidates)[: min(_REPAIRED, run.n)]
    try:
        async with together() as group:
            for place, parent in enumerate(parents):
                group.create_task(audition.revise(parent, None, len(range(place, run.n, len(parents)))))
    except Refusal as refusal:  # the first round's results still stand
        progress.notice(f"The repair round stopped: {refusal}")


def _most_promising(candidates: Sequence[Candidate]) -> list[Candidate]:
    """One of each program, those that passed the most tests first."""
    judged = [(c, c.outcome) for c in candidates if c.outcome and c.outcome.verdict is not Verdict.ERROR]
    judged.sort(key=lambda pair: (pair[0].change is None, pair[0].unchanged, -pair[1].passed))
    distinct: dict[str | None, Candidate] = {}
    for candidate, _ in judged:
        distinct.setdefault(candidate.program, candidate)
    return [candidate for candidate in distinct.values() if candidate.change or len(distinct) == 1]
