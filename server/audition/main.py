"""The `audition` command: read the arguments, run one command, and turn any refusal into one plain message."""

import asyncio
import atexit
import gc
import importlib
import io
import json
import os
import sys
from collections.abc import Coroutine
from typing import Any, NoReturn

from audition.cli.arguments import build_parser
from audition.errors import Refusal

REFUSED, INTERRUPTED = 2, 130
_NEW_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # imports and syntax trees make many objects but little garbage


def main() -> NoReturn:
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # skips the garbage collection at exit, which only costs time
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # or printing could fail on a terminal that is not UTF-8
    try:
        if os.name != "posix":
            raise Refusal("Audition does not run on Windows itself. Use it inside WSL.")
        from audition.platform.system import abandon_stdout

        arguments = build_parser().parse_args(sys.argv[1:] or ["--help"])
        module, _, name = arguments.handler.partition(":")
        # Imported only now, so that each command pays for its own libraries alone.
        handler = getattr(importlib.import_module(f"audition.{module}"), name)
        sys.exit(asyncio.run(_until_signalled(handler(arguments))))
    except (KeyboardInterrupt, asyncio.CancelledError):
        _complain("Cancelled.")
        sys.exit(INTERRUPTED)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        sys.exit(abandon_stdout())
    except Exception as error:
        from audition.present.problems import explain

        if (message := explain(error)) is None:
            raise
        _complain(message)
        sys.exit(REFUSED)


async def _until_signalled(command: Coroutine[Any, Any, int]) -> int:
    from audition.platform.system import on_request_to_stop

    task = asyncio.create_task(command)
    on_request_to_stop(task.cancel)
    return await task


def _complain(message: str) -> None:
    from audition.present.escape import plain

    if "--json" in sys.argv:
        print(json.dumps({"error": message}))
    else:
        print(plain(message), file=sys.stderr)
