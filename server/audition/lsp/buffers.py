"""Change the user's open files through the editor. An open file is never written under its buffer."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from enum import Enum, auto

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp.documents import Document
from audition.lsp.session import Session
from audition.model.code import FileEdit
from audition.python.changes.carry import carry, differing
from audition.python.changes.conflict import Conflict
from audition.python.text import decode
from audition.repo.edits import EditPlan, write_files
from audition.service.checkout import Checkout

_EDIT_SECONDS = 10


class Saving(Enum):
    NEVER = auto()
    IF_NOTHING_ELSE_IS_UNSAVED = auto()
    WAIT = auto()  # a commit follows, so every changed buffer must reach the disk first


@dataclass(frozen=True)
class Buffers:
    """The service's `Editor`."""

    session: Session
    checkout: Checkout
    label: str  # names the step in the editor's undo history
    saving: Saving
    awaiting_save: Callable[[], AbstractContextManager[None]] = nullcontext  # entered for that wait

    async def apply(self, edits: Sequence[FileEdit]) -> bool:
        session, root = self.session, self.checkout.root
        in_buffers = [edit for edit in edits if edit.after is not None and root / edit.path in session.documents]
        if not in_buffers:
            return False
        on_disk = [edit for edit in edits if edit not in in_buffers]
        EditPlan.checked(root, on_disk)  # if one of those cannot be written, refuse before any buffer changes
        unsaved = self.checkout.refreshed().unsaved
        await self._edit(in_buffers)
        if self.saving is Saving.WAIT:
            await self._write_after_save(in_buffers, on_disk)
            return True
        write_files(root, on_disk)
        if self.saving is Saving.IF_NOTHING_ELSE_IS_UNSAVED:
            for edit in (edit for edit in in_buffers if edit.path not in unsaved):
                await session.client.save(self._document(edit).uri)
        return True

    async def _write_after_save(self, in_buffers: Sequence[FileEdit], on_disk: Sequence[FileEdit]) -> None:
        """Undo cannot reach a closed file, so none is written until the user has kept the change by saving it."""
        try:
            await self._until_saved(in_buffers)
        except asyncio.CancelledError:
            if on_disk and _holds(in_buffers, self.checkout.refreshed().content_if_any):
                self.session.client.tell(
                    f"Nothing was committed, and the change to {_paths(on_disk)} was not made. "
                    f"Undo takes the rest of it out of {_paths(in_buffers)}.",
                    types.MessageType.Warning,
                )
            raise
        if on_disk and _holds(in_buffers, self.checkout.saved_content):
            on_disk = [self._as_of_now(edit) for edit in on_disk]
            if not await self.apply(on_disk):  # the user may have opened one of them while we waited
                write_files(self.checkout.root, on_disk)

    def _as_of_now(self, edit: FileEdit) -> FileEdit:
        """The same change, to a file that may have been edited elsewhere since."""
        now = self.checkout.refreshed().content_if_any(edit.path)
        try:
            return FileEdit(edit.path, now, carry(edit, now))
        except Conflict:
            raise Refusal(
                f"{edit.path} was edited meanwhile, so it was left as it is and nothing was committed. "
                "Undo the rest of the change, and generate again."
            ) from None

    async def _edit(self, edits: Sequence[FileEdit]) -> None:
        """Edit the buffers, as one step to undo, and wait until each has been seen to change."""
        pending = [(self._document(edit), decode(edit.after or b"", edit.path)) for edit in edits]
        for edit, (document, _) in zip(edits, pending, strict=True):
            if document.text != decode(edit.before or b"", edit.path):
                raise Refusal(f"{edit.path} was changed meanwhile, so it was left as it is. Try again.")
        whole = types.WorkspaceEdit(document_changes=[document.edit_to(text) for document, text in pending])
        asked = types.ApplyWorkspaceEditParams(whole, self.label)
        # `applied` is not enough: it arrives before the new text, and some editors say it of an edit that they skipped.
        if (await self.session.client.workspace_apply_edit_async(asked)).applied:
            for _ in range(_EDIT_SECONDS * 50):
                if all(self._has_become(document, text) for document, text in pending):
                    return
                await asyncio.sleep(0.02)
        raise Refusal(f"The editor did not apply the edit to {_paths(edits)}. Try again.")

    def _has_become(self, earlier: Document, text: str) -> bool:
        """The user may be typing too, so it is enough that the new lines are there."""
        now = self.session.documents.get(earlier.path, earlier)
        new_lines = set(text.splitlines()) - set(earlier.text.splitlines())
        return now is not earlier and new_lines <= set(now.text.splitlines())

    async def _until_saved(self, edits: Sequence[FileEdit]) -> None:
        session = self.session
        unsaved = self.checkout.refreshed().unsaved
        documents = [self._document(edit) for edit in edits if edit.path in unsaved]
        saves = [session.next_save(document) for document in documents]
        with self.awaiting_save():
            for document in documents:
                await session.client.save(document.uri)
            if documents and not session.client.is_extension:
                session.client.tell(f"The change is in {_paths(edits)}. Save to commit.")
            session.announce()
            await asyncio.gather(*saves)
        session.announce()

    def _document(self, edit: FileEdit) -> Document:
        if document := self.session.documents.get(self.checkout.root / edit.path):
            return document
        raise Refusal(f"{edit.path} was closed meanwhile. Try again.")


def _holds(edits: Sequence[FileEdit], content_of: Callable[[str], bytes | None]) -> bool:
    """Whether the user has undone none of these edits."""
    return all(differing(edit, edit.before, content_of(edit.path)) for edit in edits)


def _paths(edits: Sequence[FileEdit]) -> str:
    return ", ".join(edit.path for edit in edits)
