"""What Audition asks of the operating system about its own process: cores, signals, streams and locks."""

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from audition.platform.files import locked

# Elsewhere there is no /proc, inotify, subreaper or usable memory limit, and a fork without exec may crash.
IS_LINUX = sys.platform == "linux"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_request_to_stop(stop: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop)


def signal_behind(exit_code: int) -> str | None:
    """The name of the signal that ended a process, if one did."""
    return signal.Signals(exit_code - 128).name if exit_code - 128 in list(signal.Signals) else None


def abandon_stdout() -> int:
    """For when its reader has gone: nothing more is written. Returns the exit code that shells expect then."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 128 + signal.SIGPIPE


def take_standard_streams() -> tuple[int, int]:
    """Descriptors for stdin and stdout that nothing else in this process or its children can reach."""
    incoming, outgoing = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a child that inherited stdin would eat requests
    os.dup2(2, 1)  # and a stray print would corrupt a reply
    return incoming, outgoing


@contextlib.asynccontextmanager
async def waiting_for_lock(file: Path) -> AsyncIterator[None]:
    with contextlib.ExitStack() as held:
        while True:
            try:
                held.enter_context(locked(file))
                break
            except BlockingIOError:
                await asyncio.sleep(0.05)
        yield
