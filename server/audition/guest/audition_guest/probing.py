"""Run the control's tests: files shared out among several processes, the likeliest first, for a limited time."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from . import channel

# Taken now, because tests freeze and patch them.
_clock, _symlink, _readlink, _exists = time.monotonic, os.symlink, os.readlink, os.path.lexists


def run(session: pytest.Session, probe: dict[str, Any], file_of: Callable[[pytest.Item], str]) -> None:
    claims, likely, started = probe["claims"], set(probe["likely"]), _clock()

    @functools.cache
    def is_ours(file: str) -> bool:
        # Whole files, since the tests in one may depend on each other. Making a link is atomic.
        claim = f"{claims}/{hashlib.sha256(os.fsencode(file)).hexdigest()}"
        with contextlib.suppress(FileExistsError):
            _symlink(probe["lane"], claim)
        return bool(_readlink(claim) == probe["lane"])

    def due() -> Iterator[pytest.Item]:
        in_a_hurry = False
        for place, item in enumerate(session.items, 1):
            elapsed, file = _clock() - started, file_of(item)
            is_long = elapsed > probe["brief_seconds"] and elapsed * len(session.items) / place > probe["seconds"] / 2
            # Until some test has reached the target, stopping early would only end in a refusal.
            in_a_hurry = in_a_hurry or (is_long and file not in likely and _exists(f"{claims}/reached"))
            if elapsed < probe["seconds"] and not in_a_hurry and is_ours(file):
                yield item

    queue = due()
    item = next(queue, None)
    while item and not (session.shouldfail or session.shouldstop):
        following = next(queue, None)
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        if channel.hits():
            with contextlib.suppress(FileExistsError):
                _symlink("yes", f"{claims}/reached")
        item = following
