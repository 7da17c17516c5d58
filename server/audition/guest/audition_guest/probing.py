"""Run the control's tests: files shared out among several processes, the likeliest first, for a limited time."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import time
from collections.abc import Callable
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

    def has_time_for(item: pytest.Item) -> bool:
        # Until some test has reached the target, stopping early would only end in a refusal.
        may_hurry = _exists(f"{claims}/reached") and file_of(item) not in likely
        return bool(_clock() - started < probe["brief_seconds" if may_hurry else "seconds"])

    queue = (item for item in session.items if has_time_for(item) and is_ours(file_of(item)))
    item = next(queue, None)
    while item and not (session.shouldfail or session.shouldstop):
        following = next(queue, None)
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        if channel.hits():
            with contextlib.suppress(FileExistsError):
                _symlink("yes", f"{claims}/reached")
        item = following
