"""Cap memory by looking, where the kernel will not: macOS refuses any ordinary limit."""

import asyncio
import contextlib
import functools
import os
import signal
import time

from audition.platform import processes

KILLED = 128 + signal.SIGKILL
_LOOKING_SECONDS = 0.25


async def end_those_over(limit_bytes: int, supervisor: int) -> bool:
    """Like Linux's limit, this applies to each process by itself. True if one was ended."""
    everything = await asyncio.to_thread(_listed_in, time.monotonic() // _LOOKING_SECONDS)
    over = [found for found in processes.descendants(everything, [supervisor]) if found.memory_bytes > limit_bytes]
    for process in over:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)
    return bool(over)


@functools.lru_cache(maxsize=1)
def _listed_in(period: float) -> list[processes.Process]:
    """One listing serves all the commands that are running at the time."""
    return processes.listed()
