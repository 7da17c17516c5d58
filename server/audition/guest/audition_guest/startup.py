"""Set up any Python process that runs under the tests."""

from __future__ import annotations

import os

from . import channel, marks, reads, redirect


def prepare() -> None:
    place = channel.read("place.json")
    target = os.path.join(place["scratch"], place["target"])
    redirect.install(place["checkout"], place["scratch"], place["installed_copy"])
    marks.install(target)
    reads.install(target)
