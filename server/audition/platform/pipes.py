"""A child process that takes requests and gives replies on two pipes of its own."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from audition.platform import launch
from audition.platform.sandbox import Confinement


@dataclass(frozen=True)
class PipedChild:
    child: launch.Child
    replies: asyncio.StreamReader
    _requests: int

    def ask(self, request: bytes) -> None:
        with contextlib.suppress(BrokenPipeError):  # it has died, which the empty reply then shows
            os.write(self._requests, request)


@contextlib.asynccontextmanager
async def started_with_pipes(
    command: Callable[[int, int], Sequence[str]], cwd: Path, env: Mapping[str, str], confinement: Confinement
) -> AsyncIterator[PipedChild]:
    """`command` is given the descriptors from which the child reads requests and to which it writes replies."""
    async with contextlib.AsyncExitStack() as held:
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        held.callback(os.close, requests)
        try:
            reader = await held.enter_async_context(launch.reading(replies))
            theirs = their_requests, their_replies
            child = await held.enter_async_context(launch.started(command(*theirs), cwd, env, confinement, theirs))
        finally:
            os.close(their_requests)
            os.close(their_replies)
        yield PipedChild(child, reader, requests)
