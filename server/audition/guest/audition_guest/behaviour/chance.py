"""Give every version the same sources of chance, and each repeat others."""

from __future__ import annotations

import functools
import os
import random
import sys
from collections import Counter

from .. import reach, unpatched

_REUSED_FLOATS = 100  # Python hands out that many freed ones before it takes new memory
_MAX_FIXED_BYTES = 4096
_filler: list[object] = []


def seed(number: int) -> None:
    random.seed(number)
    if numpy := sys.modules.get("numpy.random"):
        numpy.seed(number)
    if hypothesis := sys.modules.get("hypothesis.core"):
        hypothesis.global_force_seed = 0  # type: ignore[attr-defined]  # repeats must make the same calls
    move_addresses(number)


def state() -> object:
    """It changes whenever a number is drawn."""
    numpy = sys.modules.get("numpy.random")
    return random.getstate(), numpy and [numpy.get_state()[1].tobytes(), *numpy.get_state()[2:]]


def fix_entropy(key: str | None) -> None:
    """Make tokens, salts and UUIDs follow from `key`, or be truly random again.

    Versions that show the same tokens need no second run to learn that those are noise.
    """
    if reach.is_only_own_servers():  # in a place that versions share, they must not draw the same name
        _entropy().start(key)


class _Entropy:
    def __init__(self) -> None:
        self._seed = ""
        self._source: random.Random | None = None
        self._uses: Counter[int] = Counter()
        if os.urandom is unpatched.os.urandom:  # and not the tests' own stand-in
            os.urandom = random._urandom = self.draw  # type: ignore[attr-defined]
        os.register_at_fork(after_in_child=lambda: self.start(None))

    def start(self, key: str | None) -> None:
        self._seed, self._source = "", None
        if key is not None:  # what was drawn for it before may still be in use, as a row's id
            self._uses[hash(key)] += 1
            self._seed = ascii((key, self._uses[hash(key)]))

    def draw(self, size: int, /) -> bytes:
        if not self._seed or type(size) is not int or not 0 <= size <= _MAX_FIXED_BYTES:
            return unpatched.os.urandom(size)
        self._source = self._source or random.Random(self._seed)
        return self._source.randbytes(size)


_entropy = functools.cache(_Entropy)


def move_addresses(number: int) -> None:
    """A set of objects, or one with a NaN, is ordered by their addresses, which a fork repeats exactly."""
    _filler.clear()
    if number:
        draw = random.Random(number).randint
        _filler.extend(bytes(size) for size in range(2, 480, 16) for _ in range(draw(1, 12)))
        _filler.extend(object() for _ in range(number % 11))
        _filler.extend(map(float, range(_REUSED_FLOATS + number % 11)))
