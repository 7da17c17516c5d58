"""Rulesets for Linux's Landlock, which needs no privilege. A ruleset denies kinds of access, but for its exceptions."""

import contextlib
import ctypes
import functools
import os
import struct
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

OLDEST = 3  # the first version that stops truncation; before it, a file outside could still be emptied

_CREATE_RULESET, _ADD_RULE = 444, 445  # the same numbers on every architecture
_PATH_RULE, _PORT_RULE = 1, 2
_WRITE_FILE, _READ_FILE, _REFER, _TRUNCATE, _CONNECT_TO_PATH = 1 << 1, 1 << 2, 1 << 13, 1 << 14, 1 << 16
_MAKE_AND_REMOVE = 0b1_1111_1111 << 4
_FOLDERS_ONLY = _MAKE_AND_REMOVE | _REFER
_CONNECT_TCP = 1 << 1
_SCOPE_ABSTRACT_SOCKETS, _SCOPE_SIGNALS = 1 << 0, 1 << 1
_UNUSED_PORTS = range(20)  # tests connect to these in order to be refused
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")
# A local database's port cannot be closed, so closing its socket would protect nothing.
_DATABASE_SOCKETS = ("run/postgresql", "run/mysqld", "run/redis", "tmp/.s.PGSQL.*", "tmp/mysql.sock")


def version() -> int:
    """Of Landlock's interface in this kernel; 0 if it has none."""
    try:
        return _call(_CREATE_RULESET, None, 0, 1) if sys.platform == "linux" else 0
    except OSError:
        return 0


@contextlib.contextmanager
def ruleset(
    writable: Collection[Path],
    visible: Iterable[Path],
    secrets: Collection[Path],
    *,
    deny_signals: bool,
    deny_abstract_sockets: bool,
    deny_path_sockets: bool,
) -> Iterator[int]:
    """Signals and sockets are denied only where they lead out of the sandbox."""
    denied = _WRITE_FILE | _TRUNCATE | _FOLDERS_ONLY | _READ_FILE * bool(secrets) | _CONNECT_TO_PATH * deny_path_sockets
    descriptor = _create(denied, 0, _SCOPE_SIGNALS * deny_signals | _SCOPE_ABSTRACT_SOCKETS * deny_abstract_sockets)
    try:
        _allow(descriptor, denied, (*writable, *map(Path, _DEVICES)))
        if secrets:
            _allow(descriptor, _READ_FILE, _all_but(secrets, visible))
        if deny_path_sockets:
            _allow(descriptor, _CONNECT_TO_PATH, (path for name in _DATABASE_SOCKETS for path in Path("/").glob(name)))
        yield descriptor
    finally:
        os.close(descriptor)


@functools.cache
def low_ports() -> int:
    """A ruleset that denies TCP connections to the ports below 1024, where the web, mail and SSH are.

    Landlock knows ports and not hosts, and a test may serve on any higher port, so those must all stay open. Each takes
    a rule of its own, which is why this is made once and shared.
    """
    # Some kernels deny moves between folders in any ruleset that does not allow them, even one about ports alone.
    descriptor = _create(_REFER, _CONNECT_TCP, 0)
    _allow(descriptor, _REFER, [Path("/")])
    add_rule = functools.partial(_libc().syscall, *map(ctypes.c_long, (_ADD_RULE, descriptor, _PORT_RULE)))
    no_flags = ctypes.c_long(0)
    for port in (*_UNUSED_PORTS, *range(1024, 65536)):
        _checked(add_rule(struct.pack("QQ", _CONNECT_TCP, port), no_flags))
    return descriptor


def _all_but(secrets: Collection[Path], visible: Iterable[Path]) -> set[Path]:
    """Landlock has no rule that denies a path. So this lists every other entry of each folder above a secret."""
    above = {folder for secret in secrets for folder in secret.parents}
    found = {Path(os.path.realpath(path)) for path in visible}  # in case a folder on the way cannot be listed
    for folder in above:
        with contextlib.suppress(PermissionError), os.scandir(folder) as entries:
            found |= {Path(entry) for entry in entries if not entry.is_symlink()}
    inside_secrets = tuple(f"{secret}/" for secret in secrets)
    return {path for path in found - above if not f"{path}/".startswith(inside_secrets)}


def _create(on_files: int, on_ports: int, scopes: int) -> int:
    attributes = struct.pack("QQQ", on_files, on_ports, scopes)  # older kernels take the later fields if they are 0
    return _call(_CREATE_RULESET, attributes, len(attributes), 0)


def _allow(ruleset: int, access: int, paths: Iterable[Path]) -> None:
    for path in paths:
        try:
            descriptor = os.open(path, os.O_PATH)
        except OSError:  # it is gone, or out of this user's reach, so there is nothing to allow
            continue
        try:
            allowed = access if os.path.isdir(descriptor) else access & ~_FOLDERS_ONLY
            _call(_ADD_RULE, ruleset, _PATH_RULE, struct.pack("=Qi", allowed, descriptor), 0)
        finally:
            os.close(descriptor)


def _call(*arguments: int | bytes | None) -> int:
    return _checked(_libc().syscall(*(ctypes.c_long(word) if isinstance(word, int) else word for word in arguments)))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock refused: {os.strerror(ctypes.get_errno())}")
    return result


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.PyDLL(None, use_errno=True)  # it keeps the GIL, which would cost more to hand over than a call does
