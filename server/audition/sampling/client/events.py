"""A response body as JSON values, whether it is a stream of server-sent events or a single document."""

import json
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

from audition.sampling.faults import Fault

MAX_BYTES = 64_000_000  # an event wraps each token in some 300 bytes
_MAX_LINE = 4_000_000


async def read_events(chunks: AsyncIterator[bytes]) -> AsyncGenerator[Any, None]:
    """The content decides between stream and document: servers send wrong content types, and ignore `stream`."""
    data: list[bytes] = []
    document: list[bytes] = []
    async for line in _lines(chunks):
        if document or line.lstrip().startswith((b"{", b"[", b"<")):
            document.append(line)
        elif line.startswith(b"data:"):
            if line[5:].strip() == b"[DONE]":
                break
            data.append(line[5:])
        elif line.startswith(b"error:"):  # llama-server's older form
            yield {"error": parse(line[6:])}
        elif not line and data:
            if (event := b"\n".join(data)).strip():
                yield parse(event)
            data.clear()
    if rest := data or document:
        yield parse(b"\n".join(rest))


def parse(content: bytes) -> Any:
    """The JSON value, or else the text."""
    text = content.decode("utf-8-sig", errors="replace")
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return text


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Split as bytes: as text, U+2028 inside a reply would count as a line end."""
    rest, total = b"", 0
    async for chunk in chunks:
        total += len(chunk)
        if total > MAX_BYTES or len(rest) > _MAX_LINE:
            raise Fault("The server's reply is far too long. Set `max_tokens`, or choose another model.")
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            yield line.removesuffix(b"\r")
    yield rest
