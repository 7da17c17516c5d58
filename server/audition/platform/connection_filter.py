"""Let a command connect only to the servers that its own processes run. Linux 5.5 or newer; it needs no privilege.

Landlock knows neither hosts nor who listens on a port, and before Linux 7.1 no socket file. So a seccomp filter has the
kernel pause each `connect`, in whatever language, and ask the supervisor. A refusal has the error that bubblewrap's
empty network would give. A second thread could change the address after it is read, so hostile code can get past this.

The supervisor imports this for every command, so it uses only those standard modules that load quickly.
Run as a script, it tries itself out, and says why if it cannot work here.
"""

import _socket
import _thread
import contextlib
import ctypes
import errno
import fcntl
import os
import signal
import struct
import sys
from collections.abc import Callable, Iterable, Iterator

# For each processor: how seccomp names it, and the numbers of the calls `seccomp` and `connect`.
_PROCESSORS = {"x86_64": (0xC000003E, 317, 42), "aarch64": (0xC00000B7, 277, 203)}
_NO_NEW_PRIVILEGES, _SET_FILTER = 38, 1
_KEEP_SPECULATION, _NEW_LISTENER, _IGNORE_SIGNALS_WHILE_ASKING = 1 << 2, 1 << 3, 1 << 5
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ASK, _ALLOW = 0x7FC00000, 0x7FFF0000
_RECEIVE, _SEND, _GO_AHEAD = 0xC0502100, 0xC0182101, 1
_QUESTION = struct.Struct("QI20xi4xQi4x24x")  # its id, the thread, and the call's socket, address and length
_LONGEST_ADDRESS = 128
_ANY_V4, _ANY_V6 = bytes(4), bytes(16)
_LOOPBACK = {_ANY_V4: bytes([127, 0, 0, 1]), _ANY_V6: bytes(15) + b"\1"}
_V4_WITHIN_V6 = bytes(10) + b"\xff\xff"
_LISTENING = b"0A"


