"""Something that the editor has asked for, and that may take a while."""

import asyncio
from dataclasses import dataclass, field

from audition.present.elapsed import Doing


@dataclass(kw_only=True)
class Work:
    task: asyncio.Task[None] | None = None  # what Cancel cancels
    doing: Doing = field(default_factory=Doing)
