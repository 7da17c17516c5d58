"""Give every version the same luck, and each repeat another."""

from __future__ import annotations

import random
import sys

_filler: list[object] = []


def seed(number: int) -> None:
    random.seed(number)
    if numpy := sys.modules.get("numpy.random"):
        numpy.seed(number)
    if hypothesis := sys.modules.get("hypothesis.core"):
        hypothesis.global_force_seed = 0  # type: ignore[attr-defined]  # repeats must make the same calls
    # A set of objects is ordered by their addresses, which a fork repeats exactly. These move them.
    _filler[:] = [bytes(size) for size in range(2, 480, 16) for _ in range(number % 11)] if number else ()
