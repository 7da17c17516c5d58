"""Wait in a process that has done the slow part, and fork it for each job. Linux only."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import gc
import os
import random
import shutil
import stat
import sys
import threading
from typing import NoReturn

from . import channel, django_databases
from .messages import FORK, FORK_A_WORKER, RUN_HERE

_BECOME_SUBREAPER = 36
_PUBLIC_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")


class Server:
    def __init__(self, is_private: bool) -> None:
        """`is_private` says that /tmp and the network belong to this sandbox alone."""
        self._is_private = is_private
        self._temp = os.environ["TMPDIR"]
        self._known = _open_files()
        self.is_fork = False
        ctypes.CDLL(None).prctl(_BECOME_SUBREAPER, 1, 0, 0, 0)

    def allow_open_files(self) -> None:
        self._known |= _open_files()

    def shared_state(self) -> str | None:
        """What forks would share or lack, unlike separate processes. None if there is nothing."""
        if len(sys._current_frames()) > 1 or _has_children():
            return "a thread or a process is running"
        if _open_files() - self._known or os.listdir(self._temp):
            return "a file or a socket is in use"
        if django_databases.is_any_in_use():
            return "a test database is in use"
        with open("/proc/self/maps") as maps:
            if any(line.split()[1] == "rw-s" and not line.endswith("/marks\n") for line in maps):
                return "memory is shared"
        # Some native thread pools, such as OpenBLAS's, stop by themselves when the process forks. So try one fork.
        if _native_threads() > 1:
            os.waitpid(fork() or os._exit(0), 0)
        return "a native thread is running" if _native_threads() > 1 else None

    def serve(self) -> None:
        """Returns once in each fork. In the server itself, it returns only if that is to run the job."""
        requests, replies = channel.pipes
        folder, chance, leftovers = os.getcwd(), random.getstate(), self._leftovers()
        os.write(replies, b"ready\n")
        while (request := os.read(requests, 1)) != RUN_HERE:
            if not request:
                os._exit(0)
            if request not in (FORK, FORK_A_WORKER):  # it was meant for a worker that has ended since
                continue
            gc.freeze()  # pytest collects garbage as it ends, which would walk and copy the whole heap
            if (child := fork()) == 0:
                self.is_fork = True
                if request == FORK:
                    os.close(requests)
                    os.close(replies)
                os.setsid()
                os.chdir(folder)
                random.setstate(chance)  # forking reseeds `random`, which would undo a seed that a conftest.py set
                return
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            for name in os.listdir(self._temp):
                _discard(os.path.join(self._temp, name))
            has_leftovers = _has_children() or self._leftovers() != leftovers
            ending = "leftovers" if has_leftovers else "clean"
            os.write(replies, f"{code if code >= 0 else 128 - code} {ending}\n".encode())

    def _leftovers(self) -> object:
        if not self._is_private:
            return os.listdir(self._temp)
        with open("/proc/net/sockstat") as sockets:  # closed connections keep their ports for a while
            waiting = sockets.read().partition(" tw ")[2].split()[:1]
        return waiting, [
            sorted(os.listdir(folder)) for folder in (self._temp, *_PUBLIC_FOLDERS) if os.path.isdir(folder)
        ]


def end_fork(status: int) -> NoReturn:
    """What Python does at exit and a test could notice, without the slow teardown of every module."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    os._exit(status)


def fork() -> int:
    import warnings

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return os.fork()


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _native_threads() -> int:
    return len(os.listdir("/proc/self/task"))


def _open_files() -> set[tuple[int, int]]:
    found = set()
    for name in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            about = os.fstat(int(name))
            if not stat.S_ISCHR(about.st_mode):
                found.add((about.st_dev, about.st_ino))
    return found


def _discard(path: str) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with contextlib.suppress(OSError):
        os.unlink(path)
