"""The one operation behind every run and every review: candidates come in, and are tested, compared and ranked."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from audition.model.code import Revision
from audition.model.run import Run, State
from audition.service.checking.examined.functions import with_account_of_functions
from audition.service.checking.intent import with_intent
from audition.service.checking.progress import Progress, Publish
from audition.service.checking.reuse import inherited_comparison
from audition.service.checking.session import Session
from audition.service.checking.spec import CheckSpec
from audition.service.checking.tested import Tested
from audition.service.checking.testing import Tester
from audition.service.comparing.comparison import Comparison, compare
from audition.service.workspace import Workspace
from audition.testing.running.runner import Runner

BaseIn = Callable[[Workspace], Awaitable[Revision]]
Supply = Callable[[Session], Awaitable[None]]


async def check(spec: CheckSpec, base_in: BaseIn, supply: Supply, publish: Publish) -> Run:
    """`supply` adds the candidates, while their tests are being chosen. The run is kept, even if it is cancelled."""
    progress, state_if_cancelled = spec.progress(publish), State.CANCELLED
    try:
        async with spec.workspace() as workspace:
            base = await base_in(workspace)
            progress.update(
                tree=workspace.snapshot.tree, environment=workspace.project.environment, left_out=workspace.left_out
            )
            compares = spec.model is None or spec.model.compare
            tester = await Tester.open(workspace, base, spec.targets, progress.run, compares)
            session = Session(workspace, base, tester, progress)
            async with session.taking_changes():
                await supply(session)
            tested = await session.against_each_other()
            if _is_usable_uncompared(progress.run):
                state_if_cancelled = State.DONE
            comparison = await _compare(spec, tester, tested, progress)
            await _attribute(tester.runner, tested, comparison, progress)
    except asyncio.CancelledError:
        progress.finish(state_if_cancelled)
        raise
    return progress.finish(State.DONE)  # which ranks them


async def _compare(spec: CheckSpec, tester: Tester, tested: Sequence[Tested], progress: Progress) -> Comparison:
    def tell(comparison: Comparison) -> None:
        progress.show(comparison.agreement, comparison.functions, comparison.activity)

    run, lineage = progress.run, spec.lineage
    comparison = inherited_comparison(lineage, run, tested) or await compare(
        tester.runner,
        run,
        tested,
        tell,
        watched=tester.first_passes.watched if tester.first_passes else {},
        witnesses=lineage.witnesses,
        model=spec.model,
        seed=lineage.seed,
    )
    progress.show(comparison.agreement, comparison.functions, None)
    return comparison


async def _attribute(runner: Runner, all_tested: Sequence[Tested], comparison: Comparison, progress: Progress) -> None:
    """Say which differences a change's own tests show, and how far each of its functions was examined."""
    for tested in all_tested:
        name = tested.change.id
        if review := progress.run.candidate(name).review:
            review = await with_intent(runner, tested, review, comparison.fixed.get(name, ()))
            progress.change(name, review=with_account_of_functions(review, tested))


def _is_usable_uncompared(run: Run) -> bool:
    """Stopping the comparison loses no verdict, so a model's candidates can be used with what was found so far.

    But a review is about its comparison, a child has a parent to go back to, and an answer's test is unwritten.
    """
    return not (run.is_review or run.parent or run.answers)
