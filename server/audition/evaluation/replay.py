"""A sampler that never asks twice for a reply that an interrupted evaluation already has."""

import contextlib
from collections.abc import AsyncGenerator, Callable, Iterable

import msgspec

from audition.model import Value, digest
from audition.model.samples import Activity, Prompt, Reply
from audition.sampling.sampler import Sampler
from audition.storage.parts import StoredReply


class Drawn(Value, frozen=True):
    """A reply as the journal stores it."""

    turn: str  # tells the task's prompts apart: the first one, and one for each repair
    reply: StoredReply


class Replay(Sampler):
    def __init__(self, live: Sampler, earlier: Iterable[Drawn], on_drawn: Callable[[Drawn], None]) -> None:
        super().__init__(live.settings)
        self._live, self._unused, self._on_drawn = live, list(earlier), on_drawn

    async def sample(
        self, prompt: Prompt, n: int, on_activity: Callable[[Activity], None], on_notice: Callable[[str], None]
    ) -> AsyncGenerator[Reply, None]:
        # A prompt is recognised by the code that it asks to repair, and by nothing else in it. The test failures that
        # it quotes can hold memory addresses and times, which differ when the evaluation is resumed.
        turn = digest(repr([message.content for message in prompt.messages if message.role == "assistant"]))
        kept = [drawn for drawn in self._unused if drawn.turn == turn][:n]
        for drawn in kept:
            self._unused.remove(drawn)
            yield msgspec.convert(drawn.reply, Reply, from_attributes=True)
        if len(kept) < n:
            async with contextlib.aclosing(self._live.sample(prompt, n - len(kept), on_activity, on_notice)) as replies:
                async for reply in replies:
                    self._on_drawn(Drawn(turn, msgspec.convert(reply, StoredReply, from_attributes=True)))
                    yield reply
