"""The protocol's own streams, which nothing else in this process or its children can reach."""

import asyncio
import contextlib
import os
import threading

from audition.platform.system import take_standard_streams


class Writer:
    """Writing to an editor that has gone is no error: work that is being wound up still reports its end."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def write(self, data: bytes) -> None:
        with contextlib.suppress(ConnectionError):
            while data:
                data = data[os.write(self._descriptor, data) :]

    def close(self) -> None:
        """It closes with the process."""


def take_over() -> tuple[asyncio.StreamReader, Writer]:
    incoming, outgoing = take_standard_streams()
    reader, loop = asyncio.StreamReader(), asyncio.get_running_loop()

    def pump() -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            with contextlib.suppress(ConnectionError):
                while chunk := os.read(incoming, 2**16):
                    loop.call_soon_threadsafe(reader.feed_data, chunk)
            loop.call_soon_threadsafe(reader.feed_eof)

    # A daemon, since a read that is still waiting must not hold up the exit.
    threading.Thread(target=pump, daemon=True).start()
    return reader, Writer(outgoing)
