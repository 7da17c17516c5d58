"""Remember the hashes of passwords. They are made to be slow, and each trial that logs in asks for the same one."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable
from typing import Any


def remember() -> None:
    for name in ("pbkdf2_hmac", "scrypt"):
        if type(function := getattr(hashlib, name, None)) is type(len):  # and not a test's stand-in
            setattr(hashlib, name, _remembering(function))


def _remembering(function: Any) -> Callable[..., bytes]:
    remembered = functools.lru_cache(maxsize=256, typed=True)(function)

    @functools.wraps(function)
    def hashed(*arguments: Any, **named: Any) -> bytes:
        is_plain = all(type(value) in {str, bytes, int, type(None)} for value in (*arguments, *named.values()))
        result: bytes = (remembered if is_plain else function)(*arguments, **named)
        return result

    return hashed
