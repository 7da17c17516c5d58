"""Where each coding agent looks for its servers, hooks and skills, and in what form."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_SECONDS = 600  # for a hook or a tool call


@dataclass(frozen=True)
class Agent:
    servers_file: str
    servers_key: str
    server: Callable[[Sequence[str]], dict[str, object]]  # from the words that start Audition
    hooks_file: str
    skill_file: str
    afterwards: str  # what the user must still do
    has_flat_hooks: bool = False
    variables_key: str | None = None  # if a server gets only those of the user's variables that are listed there
    has_private_hooks: bool = False  # people keep keys in that file, and take it that git ignores it

    @property
    def events(self) -> tuple[str, str]:
        """Those at which a turn begins and ends."""
        return ("beforeSubmitPrompt", "stop") if self.has_flat_hooks else ("UserPromptSubmit", "Stop")

    def hook(self, command: Sequence[str]) -> dict[str, object]:
        handler = {"command": shlex.join((*command, "hook")), "timeout": _SECONDS}
        return handler if self.has_flat_hooks else {"hooks": [{"type": "command", **handler}]}


def _server(command: Sequence[str], *more: str) -> dict[str, object]:
    return {"command": command[0], "args": [*command[1:], "mcp", *more]}


AGENTS = {
    "claude": Agent(
        ".mcp.json",
        "mcpServers",
        _server,
        ".claude/settings.local.json",
        ".claude/skills/audition/SKILL.md",
        "Start Claude Code again, and allow the server when it asks.",
        has_private_hooks=True,
    ),
    "codex": Agent(
        ".codex/config.toml",
        "mcp_servers",
        lambda command: _server(command) | {"tool_timeout_sec": _SECONDS},
        ".codex/hooks.json",
        ".agents/skills/audition/SKILL.md",
        "Start Codex again, trust this project, and approve the hook under /hooks.",
        variables_key="env_vars",
    ),
    "cursor": Agent(
        ".cursor/mcp.json",
        "mcpServers",
        lambda command: _server(command, "${workspaceFolder}"),
        ".cursor/hooks.json",
        ".cursor/skills/audition/SKILL.md",
        "Reload Cursor's window, and turn the server on in its MCP settings.",
        has_flat_hooks=True,
    ),
}
