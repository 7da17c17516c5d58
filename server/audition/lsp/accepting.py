"""Accept in an editor: the buffers are edited, and the commit follows their save."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Iterator

from lsprotocol import types

from audition.lsp import confirming
from audition.lsp.buffers import Buffers, Saving
from audition.lsp.call import Call
from audition.lsp.names import Name
from audition.model.problems import Blocked, Code, NeedsFiles
from audition.model.run import Run
from audition.present import commits, problems
from audition.service.commits import accept as service
from audition.service.commits.accept import Accepted
from audition.service.commits.prepare import Acceptance
from audition.service.runs.circumstances import new_tests


def accept(call: Call) -> None:
    call.require_idle()
    run, argument = call.run, call.argument
    include = call.state.around.new_tests.files if argument.with_tests else ()
    acceptance = Acceptance(
        run, service.choose(run, argument.candidate), argument.commit, include, argument.with_new_tests
    )
    call.session.start(_accept(call, acceptance), call.state, f"Running the whole suite with {acceptance.candidate.id}")


async def _accept(call: Call, acceptance: Acceptance) -> None:
    session, run, name = call.session, acceptance.run, acceptance.candidate.id
    if not acceptance.commit or acceptance.include or acceptance.with_tests:
        session.background.cancel()  # it is testing another tree than this accept will
    await session.background.settle(run.id, name)
    if call.state.run and not call.state.run.candidate(name).passed:
        return  # the suite overruled it just now, and the user has been told
    if acceptance.commit and (acceptance.include or acceptance.with_tests):
        await _save_the_new_tests(call, run)
    try:
        accepted = await _offering_to_include(call, acceptance)
    except Blocked as refusal:
        if refusal.problem.code is not Code.OVERRULED:
            raise
        await confirming.overruled(call, run, refusal.problem)
        return
    if accepted is None:  # the user undid the change before saving
        return
    session.client.log(f"The text that {name} replaced is kept in {accepted.kept}")
    remarks = [*commits.differences(run, acceptance.candidate), *commits.caveats(accepted)]
    if others := [edit.path for edit in acceptance.candidate.edits if edit.path != run.target.path]:
        remarks.insert(0, f"It also changed {', '.join(others)}.")
    message = " ".join((commits.headline(name, accepted), *remarks))
    if accepted.commit:
        await session.reload()
        session.offer(message, [call.command(Name.SHOW_RECORD, "Show record")])
    elif remarks:
        session.client.tell(message)


async def _save_the_new_tests(call: Call, run: Run) -> None:
    """Only what is on disk is committed. Where the editor cannot be asked to save, the accept refuses and says so."""
    checkout = await call.session.checkout(call.document.path)
    for path in (await new_tests(checkout, run)).files:
        if path in checkout.unsaved:
            await call.session.client.save(call.session.documents[checkout.root / path].uri)


async def _offering_to_include(call: Call, acceptance: Acceptance) -> Accepted | None:
    """If the commit would need other uncommitted files to pass, ask whether to take them too."""
    checkout, settings = await call.checkout_and_settings()
    saving = Saving.WAIT if acceptance.commit else Saving.NEVER
    buffers = Buffers(call.session, checkout, f"Accept {acceptance.candidate.id}", saving, lambda: _awaiting_save(call))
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


@contextlib.contextmanager
def _awaiting_save(call: Call) -> Iterator[None]:
    state = call.state
    function = call.session.documents.get(call.document.path, call.document).functions.get(state.name)
    state.awaiting_save = function.text if function else ""
    try:
        yield
    finally:
        state.awaiting_save = None
    state.doing.become("Committing")
