"""Change the user's open files through the editor. An open file is never written under its buffer."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp.call import Call
from audition.lsp.documents import Document
from audition.model.code import FileEdit
from audition.python.text import decode
from audition.repo.edits import write_files
from audition.service.checkout import Checkout

_EDIT_SECONDS = 10


class Saving(Enum):
    NEVER = auto()
    IF_NOTHING_ELSE_IS_UNSAVED = auto()
    WAIT = auto()  # a commit follows, so every changed buffer must reach the disk first


@dataclass(frozen=True)
class Buffers:
    call: Call
    checkout: Checkout
    label: str  # names the step in the editor's undo history
    saving: Saving

    async def apply(self, edits: Sequence[FileEdit]) -> bool:
        session, root = self.call.session, self.checkout.root
        in_buffers = [edit for edit in edits if edit.after is not None and root / edit.path in session.documents]
        if not in_buffers:
            return False
        unsaved = self.checkout.refreshed().unsaved
        await self._edit(in_buffers)
        write_files(root, [edit for edit in edits if edit not in in_buffers])
        if self.saving is Saving.WAIT:
            await self._until_saved(in_buffers)
        elif self.saving is Saving.IF_NOTHING_ELSE_IS_UNSAVED:
            for edit in (edit for edit in in_buffers if edit.path not in unsaved):
                await session.client.save(self._document(edit).uri)
        return True

    async def _edit(self, edits: Sequence[FileEdit]) -> None:
        """As one step to undo. It waits until every buffer has been seen to change."""
        pending = [(self._document(edit), decode(edit.after or b"", edit.path)) for edit in edits]
        for edit, (document, _) in zip(edits, pending, strict=True):
            if document.text != decode(edit.before or b"", edit.path):
                raise Refusal(f"{edit.path} was changed meanwhile, so it was left as it is. Try again.")
        whole = types.WorkspaceEdit(document_changes=[document.edit_to(text) for document, text in pending])
        # A yes proves nothing: it comes before the change, and some editors give it for an edit that they skipped.
        if (
            await self.call.session.client.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(whole, self.label))
        ).applied:
            for _ in range(_EDIT_SECONDS * 50):
                if all(self._has_become(document, text) for document, text in pending):
                    return
                await asyncio.sleep(0.02)
        raise Refusal(f"The editor did not apply the edit to {', '.join(edit.path for edit in edits)}. Try again.")

    def _has_become(self, earlier: Document, text: str) -> bool:
        """The user may be typing too, so it is enough that the new lines are there."""
        now = self.call.session.documents.get(earlier.path, earlier)
        new_lines = set(text.splitlines()) - set(earlier.text.splitlines())
        return now is not earlier and new_lines <= set(now.text.splitlines())

    async def _until_saved(self, edits: Sequence[FileEdit]) -> None:
        session, state = self.call.session, self.call.state
        unsaved = self.checkout.refreshed().unsaved
        documents = [self._document(edit) for edit in edits if edit.path in unsaved]
        saves = [session.next_save(document) for document in documents]
        function = session.documents[self.call.document.path].functions.get(state.name)
        state.awaiting_save = function.text if function else ""
        try:
            for document in documents:
                await session.client.save(document.uri)
            if documents and not session.client.is_extension:
                session.client.tell(
                    f"The change is in {', '.join(document.path.name for document in documents)}. Save to commit."
                )
            session.announce()
            await asyncio.gather(*saves)
        finally:
            state.awaiting_save = None
        state.doing = "Committing"
        session.announce()

    def _document(self, edit: FileEdit) -> Document:
        if document := self.call.session.documents.get(self.checkout.root / edit.path):
            return document
        raise Refusal(f"{edit.path} was closed meanwhile. Try again.")
