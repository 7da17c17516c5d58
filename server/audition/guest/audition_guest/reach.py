"""Which servers the tests can reach. Where the kernel cannot keep them from other programs', Python's sockets do."""

from __future__ import annotations

import errno
import sys
from collections.abc import Collection

from .unpatched import os, path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VARIABLE = "AUDITION_REACH"
_ALL, _OWN, _ALL_BUT = "all", "own", "all but"
_reach = os.environ.get(VARIABLE, "")  # a git hook has none, since it runs with the user's own rights


def variables(network: bool, closed_ports: Collection[int] | None) -> dict[str, str]:
    """For Audition to set. Without `network` or `closed_ports`, the kernel allows only the tests' own servers."""
    if closed_ports is not None:
        return {VARIABLE: " ".join((_ALL_BUT, *map(str, closed_ports)))}
    return {VARIABLE: _ALL if network else _OWN}


def is_network_allowed() -> bool:
    return _reach == _ALL


def is_only_own_servers() -> bool:
    return _reach == _OWN


def enforce(scratch: str) -> None:
    """Drivers that are written in C raise no audit event, so this does not hold them."""
    if not _reach.startswith(_ALL_BUT):
        return
    closed_ports = set(map(int, _reach.removeprefix(_ALL_BUT).split()))
    folders = tuple(f"{path.realpath(folder)}/" for folder in (scratch, os.environ.get("TMPDIR", scratch)))
    bound: set[str] = set()

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("socket.connect", "socket.bind"):
            return
        import _socket

        socket, address = arguments
        if socket.family == _socket.AF_UNIX and (file := _file_at(address)):
            if event == "socket.bind":
                bound.add(file)
            elif not (file.startswith(folders) or file in bound) and path.exists(file):
                raise _error(errno.ECONNREFUSED)
        is_tcp = socket.family in (_socket.AF_INET, _socket.AF_INET6) and socket.type == _socket.SOCK_STREAM
        if is_tcp and event == "socket.connect":
            if not _is_this_machine(socket.family, address[0]):
                raise _error(errno.ENETUNREACH)
            if address[1] in closed_ports:
                raise _error(errno.ECONNREFUSED)

    sys.addaudithook(audit)


def _file_at(address: Any) -> str | None:
    """None for an abstract socket."""
    name = os.fsdecode(address if isinstance(address, str) else bytes(address))
    return path.realpath(name) if name and "\0" not in name else None


def _is_this_machine(family: int, host: str) -> bool:
    """A socket can be bound only to one of the machine's own addresses."""
    import _socket

    probe = _socket.socket(family, _socket.SOCK_DGRAM)
    try:
        probe.bind((host, 0))
    except OSError:
        return False
    finally:
        probe.close()
    return True


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
