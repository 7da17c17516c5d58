"""Run a job's tests: one job in this process, or each of many in a fork of it.

Usage: python -m audition_guest [fresh|warm REQUESTS_FD REPLIES_FD private|shared] or [worker REQUESTS_FD REPLIES_FD]
"""

from __future__ import annotations

import dataclasses
import importlib
import sys
from pathlib import Path
from typing import NoReturn

from . import channel, children
from .forking import Server, end_fork
from .messages import Ended
from .reporting import Reporter
from .selection import Selection


def main(mode: str = "cold", requests: str = "", replies: str = "", space: str = "") -> NoReturn:
    if "audition_guest.startup" not in sys.modules:
        sys.exit("This interpreter skipped sitecustomize, so its tests could reach the original code.")
    place = channel.place()
    runner = importlib.import_module(f"{__package__}.{place['runner']}")
    children.keep_redirected()
    server = Server(int(requests), int(replies), space == "private") if mode in ("fresh", "warm") else None
    if mode == "worker":
        channel.pipes = int(requests), int(replies)
    if server and mode == "fresh":
        if why := server.shared_state() or _project_code_loaded(place["scratch"]):
            server.decline(why)
        server.serve()

    selection = Selection(channel.job(), Path(place["scratch"]))
    reporter = Reporter(selection, {f"{place['scratch']}/{path}" for path in place["changed"]})
    if selection.job.maps and not _project_code_loaded(place["scratch"]):  # or the start's trace would have gaps
        reporter.start_mapping()
    else:
        selection.job = dataclasses.replace(selection.job, maps=False)
    status = runner.run(selection, reporter, server if mode == "warm" else None)
    channel.emit(Ended(status))
    if server and server.is_fork:
        end_fork(status)
    sys.exit(status)


def _project_code_loaded(scratch: str) -> str | None:
    """As when the project is pytest or one of its dependencies, or a .pth file imports it."""
    is_loaded = any(line.startswith(scratch) for line in channel.text("loaded").split("\n"))
    return "the project's code was imported before the fork" if is_loaded else None


if __name__ == "__main__":
    main(*sys.argv[1:])
