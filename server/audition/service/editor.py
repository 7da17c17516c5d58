"""Whatever has the user's files open, and so must be the one to change them."""

from collections.abc import Sequence
from typing import Protocol

from audition.model.code import FileEdit


class Editor(Protocol):
    async def apply(self, edits: Sequence[FileEdit]) -> bool:
        """Make all the edits. Or, if none of their files is open, make none and say False: the caller writes them."""


class NoOpenFiles:
    """The terminal's editor."""

    async def apply(self, edits: Sequence[FileEdit]) -> bool:
        return False
