"""Confine writes with Linux's Landlock. The supervisor imports this, so it uses the standard library alone."""

import ctypes
import os
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same numbers on every architecture
_WRITE_FILE, _REFER, _TRUNCATE = 1 << 1, 1 << 13, 1 << 14
_MAKE_AND_REMOVE = 0b1_1111_1111 << 4
_SCOPE_SIGNALS = 1 << 1
_NO_NEW_PRIVILEGES = 38
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")


def is_available() -> bool:
    # Version 3 is the first that stops truncation; before it, a file outside could still be emptied.
    return sys.platform == "linux" and _version() >= 3


def confine_writes(folders: list[str]) -> None:
    """From now on, this process and its children can write only beneath these folders."""
    writes = _WRITE_FILE | _MAKE_AND_REMOVE | _REFER | _TRUNCATE
    attributes = struct.pack("QQQ", writes, 0, _SCOPE_SIGNALS) if _version() >= 6 else struct.pack("Q", writes)
    ruleset = _call(_CREATE_RULESET, attributes, len(attributes), 0)
    for path in filter(os.path.exists, (*folders, *_DEVICES)):
        allowed = writes if os.path.isdir(path) else _WRITE_FILE | _TRUNCATE
        _call(_ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, os.open(path, os.O_PATH)), 0)
    ctypes.CDLL(None).prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call(_RESTRICT_SELF, ruleset, 0)


def _version() -> int:
    try:
        return _call(_CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def _call(*arguments: int | bytes | None) -> int:
    words = (ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments)
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), "Landlock refused")
    return result
