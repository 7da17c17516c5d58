"""Carry out a tool call: one at a time, with its progress reported, and wound up in full if it is cancelled."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

import anyio
from mcp.server.mcpserver import Context
from mcp.types import CallToolResult

from audition.errors import Refusal
from audition.mcp.replies import Reply, as_result
from audition.model.run import Run
from audition.present import pages
from audition.present.elapsed import Doing
from audition.present.escape import one_line
from audition.present.problems import explain
from audition.service.checkout import Checkout
from audition.service.warm_pool import WarmPool

_REPORT_SECONDS = 1
_KEEP_WARM_SECONDS = 300


@dataclass(frozen=True)
class Call:
    checkout: Checkout
    folder: Path  # from which the call's relative paths start
    doing: Doing

    def publish(self, run: Run) -> None:
        self.doing.become(pages.activity(run))


Job = Callable[[Call], Awaitable[Reply]]


class Calls:
    def __init__(self) -> None:
        self._turn = asyncio.Lock()  # one call at a time, since each already uses every core
        self._tasks: set[asyncio.Task[Reply]] = set()
        self._warm_pool = WarmPool(_KEEP_WARM_SECONDS)

    async def carry_out(self, context: Context, folder: str | None, job: Job, is_quick: bool = False) -> CallToolResult:
        doing, started = Doing(), time.monotonic()
        where, notices = os.path.abspath(folder or os.curdir), list[str]()

        async def in_its_checkout() -> Reply:
            nonlocal where
            if not os.path.isdir(where):  # or git would take the nearest folder above it
                raise Refusal("There is no such folder. Give `folder` the path of the checkout that you work in.")
            call = Call(await Checkout.open(Path(where), warm_pool=self._warm_pool), Path(where), doing)
            where = str(call.checkout.root)
            notices.extend(call.checkout.notices)
            if not folder and (call.checkout.repo.common_dir / "worktrees").is_dir():
                notices.append("If you work in another worktree, this is not about your work: give `folder`.")
            return await job(call)

        async def in_turn() -> Reply:
            if is_quick:
                return await in_its_checkout()
            doing.become("Waiting for an earlier call")
            async with self._turn:
                doing.become("Starting")
                return await in_its_checkout()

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
            return as_result(task.result(), where, notices)
        except Exception as error:
            if (message := explain(error, in_terminal=False)) is None:
                raise
            return as_result(Reply(message, {"error": message}), where, notices, is_error=True)

    async def aclose(self) -> None:
        for task in list(self._tasks):
            await self._end(task)
        await self._warm_pool.aclose()

    async def _end(self, task: asyncio.Task[Reply]) -> None:
        if not task.cancelling():
            task.cancel()
        await asyncio.wait([task])
        self._tasks.discard(task)


def agent_of(context: Context) -> str:
    """The name that the client gave, which the newer protocol lets it leave out."""
    greeting = context.session.client_params
    return one_line(greeting.client_info.name.strip() if greeting else "", 80) or "an unnamed agent"
