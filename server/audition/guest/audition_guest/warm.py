"""Stop after collection, and run each job in a fork with the candidate's code swapped in."""

from __future__ import annotations

import importlib
import os
from pathlib import Path

from . import channel, marks
from .forking import Server
from .messages import Swap, Unfit
from .swap import LiveFunction, UnsafeSwap


def serve(server: Server, scratch: Path, collection_failed: bool) -> None:
    """Returns once in each fork, which should then take the channel's job."""
    events, loaded = channel.text("events"), channel.text("loaded")
    try:
        if collection_failed:
            raise UnsafeSwap("collection failed")
        if channel.SOURCE_READ in loaded.split("\n"):
            raise UnsafeSwap("the target's source was read during import")
        if marks.take():
            raise UnsafeSwap("the target ran during import")
        if why := server.shared_state():
            raise UnsafeSwap(why)
        current = Swap(**channel.read("swap.json"))
        function = LiveFunction(f"{scratch}/{current.path}", current.name, current.line)
    except UnsafeSwap as unfit:
        server.decline(str(unfit))
    for name in ("behaviour.recording", "mapping"):  # or each fork that needs one would import it again
        importlib.import_module(f"{__package__}.{name}")
    if channel.job().doctests:
        importlib.import_module("doctest")
    server.serve()
    try:
        swap = Swap(**channel.read("swap.json"))
        function.become(swap.source, swap.lines_added)
    except UnsafeSwap:
        channel.emit(Unfit())
        os._exit(0)
    channel.append("events", "\n".join(line for line in events.split("\n") if line.startswith("Uncollected ")))
