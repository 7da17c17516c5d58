"""Accept in an editor: the buffers are edited, and the commit follows their save."""

import asyncio
import dataclasses

from lsprotocol import types

from audition.lsp import showing
from audition.lsp.buffers import Buffers, Saving
from audition.lsp.call import Call, argument_for
from audition.model.problems import Blocked, NeedsFiles
from audition.present import commits, problems
from audition.service.commits import accept as service
from audition.service.commits.accept import Accepted
from audition.service.commits.prepare import Acceptance


def accept(call: Call) -> None:
    call.require_idle()
    run, argument = call.run, call.argument
    include = call.state.new_tests.files if argument.with_tests else ()
    acceptance = Acceptance(
        run, service.choose(run, argument.candidate), argument.commit, include, argument.with_new_tests
    )
    call.session.start(_accept(call, acceptance), call.state, f"Running the whole suite with {acceptance.candidate.id}")


async def _accept(call: Call, acceptance: Acceptance) -> None:
    session, name = call.session, acceptance.candidate.id
    await session.background.settle(acceptance.run.id, name)
    try:
        accepted = await _offering_to_include(call, acceptance)
    except Blocked:
        session.reload_soon()  # the suite may have overruled a verdict
        raise
    if accepted is None:
        return
    session.client.log(f"The text that {name} replaced is kept in {accepted.kept}")
    message = " ".join((commits.headline(name, accepted), *commits.caveats(accepted)))
    if accepted.commit:
        await session.reload()
        session.start(_report(call, message))
    elif next(commits.caveats(accepted), None):
        session.client.tell(message)


async def _offering_to_include(call: Call, acceptance: Acceptance) -> Accepted | None:
    checkout, settings = await call.checkout_and_settings()
    saving = Saving.WAIT if acceptance.commit else Saving.NEVER
    buffers = Buffers(call, checkout, f"Accept {acceptance.candidate.id}", saving)
    try:
        return await service.accept(checkout, acceptance, settings, buffers, call.session.background.confirmations)
    except NeedsFiles as needs:
        paths = needs.problem.names
        if set(paths) <= set(acceptance.include):
            raise
        button = f"Commit {'it' if len(paths) == 1 else 'them'} too"
        if await call.session.client.confirm(problems.said(needs.problem), [button], types.MessageType.Warning) is None:
            raise asyncio.CancelledError from None
        return await _offering_to_include(call, dataclasses.replace(acceptance, include=(*acceptance.include, *paths)))


async def _report(call: Call, message: str) -> None:
    if await call.session.client.offer(message, "Show record"):
        showing.record(Call.of(call.session, (argument_for(call.state),)))
