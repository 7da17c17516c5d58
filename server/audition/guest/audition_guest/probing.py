"""Run the control's tests: files shared out among several processes, the likeliest first, for a limited time."""

from __future__ import annotations

import contextlib
import functools
import hashlib
from collections.abc import Iterator
from typing import Any

from . import channel
from .messages import Probe, file_of
from .session import Session, in_turn
from .unpatched import clock, exists, os


def run(session: Session, probe: Probe) -> None:
    claims, likely, started = probe.claims, set(probe.likely), clock()

    @functools.cache
    def is_ours(file: str) -> bool:
        # Whole files, since the tests in one may depend on each other. Making a link is atomic.
        claim = f"{claims}/{hashlib.sha256(os.fsencode(file)).hexdigest()}"
        with contextlib.suppress(FileExistsError):
            os.symlink(probe.lane, claim)
        return bool(os.readlink(claim) == probe.lane)

    def due() -> Iterator[Any]:
        in_a_hurry = False
        for place, item in enumerate(session.items, 1):
            elapsed, file = clock() - started, file_of(session.id_of(item))
            is_long = elapsed > probe.brief_seconds and elapsed * len(session.items) / place > probe.seconds / 2
            # Until some test has reached the target, stopping early would only end in a refusal.
            in_a_hurry = in_a_hurry or (is_long and file not in likely and exists(f"{claims}/reached"))
            if elapsed < probe.seconds and not in_a_hurry and is_ours(file):
                yield item

    for item, following in in_turn(session, due()):
        session.run(item, following)
        if channel.hits():
            with contextlib.suppress(FileExistsError):
                os.symlink(".", f"{claims}/reached")
