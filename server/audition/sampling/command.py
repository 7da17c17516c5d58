"""Any program as the model: it reads a prompt on stdin, and prints a reply."""

import asyncio
import hashlib
import os
import shutil

from audition.model.samples import Prompt, Reply
from audition.platform.filter_command import Filtered, run_filter
from audition.platform.tasks import together
from audition.sampling.context.secrets import redact
from audition.sampling.endpoint import program_name
from audition.sampling.faults import Fault, Final, printable_line
from audition.sampling.provider import Order
from audition.settings import Settings

SECONDS = 1800.0
MAX_BYTES = 4_000_000
# A coding agent would otherwise look for the files that the prompt names, and answer with an edit.
_PREFACE = "You have none of this project's files. Answer from this message alone, in text, and change no file."
_ADVICE = "Try `command` in a terminal. It runs in an empty folder, so it needs full paths."


class Command:
    def __init__(self, settings: Settings) -> None:
        self._words = [os.path.expanduser(word) for word in settings.command]
        self._name = program_name(settings)
        self._turn = asyncio.Semaphore(settings.concurrency)

    async def draw(self, order: Order) -> list[Fault]:
        await self.check()
        text, faults, had = _as_text(order.prompt), list[Fault](), 0

        async def ask() -> None:
            nonlocal had
            async with self._turn:
                if faults and not had:  # it has never worked, so the queued samples would only fail in the same way
                    faults.append(faults[0])
                    return
                result = await run_filter(self._words, text, _variables(), SECONDS, MAX_BYTES)
                if failure := _failure(result):
                    faults.append(Final(f"The command `{self._name}` {failure}", "command", _ADVICE))
                else:
                    had += 1
                    order.deliver(Reply(result.output.removeprefix("\ufeff"), self._name))

        async with together() as group:
            for _ in range(order.n):
                group.create_task(ask())
        return faults

    async def check(self) -> None:
        if not self._words:
            advice = "Set `command` in your own config.toml to a program that reads a prompt on stdin."
            raise Final("No command is set as the model.", "command", advice)
        program = self._words[0]
        # Which program a relative path means would depend on the current folder, and so on the repository.
        if os.sep in program and not os.path.isabs(program):
            raise Final(f"The command `{program}` is a relative path.", "command", "Give its full path in `command`.")
        if shutil.which(program) is None:
            advice = "Install it, or give its full path in `command`."
            raise Final(f"The command `{program}` was not found, or may not be run.", "command", advice)

    async def close(self) -> None:
        """Nothing is kept between samples."""


def fingerprint(settings: Settings) -> str:
    """Tells two uses of one program apart, without showing their arguments."""
    return f"{program_name(settings)} #{hashlib.sha256(repr(settings.command).encode()).hexdigest()[:6]}"


def _as_text(prompt: Prompt) -> str:
    parts = (
        f"<your_earlier_reply>\n{message.content}\n</your_earlier_reply>"
        if message.role == "assistant"
        else message.content
        for message in prompt.messages
    )
    return "\n\n".join((_PREFACE, *parts)) + "\n"


def _variables() -> dict[str, str]:
    """The user's own, which the program needs to sign in, but none that would lead git back to their checkout."""
    hidden = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "OLDPWD", "AUDITION_API_KEY")
    return {name: value for name, value in os.environ.items() if name not in hidden} | {"NO_COLOR": "1"}


def _failure(result: Filtered) -> str | None:
    """Whatever a program printed before it failed is no reply: it may be half of one, or an error message."""
    if result.is_too_long:
        return f"printed more than {MAX_BYTES:,} bytes, and was stopped."
    if result.is_late:
        return f"was still running after {SECONDS:g} s, and was stopped.{_quoted_end(result.errors)}"
    if result.code:  # some programs print their errors on stdout
        return f"failed with exit code {result.code}.{_quoted_end(result.errors.strip() or result.output)}"
    return None if result.output.strip() else f"printed no reply.{_quoted_end(result.errors)}"


def _quoted_end(text: str) -> str:
    words = printable_line(redact(text[-4000:]))
    end = f"…{words[-300:]}" if len(words) > 300 else words
    return f" It said: {end.rstrip('.')}." if end else ""
