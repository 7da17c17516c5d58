"""The events that Claude Code, Codex, Cursor and VS Code give a hook, and the reply that each of them reads."""

import json
import os
from dataclasses import dataclass, field

import msgspec

from audition.errors import Refusal
from audition.model import Value, digest

MAX_EVENT_BYTES = 16 * 2**20


class _BackgroundTask(Value, frozen=True):
    type: str = ""


class Event(Value, frozen=True):
    hook_event_name: str = "Stop"
    session_id: str | None = None
    cwd: str | None = None
    prompt: str | None = None
    stop_hook_active: bool = False
    source: str | None = None  # why a session starts
    background_tasks: tuple[_BackgroundTask, ...] = ()  # only Claude Code sends these
    timestamp: str | float | None = None  # only VS Code and Copilot send this
    # Only Cursor sends these.
    conversation_id: str | None = None
    workspace_roots: tuple[str, ...] = ()
    status: str = "completed"
    loop_count: int = 0

    @property
    def session(self) -> str:
        return digest(name) if (name := self.conversation_id or self.session_id) else ""

    @property
    def folders(self) -> tuple[str, ...]:
        return self.workspace_roots or (self.cwd or ".",)

    @property
    def is_prompt(self) -> bool:
        return self.hook_event_name in ("UserPromptSubmit", "beforeSubmitPrompt")

    @property
    def is_start(self) -> bool:
        """A session also "starts" when its context is compacted, which can be in the middle of a turn."""
        return self.is_prompt or (self.hook_event_name in ("SessionStart", "sessionStart") and self.source != "compact")

    @property
    def is_stop(self) -> bool:
        return self.hook_event_name in ("Stop", "stop", "SubagentStop") and self.status == "completed"

    @property
    def was_sent_back(self) -> bool:
        return self.stop_hook_active or self.loop_count > 0

    @property
    def work_goes_on(self) -> bool:
        """Whether an agent may edit files after this stop, with no prompt from the user."""
        has_subagents = any(task.type in ("subagent", "workflow") for task in self.background_tasks)
        return has_subagents or self.hook_event_name == "SubagentStop"


@dataclass
class Reply:
    to_agent: list[str] = field(default_factory=list)  # any of these sends it back
    to_user: list[str] = field(default_factory=list)

    def document(self, event: Event) -> dict[str, object]:
        reason, message = "\n\n".join(self.to_agent), "\n\n".join(self.to_user)
        if event.hook_event_name == "beforeSubmitPrompt":
            return {"continue": True}
        if event.hook_event_name == "stop":
            # Cursor shows the user nothing from a hook. Its agent must, unless that alone could keep it going.
            if message and (reason or not event.was_sent_back):
                reason = f"{reason}\n\nTell the user this, which needs no edit from you:\n{message}".lstrip()
            return {"followup_message": reason} if reason else {}
        document: dict[str, object] = {"systemMessage": message} if message else {}
        if reason:
            decision = {"decision": "block", "reason": reason}
            document |= decision
            if event.timestamp is not None:  # VS Code reads only this, and Codex refuses a reply that has it
                document["hookSpecificOutput"] = {"hookEventName": event.hook_event_name, **decision}
        return document


def parse_event(content: bytes) -> Event:
    if len(content) > MAX_EVENT_BYTES:
        raise Refusal(f"The event is over {MAX_EVENT_BYTES // 2**20} MB.")
    try:
        event = msgspec.convert(json.loads(content), Event)
        for folder in event.folders:
            os.path.realpath(folder)  # a ValueError for what no path can hold, such as a NUL
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise Refusal(f"What came on stdin is not an agent's event: {error}.") from None
    return event
