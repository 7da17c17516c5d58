"""Accept in an editor: edit the buffer, wait for the save, then commit. The file is never written under the buffer."""

import asyncio
import dataclasses

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp import showing
from audition.lsp.board import Slot
from audition.lsp.call import Call, argument_for
from audition.lsp.documents import Document
from audition.lsp.session import Session
from audition.present.words import counted
from audition.python.extract import as_formatted, program_digest
from audition.repo.transaction import Moved
from audition.service.checkout import Checkout
from audition.service.commits import accept as acceptances
from audition.service.commits.accept import Acceptance, Prepared
from audition.service.commits.proof import NeedsFiles


def accept(call: Call) -> None:
    call.require_idle()
    run, argument = call.run, call.argument
    include = call.slot.new_tests.files if argument.with_tests else ()
    acceptance = Acceptance(run, acceptances.choose(run, argument.candidate), argument.commit, include)
    call.slot.unsaved = None
    job = _apply(call.session, call.document, call.slot, acceptance)
    call.session.start(job, call.slot, f"Testing {acceptance.candidate.id} again")


def saved(session: Session, document: Document) -> None:
    for slot in session.board.slots.get(document.path, {}).values():
        if prepared := slot.unsaved:
            slot.unsaved = None
            session.start(_commit(session, document, slot, prepared), slot, "Committing")


async def _apply(session: Session, document: Document, slot: Slot, acceptance: Acceptance) -> None:
    name, target = acceptance.candidate.id, acceptance.run.target
    prepared = await _prepare(session, document, acceptance)
    for notice in prepared.notices:
        session.editor.tell(notice)
    checkout = await session.checkout(document.path)
    await session.edit(checkout, acceptances.edited(checkout, prepared), f"Accept {name}")
    session.editor.log(f"The text that {name} replaced in {target} is kept in {prepared.kept}")
    if not acceptance.commit:
        await acceptances.finish(checkout, prepared, None)
        return
    slot.unsaved = prepared
    if Checkout(checkout.repo).holds(target, prepared.change.function):  # the editor has saved already
        saved(session, document)
    elif session.editor.is_extension:
        await session.editor.save(document.uri)
    else:
        session.editor.tell(f"{name} is in place. Save to commit.")


async def _prepare(session: Session, document: Document, acceptance: Acceptance) -> Prepared:
    checkout = await session.checkout(document.path)
    settings, _ = await session.settings(checkout, document)
    try:
        return await acceptances.prepare(checkout, acceptance, settings)
    except NeedsFiles as needs:
        button = f"Commit {'it' if len(needs.paths) == 1 else 'them'} too"
        if await session.editor.confirm(needs.cause, [button], types.MessageType.Warning) is None:
            raise asyncio.CancelledError from None
        acceptance = dataclasses.replace(acceptance, include=(*acceptance.include, *needs.paths))
        return await acceptances.prepare(await session.checkout(document.path), acceptance, settings)


async def _commit(session: Session, document: Document, slot: Slot, prepared: Prepared) -> None:
    acceptance, name = prepared.acceptance, prepared.acceptance.candidate.id
    async with session.committing:  # one save can release several, and each moves HEAD under the next
        checkout = await Checkout.open(document.path)
        on_disk = as_formatted(prepared.change, checkout.module(acceptance.run.target.path), slot.name)
        if on_disk.function == acceptance.run.function:  # the user undid it
            return
        if program_digest(on_disk) != program_digest(prepared.change):
            raise Refusal(f"{slot.name} was edited after {name} was checked, so it is saved but not committed.")
        try:
            if on_disk != prepared.change:
                raise Moved("saving reformatted it")
            commit = await acceptances.finish(checkout, prepared, None)
        except Moved:
            prepared = await _prepare(session, document, dataclasses.replace(acceptance, applied=on_disk))
            commit = await acceptances.finish(checkout, prepared, None)
    await session.reload()
    message = f"Committed {name} as {(commit or '')[:7]}: {counted(prepared.tests, 'test')} passed."
    session.start(_report(session, slot, message))


async def _report(session: Session, slot: Slot, message: str) -> None:
    if await session.editor.offer(message, "Show record"):
        showing.record(Call.of(session, (argument_for(slot),)))
