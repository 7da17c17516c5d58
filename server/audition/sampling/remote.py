"""Models on a server that the user named."""

import asyncio

from audition.model.samples import Reply
from audition.sampling.client import facts
from audition.sampling.client.connection import Connection
from audition.sampling.client.draw import Draw
from audition.sampling.endpoint import model_names, remote_endpoint
from audition.sampling.faults import Fault, Final
from audition.sampling.provider import Order
from audition.settings import Settings

_SMALLEST_CONTEXT = 2048


class Remote:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._connection = Connection(remote_endpoint(settings), settings.temperature, settings.effort)
        self._looked_up: set[str] = set()
        self._turn = asyncio.Semaphore(settings.concurrency)

    async def draw(self, order: Order) -> list[Fault]:
        connection, replies = self._connection, list[Reply]()

        def keep(reply: Reply) -> None:
            replies.append(reply)
            order.deliver(reply)

        model = order.model or await self._only_model()
        if model not in self._looked_up:
            connection.builder(model).left_out.update(await facts.ignored_fields(connection, model))
            self._looked_up.add(model)
        batch = min(await facts.slots(connection), self._settings.concurrency) if order.n > 1 else 1
        draw = Draw(connection, model, order.prompt, self._settings.max_tokens, keep, order.on_activity)
        faults = await draw.run(order.n, batch, self._turn)
        if notice := await self._outgrown_context(model, replies):
            order.on_notice(notice)
        return faults

    async def check(self) -> None:
        if not (wanted := model_names(self._settings)):
            await self._only_model()
            return
        listed = await facts.model_list(self._connection)
        # A server with one model answers to any name. Lists also add prefixes, tags and dates to the names they accept.
        for name in wanted:
            if len(listed) > 1 and not any(name.removesuffix("-latest") in known for known in listed):
                raise Final(f"{self._connection.endpoint} does not list `{name}`.", "model", _advice(listed))

    async def close(self) -> None:
        await self._connection.aclose()

    async def _outgrown_context(self, model: str, replies: list[Reply]) -> str | None:
        """When its context is full, Ollama forgets the prompt and writes on, with no error."""
        used = max((reply.input_tokens + reply.output_tokens for reply in replies), default=0)
        held = await facts.ollama_context(self._connection, model) if used >= _SMALLEST_CONTEXT else None
        if held is None or used < held:
            return None
        return (
            f"A reply filled the {held:,} tokens that Ollama holds, so the model may have lost part of the prompt. "
            "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH."
        )

    async def _only_model(self) -> str:
        listed = await facts.model_list(self._connection)
        if len(listed) != 1:
            raise Final(f"No model is chosen for {self._connection.endpoint}.", "model", _advice(listed))
        return listed[0]


def _advice(listed: list[str]) -> str:
    return "Name one with --model or AUDITION_MODEL" + (f", such as {', '.join(listed[:5])}." if listed else ".")
