"""Start child processes, and be sure that they end."""

import asyncio
import contextlib
import shutil
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from typing import Any

from audition.platform.files import size_of
from audition.platform.sandbox import Confinement, Sandbox, bubblewrap

KEPT_OUTPUT_BYTES = 64_000
CANNOT_START = 127
_MEGABYTE = 2**20
_SUPERVISOR = Path(__file__).with_name("supervisor.py")


@dataclass(frozen=True)
class Completed:
    code: int
    stdout: bytes
    stderr: str


async def call(
    command: Sequence[str], cwd: Path, env: Mapping[str, str] | None = None, stdin: bytes | None = None
) -> Completed:
    """Run a trusted tool, such as git, and keep all that it prints."""
    process = await asyncio.create_subprocess_exec(
        *command, cwd=cwd, env=env, stdin=DEVNULL if stdin is None else PIPE, stdout=PIPE, stderr=PIPE
    )
    try:
        stdout, stderr = await process.communicate(stdin)
    except asyncio.CancelledError:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()  # not kill: git must get to remove its lock files
        await process.communicate()
        raise
    return Completed(await process.wait(), stdout, stderr.decode(errors="replace"))


class Limit(Enum):
    TIME = "time"
    DISK = "disk"


@dataclass(frozen=True)
class Exit:
    code: int  # 128 + n for signal n
    output: str  # the end of what it printed
    limit: Limit | None = None  # the limit that stopped it
    is_cut: bool = False  # it printed more than was kept


class Child:
    """A command that is running under a supervisor."""

    def __init__(
        self, process: asyncio.subprocess.Process, temp: Path, confinement: Confinement | None, kept_bytes: int
    ) -> None:
        self.temp = temp
        self._process, self._confinement = process, confinement
        self._output, self._kept_bytes = bytearray(), kept_bytes
        self.is_cut = False
        self.ended = asyncio.create_task(self._read_to_end())

    def take_output(self) -> str:
        output, self._output = self._output, bytearray()
        return output.decode(errors="replace")

    async def wait(self, done: asyncio.Future[Any], overdue: Callable[[], bool]) -> Limit | None:
        """Wait for `done`. If a limit comes first, everything under the supervisor is ended."""
        free = self._free_space()
        while not (await asyncio.wait([done], timeout=0.1))[0]:
            limit = Limit.TIME if overdue() else Limit.DISK if await self._is_over_quota(free) else None
            if limit and not done.done():
                await self.stop()
                return limit
        return None

    async def stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        await asyncio.shield(self.ended)

    async def _read_to_end(self) -> int:
        assert self._process.stdout
        while chunk := await self._process.stdout.read(KEPT_OUTPUT_BYTES):
            self._output += chunk
            self.is_cut |= len(self._output) > self._kept_bytes
            del self._output[: -self._kept_bytes]
        return await self._process.wait()

    def _free_space(self) -> int:
        folders = (self.temp.parent, *self._confinement.writable[:1]) if self._confinement else ()
        return sum(shutil.disk_usage(folder).free for folder in folders)

    async def _is_over_quota(self, free_before: int) -> bool:
        # Free space is cheap to ask for, but others use the disk too: it only says when to measure.
        if not self._confinement or free_before - self._free_space() < self._confinement.disk_mb * _MEGABYTE:
            return False
        used = await asyncio.to_thread(lambda c: sum(map(size_of, (self.temp, *c.writable))), self._confinement)
        return used > self._confinement.disk_mb * _MEGABYTE


@contextlib.asynccontextmanager
async def started(
    command: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    confinement: Confinement | None,
    pass_fds: Sequence[int] = (),
    kept_bytes: int = KEPT_OUTPUT_BYTES,
) -> AsyncIterator[Child]:
    """Start code that is not ours, with a null stdin and a temp folder of its own. Nothing of it outlives the block."""
    temp = Path(tempfile.mkdtemp(prefix="audition-")).resolve()
    limits, writable = ["0", "0"], []
    if confinement:
        limits = [str(confinement.memory_mb * _MEGABYTE), str(confinement.disk_mb * _MEGABYTE)]
        if confinement.sandbox is Sandbox.BUBBLEWRAP:
            command = [*bubblewrap(confinement, temp), *command]
        elif confinement.sandbox is Sandbox.LANDLOCK:
            writable = [str(path) for path in (*confinement.writable, temp)]
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-I", "-S", str(_SUPERVISOR), *limits, str(temp), *writable, "--", *command),
        cwd=cwd,
        env={**env, "TMPDIR": str(temp), "PWD": str(cwd)},
        stdin=PIPE,
        stdout=PIPE,
        stderr=STDOUT,
        pass_fds=pass_fds,
        start_new_session=True,  # a Ctrl-C or a kill of our group must leave the supervisor to do its job
    )
    child = Child(process, temp, confinement, kept_bytes)
    try:
        yield child
    finally:
        await child.stop()


async def run(
    command: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    confinement: Confinement | None,
    overdue: Callable[[], bool],
    kept_bytes: int = KEPT_OUTPUT_BYTES,
) -> Exit:
    async with started(command, cwd, env, confinement, kept_bytes=kept_bytes) as child:
        limit = await child.wait(child.ended, overdue)
        return Exit(child.ended.result(), child.take_output(), limit, child.is_cut)


def after(seconds: float) -> Callable[[], bool]:
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline
