"""Run a job's tests in this process; or collect them, and then run each of many jobs in a fork.

Usage: python -m audition_guest [warm REQUESTS_FD REPLIES_FD private|shared] or [worker REQUESTS_FD REPLIES_FD]
"""

from __future__ import annotations

import importlib
import os
import sys
from pathlib import Path
from typing import NoReturn

from . import channel, children
from .forking import Server, end_fork
from .messages import OUR_HASH_SEED, Ended
from .reporting import Reporter
from .selection import Selection
from .warm import Waiting


def main(mode: str = "cold", requests: str = "", replies: str = "", space: str = "") -> NoReturn:
    if "audition_guest.startup" not in sys.modules:
        sys.exit("This interpreter skipped sitecustomize, so its tests could reach the original code.")
    if os.environ.pop(OUR_HASH_SEED, None):  # a test may check that its child processes hash otherwise
        del os.environ["PYTHONHASHSEED"]
    if requests:
        channel.pipes = int(requests), int(replies)
    children.keep_redirected()
    place = channel.place()
    selection = Selection(channel.job(), Path(place["scratch"]))
    reporter = Reporter(selection)
    if mode == "warm" or selection.job.maps:
        reporter.start_mapping()
    runner = importlib.import_module(f"{__package__}.{place['runner']}")
    waiting = Waiting(Server(space == "private"), selection, reporter) if mode == "warm" else None
    status = runner.run(selection, reporter, waiting)
    channel.emit(Ended(status))
    if waiting and waiting.server.is_fork:
        end_fork(status)
    sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
