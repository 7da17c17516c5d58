"""A sampler that never asks twice for a reply that an interrupted evaluation already has."""

import contextlib
from collections.abc import AsyncGenerator, Callable, Iterable

from audition.model import Value, digest
from audition.model.samples import Activity, Prompt, Reply
from audition.sampling.sampler import Sampler


class Drawn(Value, frozen=True):
    turn: str  # which question of the task it answers
    reply: Reply


class Replay(Sampler):
    def __init__(self, live: Sampler, earlier: Iterable[Drawn], on_drawn: Callable[[Drawn], None]) -> None:
        super().__init__(live.settings)
        self._live, self._unused, self._on_drawn = live, list(earlier), on_drawn

    async def sample(
        self, prompt: Prompt, n: int, on_activity: Callable[[Activity], None], on_notice: Callable[[str], None]
    ) -> AsyncGenerator[Reply, None]:
        # Only the code under repair names a turn: the failures quoted with it can hold addresses and times.
        turn = digest(repr([message.content for message in prompt.messages if message.role == "assistant"]))
        kept = [drawn for drawn in self._unused if drawn.turn == turn][:n]
        for drawn in kept:
            self._unused.remove(drawn)
            yield drawn.reply
        if len(kept) < n:
            async with contextlib.aclosing(self._live.sample(prompt, n - len(kept), on_activity, on_notice)) as replies:
                async for reply in replies:
                    self._on_drawn(Drawn(turn, reply))
                    yield reply
