"""The protocol's own streams, which nothing else in this process or its children can reach."""

import asyncio
import os
import threading
from typing import BinaryIO


def take_over() -> tuple[asyncio.StreamReader, BinaryIO]:
    incoming, outgoing = os.dup(0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a child that inherited stdin would eat requests
    os.dup2(2, 1)  # and a stray print would corrupt a reply
    reader, loop = asyncio.StreamReader(), asyncio.get_running_loop()

    def pump() -> None:
        try:
            while chunk := os.read(incoming, 2**16):
                loop.call_soon_threadsafe(reader.feed_data, chunk)
            loop.call_soon_threadsafe(reader.feed_eof)
        except RuntimeError:  # the loop has closed
            return

    # A daemon, since a read that is still waiting must not hold up the exit.
    threading.Thread(target=pump, daemon=True).start()
    return reader, outgoing