def install() -> int:
    """Filter this process and all that it starts. Their connections wait for answers on the returned descriptor."""
    if (machine := os.uname().machine) not in _PROCESSORS:
        raise OSError(errno.ENOSYS, f"it was not written for {machine}")
    processor, seccomp, connect = _PROCESSORS[machine]
    steps = [
        (_LOAD, 0, 0, 4),  # the processor
        (_JUMP_IF_EQUAL, 0, 3, processor),
        (_LOAD, 0, 0, 0),  # the call's number
        (_JUMP_IF_EQUAL, 0, 1, connect),
        (_RETURN, 0, 0, _ASK),
        (_RETURN, 0, 0, _ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    flags = _NEW_LISTENER | _KEEP_SPECULATION  # without the second, old kernels slow a filtered process down
    for tried in (flags | _IGNORE_SIGNALS_WHILE_ASKING, flags):  # the first needs Linux 5.19
        questions: int = libc.syscall(*map(ctypes.c_long, (seccomp, _SET_FILTER, tried)), program)
        if questions >= 0:
            return questions
    raise OSError(ctypes.get_errno(), f"seccomp refused: {os.strerror(ctypes.get_errno())}")


class Filter:
    def __init__(self, processes: Callable[[], Iterable[int]], folders: Iterable[str]) -> None:
        """`processes` lists the command's processes. Any socket file in `folders` is the command's too."""
        self._processes = processes
        self._folders = tuple(os.fsencode(os.path.realpath(folder)) + b"/" for folder in folders)
        self._reached: dict[tuple[bytes, int], tuple[str, int]] = {}  # each server's descriptor, and its inode

    def answer_in_background(self, questions: int) -> None:
        _thread.start_new_thread(self._answer, (questions,))

    def _answer(self, questions: int) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            while True:
                with contextlib.suppress(FileNotFoundError):  # the caller was killed or interrupted meanwhile
                    number, *call = _QUESTION.unpack(fcntl.ioctl(questions, _RECEIVE, bytes(_QUESTION.size)))
                    error = self._error_for(*call)
                    fcntl.ioctl(questions, _SEND, struct.pack("QqiI", number, 0, -error, 0 if error else _GO_AHEAD))
        finally:
            os.close(questions)  # so that connections fail, and do not wait for ever

    def _error_for(self, thread: int, descriptor: int, pointer: int, length: int) -> int:
        """The error that this call of `connect` gets; 0 if it may go ahead."""
        try:
            protocol = os.getxattr(f"/proc/{thread}/fd/{descriptor}", "system.sockprotoname")
            with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
                address = os.pread(memory.fileno(), min(length, _LONGEST_ADDRESS), pointer)
            (family,) = struct.unpack_from("H", address)
            if family == _socket.AF_UNIX:
                return 0 if self._may_reach_name(thread, address[2:]) else errno.ECONNREFUSED
            if family in (_socket.AF_INET, _socket.AF_INET6) and b"TCP" in protocol:
                port, v4, v6 = struct.unpack_from("!2xH4s16s", address.ljust(24, b"\0"))
                return self._error_for_port(thread, v4 if family == _socket.AF_INET else v6, port)
            return 0
        except FileNotFoundError:
            return errno.EBADF
        except OSError as error:  # as when the process has become another user's: what cannot be seen is denied
            return error.errno or errno.EACCES
        except (struct.error, OverflowError):
            return errno.EINVAL

    def _may_reach_name(self, thread: int, name: bytes) -> bool:
        if name.startswith(b"\0"):  # an abstract one, which the kernel lists with @ for each null
            listed = name.replace(b"\0", b"@")
            return bool(self._held(thread, {inode for inode, other in named_sockets() if other == listed}))
        file = os.path.realpath(os.path.join(b"/proc/%d/cwd" % thread, name.partition(b"\0")[0]))
        if file.startswith(self._folders) or not os.path.exists(file):
            return True
        servers = {inode for inode, other in named_sockets() if other[:1] == b"/" and os.path.realpath(other) == file}
        return bool(self._held(thread, servers))

    def _error_for_port(self, thread: int, host: bytes, port: int) -> int:
        host = _unwrapped(host)
        host = _LOOPBACK.get(host, host)
        if not _is_this_machine(host):
            return errno.ENETUNREACH
        # Reading the kernel's list takes milliseconds, so first see whether the last server there is still open.
        if (known := self._reached.get((host, port))) and _socket_at(known[0]) == known[1]:
            return 0
        # The list can skip a row if it changes while it is read, so look twice.
        servers = _servers_at(host, port) or _servers_at(host, port)
        if held := self._held(thread, servers):
            self._reached[host, port] = held
            return 0
        # Some clients call again to learn whether they got through, by when their server may have stopped listening.
        # Any other port with no server stays closed, since a firewall rule may forward it to a container.
        return 0 if known and not servers else errno.ECONNREFUSED

    def _held(self, thread: int, sockets: set[int]) -> tuple[str, int] | None:
        """A descriptor by which the command holds one of these sockets, and that one's inode."""
        if not sockets:
            return None
        # The caller's own come first, since listing the other processes takes much longer.
        return _held_by([thread], sockets) or _held_by(self._processes(), sockets)


def listening_sockets() -> Iterator[tuple[int, bytes, int]]:
    """The inode, the host and the port of each TCP server on this machine."""
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with contextlib.suppress(FileNotFoundError), open(table, "rb", buffering=512) as rows:  # IPv6 may be off
            next(rows, None)
            for _, local, _, state, _, _, _, _, _, inode, *_ in map(bytes.split, rows):
                if state != _LISTENING:  # servers come first, and there may be many thousands of connections
                    break
                digits, port = local.split(b":")
                words = (int(digits[start : start + 8], 16) for start in range(0, len(digits), 8))
                yield int(inode), _unwrapped(b"".join(struct.pack("I", word) for word in words)), int(port, 16)


def named_sockets() -> Iterator[tuple[int, bytes]]:
    """The inode and the name of each Unix socket on this machine that has a name."""
    with open("/proc/net/unix", "rb") as rows:
        for fields in (row.rstrip(b"\n").split(None, 7) for row in rows):
            if len(fields) == 8 and fields[6].isdigit():
                yield int(fields[6]), fields[7]


def _servers_at(host: bytes, port: int) -> set[int]:
    """Those that would get the connection: one for that very address comes before one for any address."""
    on_port = [(inode, bound) for inode, bound, number in listening_sockets() if number == port]
    for wanted in (host, bytes(len(host)), _ANY_V6):
        if servers := {inode for inode, bound in on_port if bound == wanted}:
            return servers
    return set()


def _unwrapped(host: bytes) -> bytes:
    return host.removeprefix(_V4_WITHIN_V6)


def _is_this_machine(host: bytes) -> bool:
    """A socket can be bound only to one of the machine's own addresses."""
    family = _socket.AF_INET if len(host) == len(_ANY_V4) else _socket.AF_INET6
    try:
        with contextlib.closing(_socket.socket(family, _socket.SOCK_DGRAM)) as probe:
            probe.bind((_socket.inet_ntop(family, host), 0))
    except OSError:
        return False
    return True


def _held_by(processes: Iterable[int], sockets: set[int]) -> tuple[str, int] | None:
    for folder in (f"/proc/{process}/fd" for process in processes):
        with contextlib.suppress(OSError):  # it has ended, or has become another user's
            for descriptor in (f"{folder}/{number}" for number in os.listdir(folder)):
                if (inode := _socket_at(descriptor)) and inode in sockets:
                    return descriptor, inode
    return None


def _socket_at(descriptor: str) -> int | None:
    try:
        kind, _, inode = os.readlink(descriptor).partition(":")
    except OSError:  # it was closed
        return None
    return int(inode.strip("[]")) if kind == "socket" else None


def _trial() -> int:
    """A child must reach a server of its own, and not its parent's."""

    def server() -> _socket.socket:
        listener = _socket.socket()
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        return listener

    parents, questions = server(), install()
    if child := os.fork():
        Filter(lambda: [child], folders=()).answer_in_background(questions)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.close(questions)
    forbidden, childs = parents.getsockname(), server()
    parents.close()
    if error := _socket.socket().connect_ex(childs.getsockname()):
        sys.exit(f"in a trial, a permitted connection failed ({os.strerror(error)})")
    if not _socket.socket().connect_ex(forbidden):
        sys.exit("in a trial, it let a forbidden connection through")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(_trial())
    except OSError as failure:
        sys.exit(failure.strerror)
