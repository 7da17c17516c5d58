"""Start child processes, and be sure that they end."""

import asyncio
import contextlib
import os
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

from audition.platform import system
from audition.platform.files import size_of
from audition.platform.sandbox import Confinement, SandboxSetup, set_up
from audition.platform.watchdog import OVER_MEMORY

KEPT_OUTPUT_BYTES = 64_000
CANNOT_START = 127
_MEGABYTE = 2**20
_LAST_OUTPUT_SECONDS = 1
# A socket's whole path may have 103 bytes on macOS, and 107 on Linux. Tests make sockets deep in their temp folder.
_LONGEST_TEMP_ROOT = 30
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
    MEMORY = "memory"  # never on Linux, where the code gets a MemoryError instead


@dataclass(frozen=True)
class Exit:
    code: int  # 128 + n for signal n
    output: str  # the end of what it printed
    limit: Limit | None = None  # the limit that stopped it
    is_cut: bool = False  # it printed more than was kept

    @property
    def sandbox_failed(self) -> bool:
        return self.output.startswith(("bwrap: ", "sandbox-exec: ", "Landlock refused: "))


class Child:
    """A command that is running under a supervisor."""

    def __init__(
        self,
        process: asyncio.subprocess.Process,
        output: asyncio.StreamReader,
        temp: Path,
        confinement: Confinement | None,
        kept_bytes: int,
    ) -> None:
        self.temp = temp
        self._process, self._confinement = process, confinement
        self._output, self._kept_bytes = bytearray(), kept_bytes
        self.is_cut = False
        self.ended = asyncio.create_task(self._until_ended(output))

    @property
    def pid(self) -> int:
        """The supervisor's."""
        return self._process.pid

    def take_output(self) -> str:
        output, self._output = self._output, bytearray()
        return output.decode(errors="replace")

    async def wait(self, done: asyncio.Future[Any], overdue: Callable[[], bool]) -> Limit | None:
        """Wait for `done`. If a limit comes first, everything under the supervisor is ended."""
        free = self._free_space()
        while not (await asyncio.wait([done], timeout=0.1))[0]:
            free = max(free, self._free_space())  # or space that another program frees would hide what this one takes
            limit = Limit.TIME if overdue() else Limit.DISK if await self._is_over_quota(free) else None
            if limit and not done.done():
                await self.stop()
                return limit
        return None

    async def stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        await asyncio.shield(self.ended)

    async def _until_ended(self, output: asyncio.StreamReader) -> int:
        collecting = asyncio.create_task(self._read(output))
        try:
            code = await self._process.wait()
            # Off Linux, a process that the supervisor could not find may hold the pipe open for good.
            await asyncio.wait([collecting], timeout=_LAST_OUTPUT_SECONDS)
            return code
        finally:
            collecting.cancel()

    async def _read(self, output: asyncio.StreamReader) -> None:
        while chunk := await output.read(KEPT_OUTPUT_BYTES):
            self._output += chunk
            self.is_cut |= len(self._output) > self._kept_bytes
            del self._output[: -self._kept_bytes]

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
    limits = (str(mb * _MEGABYTE) for mb in ((confinement.memory_mb, confinement.disk_mb) if confinement else (0, 0)))
    supervisor = sys.executable, "-I", "-S", str(_SUPERVISOR), "linux" if system.IS_LINUX else "other"
    ours, theirs = os.pipe()
    async with reading(ours) as output:
        with contextlib.ExitStack() as until_started:
            until_started.callback(os.close, theirs)
            temp = Path(tempfile.mkdtemp(prefix="audition-", dir=_temp_root()))
            sandbox = until_started.enter_context(set_up(confinement, temp, env)) if confinement else SandboxSetup()
            connections = "filtered" if sandbox.filters_connections else "open"
            process = await asyncio.create_subprocess_exec(
                *(*supervisor, connections, *limits, str(temp), *map(str, sandbox.rulesets)),
                *("--", *sandbox.words, *command),
                cwd=cwd,
                env={**env, **sandbox.variables, "TMPDIR": str(temp), "PWD": str(cwd)},
                stdin=PIPE,
                stdout=theirs,
                stderr=STDOUT,
                pass_fds=(*pass_fds, *sandbox.rulesets),
                start_new_session=True,  # a Ctrl-C or a kill of our group must leave the supervisor to do its job
            )
        child = Child(process, output, temp, confinement, kept_bytes)
        try:
            yield child
        finally:
            await child.stop()


@contextlib.asynccontextmanager
async def reading(descriptor: int) -> AsyncIterator[asyncio.StreamReader]:
    """A pipe's reading end as a stream. It is closed after the block."""
    reader = asyncio.StreamReader()
    with os.fdopen(descriptor, "rb", 0) as pipe:
        protocol = asyncio.StreamReaderProtocol(reader)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, pipe)
        with contextlib.closing(transport):
            yield reader


def _temp_root() -> str:
    usual = os.path.realpath(tempfile.gettempdir())
    is_too_long = len(os.fsencode(usual)) > _LONGEST_TEMP_ROOT
    return os.path.realpath("/tmp") if is_too_long and os.access("/tmp", os.W_OK) else usual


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
        code, output = child.ended.result(), child.take_output()
        if not limit and system.signal_behind(code) == "SIGKILL" and OVER_MEMORY in output:
            limit = Limit.MEMORY
        return Exit(code, output, limit, child.is_cut)


def after(seconds: float) -> Callable[[], bool]:
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline
