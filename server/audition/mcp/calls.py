"""Carry out a tool call: one at a time, with its progress reported, and wound up in full if it is cancelled."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable

import anyio
from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, TextContent

from audition.present.elapsed import Doing
from audition.present.escape import one_line, plain
from audition.present.problems import explain

Reply = tuple[str, dict[str, object]]  # a short text for the model, and the command's JSON
Job = Callable[[Doing], Awaitable[Reply]]

_REPORT_SECONDS = 1


class Calls:
    def __init__(self) -> None:
        self._turn = asyncio.Lock()  # one call at a time, since each already uses every core
        self._tasks: set[asyncio.Task[Reply]] = set()

    async def carry_out(self, context: Context, job: Job, is_quick: bool = False) -> CallToolResult:
        doing, started = Doing(), time.monotonic()

        async def in_turn() -> Reply:
            if is_quick:
                return await job(doing)
            doing.become("Waiting for an earlier call")
            async with self._turn:
                doing.become("Starting")
                return await job(doing)

        # The job gets a task of its own. Once the SDK has cancelled a call, it cancels every later `await` in it too,
        # so a job that ran here could not clean up.
        self._tasks.add(task := asyncio.create_task(in_turn()))
        try:
            while not (await asyncio.wait([task], timeout=_REPORT_SECONDS))[0]:
                await context.report_progress(time.monotonic() - started, message=one_line(str(doing)))
        finally:
            with anyio.CancelScope(shield=True):
                await self._end(task)
        try:
            return _result(*task.result())
        except Exception as error:
            if (message := explain(error, in_terminal=False)) is None:
                raise
            return _result(message, {"error": message}, is_error=True)

    async def aclose(self) -> None:
        for task in list(self._tasks):
            await self._end(task)

    async def _end(self, task: asyncio.Task[Reply]) -> None:
        if not task.cancelling():
            task.cancel()
        await asyncio.wait([task])
        self._tasks.discard(task)


def agent_of(context: Context) -> str:
    """The name that the client gave, which the newer protocol lets it leave out."""
    greeting = context.session.client_params
    return one_line(greeting.client_info.name.strip() if greeting else "", 80) or "an unnamed agent"


def _result(words: str, document: dict[str, object], is_error: bool = False) -> CallToolResult:
    # The JSON begins with the text too, since some clients show the model only the JSON.
    whole = json.dumps({"summary": plain(words), **document}, ensure_ascii=False).encode(errors="replace")
    content = TextContent(type="text", text=plain(words))
    return CallToolResult(content=[content], structured_content=json.loads(whole), is_error=is_error)
