"""Show a run as it goes, and keep it if it comes to something."""

import contextlib
from collections.abc import AsyncIterator, Callable

from lsprotocol import types

from audition.lsp import stored
from audition.lsp.board import has_results
from audition.lsp.call import Call
from audition.model.run import Run
from audition.present import words


@contextlib.asynccontextmanager
async def watching(call: Call) -> AsyncIterator[Callable[[Run], None]]:
    """Gives the function that a workflow publishes its run to."""
    session, slot = call.session, call.slot
    earlier = slot.run
    async with session.editor.working(f"Auditioning {slot.name}") as report:

        def publish(run: Run) -> None:
            slot.run = run
            if (doing := words.activity(run)) != slot.doing:
                slot.doing = doing
                report(doing)
            session.announce()

        try:
            yield publish
        finally:
            if not (slot.run and has_results(slot.run)):
                slot.run = earlier
    if run := slot.run:
        slot.new_tests = await stored.new_tests(await session.checkout(call.document.path), run)
        session.editor.log(f"{run.id}, {run.target}: {words.pass_count(run)}; {words.source(run)}")
        for notice in run.notices:
            session.editor.tell(notice, types.MessageType.Warning)
