"""The `audition` command: read the arguments, run one command, and turn any refusal into one plain message."""

import asyncio
import atexit
import gc
import importlib
import io
import json
import os
import signal
import sys
from collections.abc import Coroutine
from typing import Any, NoReturn

from audition.cli.arguments import parse
from audition.errors import Refusal, explain

REFUSED, INTERRUPTED = 2, 130
_NEW_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # imports and syntax trees make many, and hardly any garbage


def main() -> NoReturn:
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # spares the last collection
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal that is not UTF-8 must not cost the result
    try:
        if os.name != "posix":
            raise Refusal("Audition does not run on Windows itself. Use it inside WSL.")
        arguments = parse(sys.argv[1:])
        module, _, name = arguments.handler.partition(":")
        # Imported only now, so that each command pays for its own libraries alone.
        handler = getattr(importlib.import_module(f"audition.{module}"), name)
        sys.exit(asyncio.run(_until_signalled(handler(arguments))))
    except (KeyboardInterrupt, asyncio.CancelledError):
        _complain("Cancelled.")
        sys.exit(INTERRUPTED)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        _complain(message)
        sys.exit(REFUSED)


async def _until_signalled(command: Coroutine[Any, Any, int]) -> int:
    task = asyncio.create_task(command)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    return await task


def _complain(message: str) -> None:
    from audition.present.escape import plain

    if "--json" in sys.argv:
        print(json.dumps({"error": message}))
    else:
        print(plain(message), file=sys.stderr)
