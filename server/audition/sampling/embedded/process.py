"""Start the worker, read its reports, and end it."""

import asyncio
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import msgspec

from audition.model.samples import Activity
from audition.sampling.embedded.messages import REPORT_PREFIX, LoadProgress, LoadRequest, Notice, Ready, Refused, Report
from audition.sampling.faults import Final

# -P keeps the current folder, which is the user's project, off the import path.
COMMAND = (sys.executable, "-P", "-m", "audition.sampling.embedded.worker")


class WorkerProcess:
    def __init__(self, process: asyncio.subprocess.Process, request: LoadRequest) -> None:
        self.request = request
        self.ready = Ready()
        self.notices: list[str] = []
        self._process = process
        self._reports: asyncio.Queue[Report | None] = asyncio.Queue()
        self._last_output: deque[str] = deque(maxlen=1)
        self._listener = asyncio.create_task(self._listen())

    @classmethod
    async def start(cls, request: LoadRequest, on_activity: Callable[[Activity], None]) -> "WorkerProcess":
        pipe, merged = asyncio.subprocess.PIPE, asyncio.subprocess.STDOUT
        process = await asyncio.create_subprocess_exec(
            *COMMAND, stdin=pipe, stdout=pipe, stderr=merged, start_new_session=True, limit=1 << 24
        )
        worker = cls(process, request)
        try:
            assert process.stdin
            process.stdin.write(msgspec.json.encode(request) + b"\n")
            worker.ready = await worker._until_ready(on_activity)
        except BaseException:
            await worker.stop()
            raise
        return worker

    @property
    def is_alive(self) -> bool:
        return not self._listener.done()

    def exit_fault(self) -> Final:
        words = "".join(f": {line[:200].rstrip('.')}" for line in self._last_output)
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
                case LoadProgress(text, fraction):
                    on_activity(Activity(text if fraction is None else f"{text} {fraction:.0%}", fraction))
                case Notice(text):
                    self.notices.append(text)
                case Refused(text):
                    raise Final(text)
                case Ready() as ready:
                    return ready
                case None:
                    raise self.exit_fault()

    async def _listen(self) -> None:
        """Read the worker's output for as long as it lives. Otherwise it would block once the pipe was full."""
        assert self._process.stdout and self._process.stdin
        async for line in self._process.stdout:
            if line.startswith(REPORT_PREFIX):
                self._reports.put_nowait(msgspec.json.decode(line.removeprefix(REPORT_PREFIX), type=Report))
            elif line.strip():
                self._last_output.append(line.decode(errors="replace").strip())
        self._process.stdin.close()
        await self._process.wait()
        self._reports.put_nowait(None)
