"""A script that runs one command and then ends everything that the command started.

It watches its stdin: when Audition closes that, or dies in any way, the command's processes are ended too.
Usage: supervisor.py MEMORY_BYTES FILE_BYTES TEMP_FOLDER [LANDLOCK_FOLDER ...] -- COMMAND ...
"""

import contextlib
import ctypes
import os
import resource
import select
import signal
import sys

_BECOME_SUBREAPER = 36
_CANNOT_START = 127  # as shells have it


def main(memory: str, file_size: str, temp: str, *rest: str) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_BECOME_SUBREAPER, 1, 0, 0, 0)  # orphans come here, even those that left the group
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    split = rest.index("--")
    if (child := os.fork()) == 0:
        try:
            _start(int(memory), int(file_size), list(rest[:split]), list(rest[split + 1 :]))
        except OSError as error:
            print(f"{rest[split + 1]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(_CANNOT_START)
    os.closerange(wake + 1, 1024)  # pipes meant for the command must close when it ends
    try:
        return _wait(child, woken)
    finally:
        _end_descendants(child)
        _remove(temp)


def _start(memory: int, file_size: int, writable: list[str], command: list[str]) -> None:
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    # Not RLIMIT_AS, which counts the address space that runtimes reserve and never touch.
    for kind, limit in ((resource.RLIMIT_DATA, memory), (resource.RLIMIT_FSIZE, file_size)):
        with contextlib.suppress(ValueError):  # a lower limit is already in force
            if limit:
                resource.setrlimit(kind, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if writable:
        sys.path.append(os.path.dirname(__file__))
        __import__("landlock").confine_writes(writable)
    os.execvp(command[0], command)


def _wait(child: int, woken: int) -> int:
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == child:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code
        if not pid and (0 in select.select([0, woken], [], [])[0] or os.read(woken, 1)[0] != signal.SIGCHLD):
            return 128 + signal.SIGKILL


def _end_descendants(child: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for pid in _children() if sys.platform == "linux" else [child]:
                    os.kill(pid, signal.SIGKILL)
                os.wait()


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


def _remove(folder: str) -> None:
    try:
        os.rmdir(folder)
    except OSError:
        if os.spawnlp(os.P_WAIT, "rm", "rm", "-rf", folder):  # tests leave folders that nobody may enter
            os.spawnlp(os.P_WAIT, "chmod", "chmod", "-R", "u+rwX", folder)
            os.spawnlp(os.P_WAIT, "rm", "rm", "-rf", folder)


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
