"""The protocol's streams. Each line of input is checked before the SDK gets it.

The SDK alone would take a line of any length, ignore one that is not JSON, and replace bytes that are not UTF-8,
which would silently change a candidate's code.
"""

import json
import re
from collections.abc import AsyncIterator
from typing import BinaryIO, cast

import anyio
from mcp.server import MCPServer
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_REQUEST, PARSE_ERROR, ErrorData, JSONRPCError

from audition.platform.system import take_standard_streams

MAX_MESSAGE_BYTES = 10_000_000
_EDGE_BYTES = 1000  # how much of each end of a refused message is searched for its id

# Clients write the id either before `params` or after it. Only plain fields may stand between it and the message's
# own brace, so an "id" inside `params` never matches.
_FIELD = rb'\s*"\w+"\s*:\s*"[^"\\]*"\s*'
_ID = rb'\s*"id"\s*:\s*(-?[1-9]\d*|0|"[^"\\\x00-\x1f\x80-\xff]*")\s*'
_LEADING_ID = re.compile(rb"\s*\{(?:%s,)*%s," % (_FIELD, _ID))
_TRAILING_ID = re.compile(rb",%s(?:,%s)*\}\s*\Z" % (_ID, _FIELD))


async def serve_on_stdio(server: MCPServer) -> None:
    """Answer messages until stdin ends."""
    incoming, outgoing = take_standard_streams()

    async def readable_lines(stdin: BinaryIO) -> AsyncIterator[str]:
        while (line := await anyio.to_thread.run_sync(_next_line, stdin)) is not None:
            if isinstance(line, JSONRPCError):
                await replies.send(SessionMessage(line))
            elif line.strip():
                yield line

    with open(incoming, "rb") as stdin, open(outgoing, "w", encoding="utf-8") as stdout:
        lines = cast(anyio.AsyncFile[str], readable_lines(stdin))  # the SDK only iterates over it
        async with stdio_server(lines, anyio.wrap_file(stdout)) as (messages, replies):
            # As `run_stdio_async` does. The SDK has no public way to serve on other streams than its own.
            inner = server._lowlevel_server
            await inner.run(messages, replies, inner.create_initialization_options())


def _next_line(stdin: BinaryIO) -> str | JSONRPCError | None:
    """The next line, or the error with which to answer it. None at the end of the input."""
    if not (line := stdin.readline(MAX_MESSAGE_BYTES + 1)):
        return None
    if len(line.removesuffix(b"\n")) > MAX_MESSAGE_BYTES:
        said = f"That message is over {MAX_MESSAGE_BYTES:,} bytes, so it was not read. Send less in one call."
        return _error(_id_in(line, _skip_the_rest(stdin, line)), INVALID_REQUEST, said)
    try:
        if (text := line.decode()).strip():
            json.loads(text)
    except UnicodeDecodeError:
        return _error(_id_in(line, line), PARSE_ERROR, "That message is not valid UTF-8. Send it again as UTF-8.")
    except json.JSONDecodeError as error:
        return _error(None, PARSE_ERROR, f"That line is not JSON ({error.msg}). Send one JSON-RPC message a line.")
    except (ValueError, RecursionError):
        said = "That message is nested too deeply, or holds too long a number."
        return _error(_id_in(line, line), PARSE_ERROR, said)
    return text


def _skip_the_rest(stdin: BinaryIO, start: bytes) -> bytes:
    """Read to the end of the line that began with `start`, keeping only its last bytes."""
    end = start
    while not end.endswith(b"\n") and (chunk := stdin.readline(2**20)):
        end = end[-_EDGE_BYTES:] + chunk
    return end


def _id_in(start: bytes, end: bytes) -> int | str | None:
    """The id of a request that cannot be parsed. Without it, the client would go on waiting for an answer."""
    found = _LEADING_ID.match(start[:_EDGE_BYTES]) or _TRAILING_ID.search(end[-_EDGE_BYTES:])
    return json.loads(found[1]) if found else None


def _error(request_id: int | str | None, code: int, message: str) -> JSONRPCError:
    return JSONRPCError(jsonrpc="2.0", id=request_id, error=ErrorData(code=code, message=message))
