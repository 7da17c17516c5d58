"""Get a set number of replies from one model, retrying after temporary faults and giving up after others."""

import asyncio
import random
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from audition.errors import first_sentence
from audition.model.samples import Activity, Prompt, Reply
from audition.sampling.client.connection import Connection
from audition.sampling.client.faults import Fault, Final

RETRY_SECONDS = 20.0
FIRST_PAUSE = 0.5


@dataclass
class Draw:
    connection: Connection
    model: str
    prompt: Prompt
    max_tokens: int
    deliver: Callable[[Reply], None]
    on_activity: Callable[[Activity], None]
    _had: int = 0
    _gave_up_on: Fault | None = None

    async def run(self, n: int, batch: int, turn: AbstractAsyncContextManager[object]) -> list[Fault]:
        """Deliver what can be had, asking for `batch` at a time. Returns a fault for each reply that was lost."""

        async def in_turn(size: int) -> list[Fault]:
            async with turn:  # held through pauses too, so that a struggling server gets no more requests
                return await self._batch(size)

        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(in_turn(min(batch, n - start))) for start in range(0, n, batch)]
        return [fault for task in tasks for fault in task.result()]

    async def _batch(self, missing: int) -> list[Fault]:
        def count(reply: Reply) -> None:
            nonlocal missing
            missing -= 1
            self._had += 1
            self.deliver(reply)

        failures, deadline, had_before = 0, 0.0, 0
        while missing:
            if self._gave_up_on and (not failures or isinstance(self._gave_up_on, Final)):
                return [self._gave_up_on] * missing
            try:
                await self.connection.ask(self.model, self.prompt, missing, self.max_tokens, count)
            except Fault as fault:
                if not failures:
                    deadline, had_before = time.monotonic() + RETRY_SECONDS, self._had
                pause = max(fault.wait, FIRST_PAUSE * 2 ** min(failures, 3) * random.uniform(0.75, 1))
                failures += 1
                if failures >= fault.attempts or time.monotonic() + pause > deadline:
                    # Give up for the queued samples too, or each of them would go through the same retries.
                    if isinstance(fault, Final) or (failures > 1 and self._had == had_before) or not self._had:
                        self._gave_up_on = fault
                    return [fault] * missing
                as_asked = f" after {fault.wait:.0f} s, as it asks" * (fault.wait >= 1)
                self.on_activity(Activity(f"{first_sentence(str(fault))} Retrying{as_asked}"))
                await asyncio.sleep(pause)
        return []
