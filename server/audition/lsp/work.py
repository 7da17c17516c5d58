"""Something that the editor has asked for, and that may take a while."""

import asyncio
from dataclasses import dataclass


@dataclass(kw_only=True)
class Work:
    task: asyncio.Task[None] | None = None  # what Cancel cancels
    doing: str = ""
