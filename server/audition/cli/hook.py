"""`audition hook`: read the stop event of Claude Code, Codex or Cursor, and tell that agent if it must go on."""

import json
import os
import sys
import traceback
from argparse import Namespace
from pathlib import Path

import msgspec
from msgspec.structs import replace

from audition.errors import Refusal
from audition.model import Value
from audition.present.problems import explain
from audition.present.terminal import warn
from audition.repo.git import Repository
from audition.service.stops import memory

_MAX_EVENT_BYTES = 16 * 2**20


class StopEvent(Value, frozen=True):
    hook_event_name: str = "Stop"
    cwd: str | None = None
    stop_hook_active: bool = False
    # Only Cursor sends these.
    workspace_roots: tuple[str, ...] = ()
    status: str = "completed"
    loop_count: int = 0

    @property
    def folders(self) -> tuple[str, ...]:
        return self.workspace_roots or (self.cwd or ".",)

    @property
    def is_from_cursor(self) -> bool:
        return self.hook_event_name == "stop"


async def hook(_: Namespace) -> int:
    """Always 0. To these agents 2 means "do not stop", and any other code is a failure of the user's turn."""
    try:
        event = _read_event()
        if event.hook_event_name in ("Stop", "stop", "SubagentStop") and event.status == "completed":
            for folder in event.folders:
                if reply := await _reply(event, Path(folder)):
                    print(json.dumps(reply))
                    break
    except Exception as error:
        warn(explain(error) or traceback.format_exc())
    return 0


def _read_event() -> StopEvent:
    if sys.stdin.isatty():
        raise Refusal("A coding agent runs this, with its event on stdin. To set that up: audition setup AGENT")
    return parse_event(sys.stdin.buffer.read(_MAX_EVENT_BYTES + 1))


def parse_event(content: bytes) -> StopEvent:
    if len(content) > _MAX_EVENT_BYTES:
        raise Refusal(f"The stop event is over {_MAX_EVENT_BYTES // 2**20} MB. Run `audition review` yourself.")
    try:
        event = msgspec.convert(json.loads(content), StopEvent)
        for folder in event.folders:
            os.path.realpath(folder)  # a ValueError for what no path can hold, such as a NUL
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise Refusal(f"What came on stdin is not an agent's stop event: {error}.") from None
    return event


async def _reply(event: StopEvent, folder: Path) -> dict[str, str] | None:
    try:
        repo = await Repository.containing(folder.resolve())
    except Refusal as refusal:  # an agent may well work outside any repository
        warn(str(refusal))
        return None
    known = memory.recall(repo)
    if (state := await memory.state_of_the_work(repo)) is None:
        if known.told:
            memory.keep(repo, memory.Memory())
        return None
    if state == known.reviewed:
        return None
    # Imported only now, so that a turn which changed nothing does not wait for it.
    from audition.cli.inputs import checkout_at
    from audition.present.agents import sending_back
    from audition.service.stops.review import new_findings

    try:
        was_sent_back = event.stop_hook_active or event.loop_count > 0
        found = await new_findings(await checkout_at(repo.root), state, was_sent_back)
    except Exception as error:
        why = explain(error)
        message = f"Audition could not review this turn. {why or 'Run `audition review` to see the fault.'}"
        warn(message if why else traceback.format_exc())
        memory.keep(repo, replace(known, reviewed=state, obstacle=message))
        # That is for the user, who would otherwise believe that all is clear. Cursor has no way to tell them.
        return {"systemMessage": message} if message != known.obstacle and not event.is_from_cursor else None
    if found is None:
        return None
    reason = sending_back(*found)
    return {"followup_message": reason} if event.is_from_cursor else {"decision": "block", "reason": reason}
