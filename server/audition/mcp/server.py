"""`audition mcp`: which tools there are, and how long the server lives."""

import asyncio
import contextlib
import os
from argparse import Namespace

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

from audition import __version__
from audition.mcp.stdio import serve_on_stdio
from audition.mcp.tools import Tools

_INSTRUCTIONS = (
    "Audition runs a Python project's own tests on a change, and shows a call on which it behaves differently though "
    "they pass. Use `review` after a refactoring or a fix, and to choose among branches or worktrees. Use `check` to "
    "compare several versions of one function before editing any file."
)
_STOPPED = 130  # the exit code after a signal


async def serve(arguments: Namespace) -> int:
    os.chdir(arguments.folder or os.curdir)
    server = MCPServer("audition", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING")
    async with contextlib.aclosing(Tools()) as tools:
        for tool in (tools.review, tools.check, tools.show):
            server.add_tool(tool, annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
        for writing in (tools.answer, tools.accept):
            hints = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
            server.add_tool(writing, annotations=hints)
        serving = asyncio.create_task(serve_on_stdio(server))
        with contextlib.suppress(asyncio.CancelledError):  # a signal to stop
            await asyncio.shield(serving)
    if not serving.done():
        os._exit(_STOPPED)  # stdin is read in a thread, for which an ordinary exit would wait
    return 0
