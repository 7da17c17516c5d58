"""Get a set number of replies from one model, retrying after temporary faults and giving up after others."""

import asyncio
import random
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field

from audition.errors import first_sentence
from audition.model.samples import THINKING, WAITING, Activity, Prompt, Reply
from audition.sampling.client.connection import Connection
from audition.sampling.client.dialects.base import Stage
from audition.sampling.client.pace import Pace
from audition.sampling.faults import Fault, Final, RateLimit

RETRY_SECONDS = 20.0
FIRST_PAUSE = 0.5
CACHING_SECONDS = 60.0  # how long other requests wait for the first to put their prompt in Anthropic's cache


@dataclass
class Draw:
    connection: Connection
    model: str
    prompt: Prompt
    max_tokens: int | None  # None for the usual limit
    deliver: Callable[[Reply], None]
    on_activity: Callable[[Activity], None]
    _delivered: int = 0
    _gave_up_on: Fault | None = None
    _caching: Pace = field(default_factory=lambda: Pace(CACHING_SECONDS))
    _stages: dict[object, Stage] = field(default_factory=dict)  # of the requests that are under way
    _said: Activity = WAITING  # only changes are reported, so the caller's own message stays until the first

    async def run(self, n: int, batch: int, turn: AbstractAsyncContextManager[object]) -> list[Fault]:
        """Deliver what can be had, asking for `batch` at a time. Returns a fault for each reply that was lost."""

        async def in_turn(size: int) -> list[Fault]:
            async with turn:  # held through pauses too, so that a struggling server gets no more requests
                return await self._batch(size)

        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(in_turn(min(batch, n - start))) for start in range(0, n, batch)]
        return [fault for task in tasks for fault in task.result()]

    @property
    def _pace(self) -> Pace:
        return self.connection.paces[self.model]

    async def _batch(self, missing: int) -> list[Fault]:
        def count(reply: Reply) -> None:
            nonlocal missing
            missing -= 1
            self._delivered += 1
            self._pace.note_reply()
            self.deliver(reply)

        now = asyncio.get_running_loop().time
        failures, deadline, delivered_before = 0, 0.0, 0
        while missing:
            try:
                if given_up := await self._ask_in_turn(missing, count, is_retry=failures > 0):
                    return [given_up] * missing
            except Fault as fault:
                if not failures:
                    deadline, delivered_before = now() + RETRY_SECONDS, self._delivered
                pause = FIRST_PAUSE * 2 ** min(failures, 3) * random.uniform(0.75, 1)
                failures += 1
                if failures >= fault.attempts or now() + pause > deadline:
                    # Give up for the queued samples too, or each of them would go through the same retries.
                    if (
                        isinstance(fault, Final)
                        or (failures > 1 and self._delivered == delivered_before)
                        or not self._delivered
                    ):
                        self._gave_up_on = fault
                    return [fault] * missing
                self._say(Activity(f"{first_sentence(str(fault))} Retrying"))
                await asyncio.sleep(pause)
        return []

    async def _ask_in_turn(self, n: int, deliver: Callable[[Reply], None], is_retry: bool) -> Fault | None:
        """Make one request, unless the draw was given up meanwhile: then this returns the reason."""
        # Anthropic's cache holds a prompt only once a reply to it has begun, so each prompt needs a pace of its own.
        is_cached = self.connection.endpoint.provider == "anthropic"
        caching = self._caching.turn(self._report) if is_cached else nullcontext(lambda: None)
        async with caching as cached, self._pace.turn(self._report) as taken:
            if self._gave_up_on and (not is_retry or isinstance(self._gave_up_on, Final)):
                return self._gave_up_on

            def begun(stage: Stage) -> None:
                taken()
                cached()
                self._stages[begun] = stage
                self._report()

            if not is_retry:
                self._report()
            try:
                await self.connection.ask(self.model, self.prompt, n, self.max_tokens, deliver, begun)
            except RateLimit as limit:
                self._pace.hold(limit)
            finally:
                self._stages.pop(begun, None)
            self._report()
        return None

    def _report(self) -> None:
        self._say(self._pace.wait or (THINKING if Stage.THINKING in self._stages.values() else WAITING))

    def _say(self, activity: Activity) -> None:
        if activity != self._said:
            self._said = activity
            self.on_activity(activity)
