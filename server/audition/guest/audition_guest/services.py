"""Notice when tests use what other test processes would share: a server that they did not start, or a port."""

from __future__ import annotations

import contextlib
import stat
import sys

from . import channel
from .unpatched import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_private_folders: tuple[str, ...] = ()
_is_reported = False


def install(scratch: str) -> None:
    global _private_folders
    _private_folders = (scratch, os.environ.get("TMPDIR", scratch))

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect":
            _note(arguments[1], [own for own, _ in _open_sockets()])
        elif event == "socket.bind" and isinstance(arguments[1], tuple):
            _note(arguments[1], [("", 0)])  # with port 0, the system picks a free one

    sys.addaudithook(audit)


def look_at_connections() -> None:
    """Database drivers that are written in C raise no audit event, but they keep their connection open."""
    sockets = _open_sockets()
    for _, peer in sockets:
        if peer:
            _note(peer, [own for own, _ in sockets])


def _note(address: Any, own: list[Any]) -> None:
    global _is_reported
    if isinstance(address, tuple):
        is_shared = address[1:2] not in [other[1:2] for other in own if isinstance(other, tuple)]
    else:
        name = os.fsdecode(address) if isinstance(address, (str, bytes)) else ""
        is_shared = name.startswith("/") and not name.startswith(_private_folders) and address not in own
    if is_shared and not _is_reported:
        _is_reported = True
        channel.append("loaded", channel.SERVICE_USED)


def _open_sockets() -> list[tuple[Any, Any]]:
    """Each open socket's own address, and its peer's if it has one."""
    import _socket

    if _socket.getdefaulttimeout() is not None:  # wrapping a descriptor would then change whether it blocks
        return []
    found = []
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):  # closed meanwhile
            if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                wrapped, peer = _socket.socket(fileno=descriptor), None
                try:
                    with contextlib.suppress(OSError):  # not connected
                        peer = wrapped.getpeername()
                    found.append((wrapped.getsockname(), peer))
                finally:
                    wrapped.detach()
    return found
