"""Models on a server that the user named."""

import asyncio
from collections.abc import Callable

from audition.model.samples import Activity, Prompt, Reply
from audition.sampling.client.connection import Connection
from audition.sampling.client.draw import Draw
from audition.sampling.client.faults import Fault, Final
from audition.sampling.endpoint import model_names, remote_endpoint
from audition.settings import Settings

_MAX_TOKENS = 8192  # reasoning counts against it


class Remote:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._connection = Connection(remote_endpoint(settings), settings.temperature)
        self._turn = asyncio.Semaphore(settings.concurrency)

    async def draw(
        self,
        model: str | None,
        prompt: Prompt,
        n: int,
        deliver: Callable[[Reply], None],
        on_activity: Callable[[Activity], None],
        on_notice: Callable[[str], None],
    ) -> list[Fault]:
        batch = min(await self._connection.slots(), self._settings.concurrency) if n > 1 else 1
        max_tokens = self._settings.max_tokens or max(_MAX_TOKENS, prompt.reply_tokens)
        draw = Draw(self._connection, model or await self._only_model(), prompt, max_tokens, deliver, on_activity)
        return await draw.run(n, batch, self._turn)

    async def check(self) -> None:
        if not (wanted := model_names(self._settings)):
            await self._only_model()
            return
        listed = await self._connection.models()
        # A server with one model answers to any name. Lists also add prefixes, tags and dates to the names they accept.
        for name in wanted:
            if len(listed) > 1 and not any(name.removesuffix("-latest") in known for known in listed):
                raise Final(f"{self._connection.endpoint} does not list `{name}`.", "model", _advice(listed))

    async def close(self) -> None:
        await self._connection.aclose()

    async def _only_model(self) -> str:
        listed = await self._connection.models()
        if len(listed) != 1:
            raise Final(f"No model is chosen for {self._connection.endpoint}.", "model", _advice(listed))
        return listed[0]


def _advice(listed: list[str]) -> str:
    return "Name one with --model or AUDITION_MODEL" + (f", such as {', '.join(listed[:5])}." if listed else ".")
