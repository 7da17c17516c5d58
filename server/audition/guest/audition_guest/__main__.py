"""Run one job's tests."""

from __future__ import annotations

import sys
from pathlib import Path

import pytest

from . import channel, redirect
from .reporter import Reporter
from .selection import Selector


def main() -> int:
    if "audition_guest.startup" not in sys.modules:
        sys.exit("This interpreter skipped sitecustomize, so its tests could reach the original code.")
    place, job = channel.read("place.json"), channel.read("job.json")
    target = Path(place["scratch"], place["target"])
    selector = Selector(job, Path(place["scratch"]), target)
    redirect.reach_children()
    sys.argv[:] = [str(Path(pytest.__file__).with_name("__main__.py")), *job["arguments"]]
    status = int(pytest.main(job["arguments"], plugins=[selector, Reporter(job, selector, target)]))
    channel.emit("ended", status=status)
    return status


if __name__ == "__main__":
    sys.exit(main())
