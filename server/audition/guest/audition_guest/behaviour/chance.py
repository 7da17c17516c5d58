"""Give every version the same random seed, and each repeat another."""

from __future__ import annotations

import random
import sys

_REUSED_FLOATS = 100  # Python hands out that many freed ones before it takes new memory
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


def move_addresses(number: int) -> None:
    """A set of objects, or one with a NaN, is ordered by their addresses, which a fork repeats exactly."""
    _filler.clear()
    if number:
        draw = random.Random(number).randint
        _filler.extend(bytes(size) for size in range(2, 480, 16) for _ in range(draw(1, 12)))
        _filler.extend(object() for _ in range(number % 11))
        _filler.extend(map(float, range(_REUSED_FLOATS + number % 11)))
