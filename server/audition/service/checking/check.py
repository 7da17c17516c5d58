"""The one operation behind every run and every review: candidates come in, and are tested, compared and ranked."""

import asyncio
from collections.abc import Awaitable, Callable

from audition.model.code import Revision
from audition.model.run import Run, State
from audition.platform.tasks import together
from audition.service.checking.progress import Publish
from audition.service.checking.session import Session
from audition.service.checking.spec import CheckSpec
from audition.service.checking.stages import Tester
from audition.service.workspace import Workspace, open_workspace

BaseIn = Callable[[Workspace], Awaitable[Revision]]
Supply = Callable[[Session], Awaitable[None]]


async def check(spec: CheckSpec, base_in: BaseIn, supply: Supply, publish: Publish) -> Run:
    """`supply` adds the candidates, while their tests are being chosen. The run is kept, even if it is cancelled."""
    progress = spec.progress(publish)
    state_if_cancelled = State.CANCELLED
    try:
        async with open_workspace(spec.checkout, spec.run.path, spec.settings, keep_warm=True) as workspace:
            base = await base_in(workspace)
            progress.update(
                tree=workspace.snapshot.tree, environment=workspace.project.environment, left_out=workspace.left_out
            )
            tester = await Tester.open(workspace, base, spec, progress)
            async with together() as group:
                session = Session(workspace, base, tester, progress, group)
                await supply(session)
                await session.tested()
            if _is_usable_uncompared(progress.run):
                state_if_cancelled = State.DONE
            await tester.rest()
    except asyncio.CancelledError:
        progress.finish(state_if_cancelled)
        raise
    return progress.finish(State.DONE)


def _is_usable_uncompared(run: Run) -> bool:
    """Stopping the comparison loses no verdict, so a model's candidates can be used with what was found so far.

    But a review is about its comparison, a child has a parent to go back to, and an answer's test is unwritten.
    """
    return not (run.is_review or run.parent or run.answers)
