"""The real server behind a relay that can hold back the side view's request for its rows, as a busy server does."""

import contextlib
import subprocess
import sys
from pathlib import Path


class SlowRows:
    def __init__(self, folder):
        self.command, self.hold, self.has_held = folder / "audition", folder / "hold", folder / "has-held"
        self.command.write_text(f"#!/bin/sh\nexec '{sys.executable}' '{__file__}' '{folder}' \"$@\"\n")
        self.command.chmod(0o755)

    @contextlib.contextmanager
    def holding(self):
        """A request that is held is passed on with the first message that comes afterwards."""
        self.hold.touch()
        yield
        self.hold.unlink()


def relay(folder, arguments):
    command = [Path(sys.executable).with_name("audition"), *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as server:
        held = b""
        while header := sys.stdin.buffer.readline():
            message = header + sys.stdin.buffer.readline() + sys.stdin.buffer.read(int(header.split(b":")[1]))
            if not (folder / "hold").exists():
                server.stdin.write(held + message)
                held = b""
            elif b'"audition/runs"' in message:
                held += message
                (folder / "has-held").touch()
            else:
                server.stdin.write(message)


if __name__ == "__main__":
    relay(Path(sys.argv[1]), sys.argv[2:])
