"""What the search needs of the versions' processes."""

from collections.abc import Sequence
from typing import Protocol

from audition.guest.audition_guest.behaviour.messages import Batch, Reply


class Processes(Protocol):
    async def run(self, batch: Batch, with_twin: bool = False) -> Sequence[Sequence[Reply]]:
        """By attempt, what each version saw. The twin, a second process of the first version, comes last."""
