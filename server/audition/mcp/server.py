"""`audition mcp`: which tools there are, and how long the server lives."""

import asyncio
import contextlib
import os
from argparse import Namespace

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

from audition import __version__, settings
from audition.errors import Refusal
from audition.mcp.stdio import serve_on_stdio
from audition.mcp.tools import Tools
from audition.platform import sandbox

_INSTRUCTIONS = (
    "Audition runs a Python project's own tests on a change, and shows a call on which it behaves differently though "
    "they pass. Use `review` after a refactoring or a fix, and to choose among branches or worktrees. Use `check` to "
    "compare several versions of one function before editing any file. In a worktree, give every tool its `folder`."
)
_STOPPED = 130  # the exit code after a signal


async def serve(arguments: Namespace) -> int:
    os.chdir(arguments.folder or os.curdir)
    server = MCPServer("audition", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING")
    async with contextlib.aclosing(Tools()) as tools:
        # Codex asks the user before a call only if the tool is destructive, or writes to an open world.
        is_contained = _are_tests_contained()
        reading = ToolAnnotations(read_only_hint=True, open_world_hint=False)
        writing = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=not is_contained)
        for name, testing in (("review", tools.review), ("check", tools.check), ("try", tools.try_code)):
            server.add_tool(testing, name, annotations=reading if is_contained else writing)
        server.add_tool(tools.show, annotations=reading)
        server.add_tool(tools.answer, annotations=writing)
        server.add_tool(tools.accept, annotations=writing)
        serving = asyncio.create_task(serve_on_stdio(server))
        with contextlib.suppress(asyncio.CancelledError):  # a signal to stop
            await asyncio.shield(serving)
    if not serving.done():
        os._exit(_STOPPED)  # stdin is read in a thread, for which an ordinary exit would wait
    return 0


def _are_tests_contained() -> bool:
    """Whether an agent's code can change nothing of the user's. No project can set what this depends on."""
    try:
        chosen, _ = settings.load(None)
        return not chosen.network and sandbox.choose(chosen.sandbox) is not sandbox.Sandbox.NONE
    except (Refusal, OSError):  # each call will say so
        return False
