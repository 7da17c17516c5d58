"""Accept in an editor: edit the buffer, wait for the save, then commit. The file is never written under the buffer."""

import asyncio
import dataclasses
from pathlib import Path

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp.board import Key
from audition.lsp.session import Session
from audition.present.escape import unlinked
from audition.present.words import counted
from audition.repo.landing import Moved
from audition.source.extract import as_formatted, program_digest
from audition.source.text import decode
from audition.workflow import accept
from audition.workflow.accept import Acceptance, NeedsFiles, Prepared
from audition.workflow.checkout import Checkout

_EDIT_SECONDS = 10


async def apply(session: Session, key: Key, acceptance: Acceptance) -> None:
    path, name = key
    prepared = await _prepare(session, path, acceptance)
    for notice in prepared.notices:
        session.tell(notice)
    checkout = await session.checkout(path)
    edit = accept.edited(checkout, prepared)
    document = session.documents.get(path)
    if document is None or document.text != decode(edit.before, edit.path):
        raise Refusal(f"{edit.path} changed while the candidate was being applied. Accept again.")
    label = f"Accept {acceptance.candidate.id}"
    await session.workspace_apply_edit_async(
        types.ApplyWorkspaceEditParams(document.edit_to(decode(edit.after, edit.path)), label)
    )
    # The reply proves nothing: it comes before the change, and some editors say "applied" of an edit that they skipped.
    for _ in range(_EDIT_SECONDS * 50):
        function = session.documents[path].function(name) if path in session.documents else None
        if function and function.text != acceptance.run.function:
            break
        await asyncio.sleep(0.02)
    else:
        raise Refusal("The editor did not apply the edit, so nothing was committed. Accept again.")
    if not acceptance.commit:
        await accept.finish(checkout, prepared, None)
    elif (await Checkout.open(path)).holds(acceptance.run.target, function.text):  # the editor saves by itself
        await _commit(session, key, prepared)
    else:
        session.board.unsaved[key] = prepared
        session.tell(f"{acceptance.candidate.id} is in place. Save to commit.")


def saved(session: Session, path: Path) -> None:
    waiting = {key: session.board.unsaved.pop(key) for key in list(session.board.unsaved) if key[0] == path}

    async def commit_each() -> None:
        for key, prepared in waiting.items():
            await _commit(session, key, prepared)

    if waiting:
        session.start(commit_each(), next(iter(waiting)), "Committing")


async def _prepare(session: Session, path: Path, acceptance: Acceptance) -> Prepared:
    checkout = await session.checkout(path)
    settings, _ = session.settings(checkout, acceptance.run.target.path)
    try:
        return await accept.prepare(checkout, acceptance, settings)
    except NeedsFiles as needs:
        offer = types.MessageActionItem(f"Commit {'it' if len(needs.paths) == 1 else 'them'} too")
        question = types.ShowMessageRequestParams(types.MessageType.Warning, unlinked(needs.cause), [offer])
        if not await session.window_show_message_request_async(question):
            raise asyncio.CancelledError from None
        acceptance = dataclasses.replace(acceptance, include=(*acceptance.include, *needs.paths))
        return await accept.prepare(await session.checkout(path), acceptance, settings)


async def _commit(session: Session, key: Key, prepared: Prepared) -> None:
    path, name = key
    acceptance = prepared.acceptance
    checkout = await Checkout.open(path)
    on_disk = as_formatted(prepared.change, checkout.module(acceptance.run.target.path), name)
    if on_disk.function == acceptance.run.function:  # the user undid it
        return
    if program_digest(on_disk) != program_digest(prepared.change):
        raise Refusal(
            f"{name} was edited after {acceptance.candidate.id} was checked, so it is saved but not committed."
        )
    try:
        if on_disk != prepared.change:
            raise Moved("saving reformatted it")
        commit = await accept.finish(checkout, prepared, None)
    except Moved:
        prepared = await _prepare(session, path, dataclasses.replace(acceptance, applied=on_disk))
        commit = await accept.finish(checkout, prepared, None)
    await session.reload()
    session.tell(
        f"Committed {acceptance.candidate.id} as {(commit or '')[:7]}: {counted(prepared.tests, 'test')} passed."
    )
