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
_PATH_RULE = 1
_WRITE_FILE, _READ_FILE, _REFER, _TRUNCATE, _CONNECT_TO_PATH = 1 << 1, 1 << 2, 1 << 13, 1 << 14, 1 << 16
_MAKE_AND_REMOVE = 0b1_1111_1111 << 4
_FOLDERS_ONLY = _MAKE_AND_REMOVE | _REFER
_SCOPE_ABSTRACT_SOCKETS, _SCOPE_SIGNALS = 1 << 0, 1 << 1
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")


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
    denied = _WRITE_FILE | _TRUNCATE | _FOLDERS_ONLY
    if secrets:
        denied |= _READ_FILE
    if deny_path_sockets:
        denied |= _CONNECT_TO_PATH
    scopes = (_SCOPE_SIGNALS if deny_signals else 0) | (_SCOPE_ABSTRACT_SOCKETS if deny_abstract_sockets else 0)
    descriptor = _create(denied, scopes)
    try:
        _allow(descriptor, denied, (*writable, *map(Path, _DEVICES)))
        if secrets:
            _allow(descriptor, _READ_FILE, _all_but(secrets, visible))
        yield descriptor
    finally:
        os.close(descriptor)


def _all_but(secrets: Collection[Path], visible: Iterable[Path]) -> set[Path]:
    """Landlock has no rule that denies a path. So this lists every other entry of each folder above a secret."""
    above = {folder for secret in secrets for folder in secret.parents}
    found = {Path(os.path.realpath(path)) for path in visible}  # in case a folder on the way cannot be listed
    for folder in above:
        with contextlib.suppress(PermissionError), os.scandir(folder) as entries:
            found |= {Path(entry) for entry in entries if not entry.is_symlink()}
    inside_secrets = tuple(f"{secret}/" for secret in secrets)
    return {path for path in found - above if not f"{path}/".startswith(inside_secrets)}


def _create(on_files: int, scopes: int) -> int:
    attributes = struct.pack("QQQ", on_files, 0, scopes)  # older kernels take the later fields if they are 0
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
    result: int = _libc().syscall(*(ctypes.c_long(word) if isinstance(word, int) else word for word in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock refused: {os.strerror(ctypes.get_errno())}")
    return result


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.PyDLL(None, use_errno=True)  # it keeps the GIL, which would cost more to hand over than a call does
