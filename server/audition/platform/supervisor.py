"""A script that runs one command and then ends everything that the command started.

It watches its stdin: when Audition closes that, or dies in any way, the command's processes are ended too.
Usage: supervisor.py linux|other filtered|open MEMORY_BYTES FILE_BYTES TEMP_FOLDER [LANDLOCK_FD ...] -- COMMAND ...
"""

import contextlib
import ctypes
import os
import resource
import select
import signal
import sys

_BECOME_SUBREAPER, _NO_NEW_PRIVILEGES = 36, 38
_LANDLOCK_RESTRICT_SELF = 446
_CANNOT_START = 127  # as shells have it
_WATCHDOG_INTERVAL_SECONDS = 0.3


def main(system: str, connections: str, memory: str, file_size: str, temp: str, *rest: str) -> int:
    if is_linux := system == "linux":
        ctypes.CDLL(None).prctl(_BECOME_SUBREAPER, 1, 0, 0, 0)  # orphans come here, even those that left the group
    sys.path.append(os.path.dirname(__file__))
    if is_filtered := connections == "filtered":
        connection_filter = __import__("connection_filter")
        questions = connection_filter.install()
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    split = rest.index("--")
    if (child := os.fork()) == 0:
        try:
            capped = int(memory) if is_linux else 0  # macOS refuses any ordinary limit, with a ValueError
            _start(capped, int(file_size), list(map(int, rest[:split])), list(rest[split + 1 :]))
        except OSError as error:
            print(f"{rest[split + 1]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(_CANNOT_START)
    os.closerange(wake + 1, 1024)  # pipes meant for the command must close when it ends
    if is_filtered:  # only now, since a process with threads should not fork
        answerer = connection_filter.Filter(lambda: descendants(os.getpid()), folders=(temp, os.getcwd()))
        answerer.answer_in_background(questions)
    try:
        return _wait_as_subreaper(child, woken) if is_linux else _wait_with_watchdog(child, woken, int(memory))
    finally:
        _remove(temp)


def _start(memory: int, file_size: int, rulesets: list[int], command: list[str]) -> None:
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
    for ruleset in rulesets:
        _enforce(ruleset)
    os.execvp(command[0], command)


def _enforce(ruleset: int) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    if libc.syscall(*map(ctypes.c_long, (_LANDLOCK_RESTRICT_SELF, ruleset, 0))):
        print(f"Landlock refused: {os.strerror(ctypes.get_errno())}", file=sys.stderr, flush=True)
        os._exit(_CANNOT_START)
    os.close(ruleset)


def _wait_as_subreaper(child: int, woken: int) -> int:
    try:
        return _wait(child, woken, None) or 0
    finally:
        _end_group(child)
        with contextlib.suppress(ChildProcessError):
            while True:
                if not os.waitpid(-1, os.WNOHANG)[0]:
                    for pid in _children_by_parent().get(os.getpid(), ()):
                        os.kill(pid, signal.SIGKILL)
                    os.wait()


def _wait_with_watchdog(child: int, woken: int, memory: int) -> int:
    watchdog = __import__("watchdog").Watchdog(child, memory)
    try:
        while (code := _wait(child, woken, _WATCHDOG_INTERVAL_SECONDS)) is None:
            watchdog.look()
        return code
    finally:
        watchdog.end_all()
        _end_group(child)


def _wait(child: int, woken: int, seconds: float | None) -> int | None:
    """The exit code, once the command has ended or must be ended. None after that many seconds."""
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == child:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code
        if not pid:
            if not (ready := select.select([0, woken], [], [], seconds)[0]):
                return None
            if 0 in ready or os.read(woken, 1)[0] != signal.SIGCHLD:
                return 128 + signal.SIGKILL


def _end_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def descendants(process: int) -> list[int]:
    children, found = _children_by_parent(), [process]
    for pid in found:
        found += children.pop(pid, ())
    return found[1:]


def _children_by_parent() -> dict[int, list[int]]:
    found: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            parent = int(stat.read().rpartition(b")")[2].split()[1])
            found.setdefault(parent, []).append(int(name))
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
