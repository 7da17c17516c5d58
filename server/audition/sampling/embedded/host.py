"""Keep one model loaded while it is wanted, and give it one batch at a time."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from urllib.parse import urlsplit

from msgspec.structs import replace

from audition.model.samples import Activity, Reply
from audition.sampling.budget import context_tokens, tokens_in
from audition.sampling.client.connection import Connection
from audition.sampling.client.draw import Draw
from audition.sampling.embedded.messages import LoadRequest
from audition.sampling.embedded.process import WorkerProcess
from audition.sampling.endpoint import Endpoint, model_names
from audition.sampling.faults import Fault
from audition.sampling.provider import Order
from audition.settings import Secret, Settings

_SLOTS = 8
_MAX_TOKENS = 512
_CONTEXT = 6144  # 1.2 GB for SmolLM2-1.7B


class Embedded:
    def __init__(self, settings: Settings, keep_loaded: float) -> None:
        self._settings = settings
        self._keep_loaded = keep_loaded
        self._turn = asyncio.Lock()
        self._worker: WorkerProcess | None = None
        self._unloading: asyncio.Task[None] | None = None

    async def draw(self, order: Order) -> list[Fault]:
        prompt, on_activity = order.prompt, order.on_activity
        max_tokens = self._settings.max_tokens or max(_MAX_TOKENS, prompt.reply_tokens)
        read = tokens_in("".join(message.content for message in prompt.messages) + prompt.prefill) + 100
        context = max(_CONTEXT, 2 * context_tokens(self._settings), read + max_tokens)
        async with self._turn:
            try:
                worker = await self._loaded(LoadRequest(order.model, context, _SLOTS), on_activity)
                for notice in worker.notices:
                    order.on_notice(notice)
                on_activity(Activity(f"Sampling from {worker.ready.model.rpartition(' ')[0]}"))
                # A batch shares one context, and all of its replies are lost if together they outgrow it.
                batch = min(_SLOTS, self._settings.concurrency, (worker.request.context - read) // max_tokens)

                def named(reply: Reply) -> None:
                    order.deliver(replace(reply, model=worker.ready.model))

                endpoint = Endpoint("embedded", urlsplit(f"{worker.ready.address}/v1"), Secret(worker.ready.key))
                async with aclosing(Connection(endpoint, self._settings.temperature)) as connection:
                    draw = Draw(connection, "embedded", prompt, max_tokens, named, on_activity)
                    faults = await draw.run(order.n, batch, asyncio.Lock())
                return faults if worker.is_alive else [worker.exit_fault()] * len(faults)
            except asyncio.CancelledError:
                await self._unload()  # closing the connection would not stop it reading the prompt
                raise
            finally:
                if self._unloading:
                    self._unloading.cancel()
                self._unloading = asyncio.create_task(self._unload_when_idle())

    async def check(self) -> None:
        for model in model_names(self._settings) or (None,):
            worker = await WorkerProcess.start(
                LoadRequest(model, _CONTEXT, _SLOTS, check_only=True), lambda activity: None
            )
            await worker.stop()

    async def close(self) -> None:
        if self._unloading:
            self._unloading.cancel()
        await self._unload()

    async def _loaded(self, request: LoadRequest, on_activity: Callable[[Activity], None]) -> WorkerProcess:
        worker = self._worker
        if (
            worker
            and worker.is_alive
            and worker.request.model == request.model
            and worker.request.context >= request.context
        ):
            return worker
        await self._unload()
        self._worker = await WorkerProcess.start(request, on_activity)
        return self._worker

    async def _unload_when_idle(self) -> None:
        await asyncio.sleep(self._keep_loaded)
        async with self._turn:
            await self._unload()

    async def _unload(self) -> None:
        if self._worker:
            await self._worker.stop()
            self._worker = None
