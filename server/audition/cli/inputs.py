"""Turn command-line arguments into the values that `service` takes."""

import asyncio
import contextlib
import dataclasses
import functools
import os
import re
import sys
from argparse import Namespace
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from audition import settings
from audition.errors import Refusal
from audition.model import Value
from audition.model.code import Target
from audition.model.run import Request, Run, checked_intent
from audition.model.samples import Reply
from audition.present.escape import one_line
from audition.present.terminal import warn
from audition.python.calls import code_to_try
from audition.service import targets
from audition.service.checkout import Checkout
from audition.service.rows import read_rows, read_text
from audition.service.warm_pool import WarmPool
from audition.settings import MAX_SAMPLES, Settings, SettingsFor

_FLAGS = ("samples", "repair", "provider", "model", "timeout", "python", "scope", "budget_seconds")
_MAX_FILE_BYTES = 64 * 2**20
_IDLE_SECONDS = 600  # for waiting test processes; the command ends them long before
# What each agent sets for the commands that it runs, and not for a person's terminal in the same editor.
_AGENT_VARIABLES = {
    "CLAUDE_CODE_CHILD_SESSION": "claude-code",
    "CODEX_THREAD_ID": "codex",
    "CODEX_SANDBOX": "codex",
    "CURSOR_AGENT": "cursor",
    "GEMINI_CLI": "gemini-cli",
    "COPILOT_AGENT": "copilot",
    "COPILOT_CLI": "copilot",
    "OPENCODE": "opencode",
    "QWEN_CODE": "qwen-code",
    "CLINE_ACTIVE": "cline",
    "AUGMENT_AGENT": "augment",
}


class _Row(Value, frozen=True):
    text: str


async def checkout_at() -> Checkout:
    checkout = await Checkout.open(Path.cwd())
    warn(*checkout.notices)
    return checkout


@contextlib.asynccontextmanager
async def kept_warm(checkout: Checkout) -> AsyncIterator[Checkout]:
    """Its test processes last until the block ends, so that a result can be printed before they are wound down."""
    async with contextlib.aclosing(WarmPool(_IDLE_SECONDS)) as warm_pool:
        yield dataclasses.replace(checkout, warm_pool=warm_pool)


async def locate(texts: Sequence[str]) -> tuple[Checkout, tuple[Target, ...]]:
    checkout, found = await targets.locate(texts)
    warn(*checkout.notices)
    return checkout, found


async def locate_one(text: str) -> tuple[Checkout, Target]:
    checkout, found = await targets.locate_one(text)
    warn(*checkout.notices)
    return checkout, found


def calling_agent() -> str | None:
    """The coding agent whose shell this command runs in. None for a person."""
    for variable, agent in _AGENT_VARIABLES.items():
        if os.environ.get(variable):
            return agent
    # Older versions of Claude Code set only this. Its editor extensions set it in a person's terminal too.
    if os.environ.get("CLAUDECODE") and not sys.stdin.isatty():
        return "claude-code"
    return one_line(os.environ.get("AI_AGENT", "").strip(), 80) or None


def request_from(checkout: Checkout, arguments: Namespace) -> Request:
    return Request(
        instruction=getattr(arguments, "instruction", None),
        examples=tuple(getattr(arguments, "example", ())),
        excluded=tuple(arguments.exclude_test),
        context=tuple(map(checkout.relative, getattr(arguments, "context", ()))),
        must_pass=tuple(getattr(arguments, "must_pass", ())),
        tries=tuple(map(code_to_try, getattr(arguments, "tries", ()))),
        agent=calling_agent(),
        intent=_intent(getattr(arguments, "intent", None)),
    )


def _intent(given: str | None) -> str | None:
    return checked_intent(read_text(Path(given[1:]), _MAX_FILE_BYTES) if given and given.startswith("@") else given)


def settings_under(arguments: Namespace) -> SettingsFor:
    return functools.partial(settings.load, flags={name: getattr(arguments, name, None) for name in _FLAGS})


def settings_for(checkout: Checkout, path: str, arguments: Namespace) -> tuple[Settings, tuple[str, ...]]:
    return settings_under(arguments)(checkout.settings_file(path))


def settings_with_warnings_shown(checkout: Checkout, path: str, arguments: Namespace) -> Settings:
    found, warnings = settings_for(checkout, path, arguments)
    warn(*warnings)
    return found


def run_and_candidate(checkout: Checkout, arguments: Namespace) -> tuple[Run, str | None]:
    if arguments.candidate is None and re.fullmatch(r"c\d+", arguments.run or ""):
        return load_run(checkout, None), arguments.run
    return load_run(checkout, arguments.run), arguments.candidate


def load_run(checkout: Checkout, name: str | None) -> Run:
    return checkout.store.load(name, calling_agent())


def mark_seen(checkout: Checkout, run: Run) -> None:
    """From now on, a command that names no run may mean this one. A commit hook's output is too easily missed."""
    is_in_a_commit_hook = "GIT_INDEX_FILE" in os.environ or "PRE_COMMIT" in os.environ
    if not is_in_a_commit_hook:
        checkout.store.mark_seen(run, calling_agent())


def read_replies(file: Path) -> list[Reply]:
    replies = [Reply(row.text) for _, row in read_rows(file, _Row, _MAX_FILE_BYTES)]
    if len(replies) > MAX_SAMPLES:
        raise Refusal(f"{file} holds {len(replies)} replies. Give from 1 to {MAX_SAMPLES}.")
    return replies


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


async def agrees(question: str) -> bool:
    warn(f"{question} [y/N]")
    return (await typed_line()).strip().lower() in ("y", "yes")


async def typed_line() -> str:
    """Wait for input in the event loop. A blocking read would keep the loop from noticing Ctrl-C."""
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return str(sys.stdin.readline())
