"""Start the worker, hear its reports, and end it."""

import asyncio
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import msgspec

from audition.model.samples import Activity
from audition.sampling.client.faults import Final
from audition.sampling.embedded.messages import MARK, Notice, Order, Progress, Ready, Refused, Report

# -P keeps the current folder, which is the user's project, off the import path.
COMMAND = (sys.executable, "-P", "-m", "audition.sampling.embedded.worker")


class Child:
    def __init__(self, process: asyncio.subprocess.Process, order: Order) -> None:
        self.order = order
        self.ready = Ready()
        self.notices: list[str] = []
        self._process = process
        self._reports: asyncio.Queue[Report | None] = asyncio.Queue()
        self._last_words: deque[str] = deque(maxlen=1)
        self._listener = asyncio.create_task(self._listen())

    @classmethod
    async def start(cls, order: Order, on_activity: Callable[[Activity], None]) -> "Child":
        pipe, merged = asyncio.subprocess.PIPE, asyncio.subprocess.STDOUT
        process = await asyncio.create_subprocess_exec(
            *COMMAND, stdin=pipe, stdout=pipe, stderr=merged, start_new_session=True, limit=1 << 24
        )
        child = cls(process, order)
        try:
            assert process.stdin
            process.stdin.write(msgspec.json.encode(order) + b"\n")
            child.ready = await child._until_ready(on_activity)
        except BaseException:
            await child.stop()
            raise
        return child

    @property
    def is_alive(self) -> bool:
        return not self._listener.done()

    def obituary(self) -> Final:
        words = "".join(f": {line[:200].rstrip('.')}" for line in self._last_words)
        return Final(
            f"The embedded model's process ended unexpectedly{words}. "
            "If memory ran short, free some or choose a smaller model; then try again."
        )

    async def stop(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        await asyncio.shield(self._listener)

    async def _until_ready(self, on_activity: Callable[[Activity], None]) -> Ready:
        while True:
            match await self._reports.get():
                case Progress(text, fraction):
                    on_activity(Activity(text, fraction))
                case Notice(text):
                    self.notices.append(text)
                case Refused(text):
                    raise Final(text)
                case Ready() as ready:
                    return ready
                case None:
                    raise self.obituary()

    async def _listen(self) -> None:
        """Reads for as long as the worker lives, since it would block on a full pipe."""
        assert self._process.stdout and self._process.stdin
        async for line in self._process.stdout:
            if line.startswith(MARK):
                self._reports.put_nowait(msgspec.json.decode(line.removeprefix(MARK), type=Report))
            elif line.strip():
                self._last_words.append(line.decode(errors="replace").strip())
        self._process.stdin.close()
        await self._process.wait()
        self._reports.put_nowait(None)
