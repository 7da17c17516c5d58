"""From the command line's words to the values that workflows take."""

import json
import os
import re
from argparse import Namespace
from pathlib import Path

from audition import settings
from audition.errors import Refusal
from audition.model.code import Target
from audition.model.run import Run
from audition.model.samples import Reply
from audition.present.terminal import warn
from audition.service.checkout import Checkout, parse_target
from audition.settings import MAX_SAMPLES, Settings

_FLAGS = ("samples", "repair", "provider", "model", "timeout", "python")
_MAX_FILE_BYTES = 64 * 2**20


async def checkout_at(path: Path | None = None) -> Checkout:
    checkout = await Checkout.open(path or Path.cwd())
    warn(*checkout.notices)
    return checkout


async def locate(text: str) -> tuple[Checkout, Target]:
    file, where = parse_target(text)
    checkout = await checkout_at(file)
    if not file.exists() and (checkout.root / file).exists():  # as Audition itself prints targets
        file = checkout.root / file
    return checkout, checkout.target(file, where)


def settings_for(checkout: Checkout, path: str, arguments: Namespace) -> tuple[Settings, tuple[str, ...]]:
    flags = {name: getattr(arguments, name, None) for name in _FLAGS}
    if flags["python"] and os.path.lexists(flags["python"]):
        flags["python"] = os.path.abspath(flags["python"])
    return settings.load(checkout.settings_file(path), flags)


def settings_with_warnings_shown(checkout: Checkout, path: str, arguments: Namespace) -> Settings:
    found, warnings = settings_for(checkout, path, arguments)
    warn(*warnings)
    return found


def run_and_candidate(checkout: Checkout, arguments: Namespace) -> tuple[Run, str | None]:
    if arguments.candidate is None and re.fullmatch(r"c\d+", arguments.run or ""):
        return checkout.store.load(None), arguments.run
    return checkout.store.load(arguments.run), arguments.candidate


def read_replies(file: Path) -> list[Reply]:
    with file.open("rb") as stream:
        content = stream.read(_MAX_FILE_BYTES + 1)
    if len(content) > _MAX_FILE_BYTES:
        raise Refusal(f"{file} is over {_MAX_FILE_BYTES // 2**20} MB. Split it.")
    try:
        lines = re.split(r"\r\n?|\n", content.decode(json.detect_encoding(content)))
    except UnicodeDecodeError as error:
        raise Refusal(f"{file} is not UTF-8 ({error.reason} at byte {error.start}). Save it as UTF-8.") from None
    replies = [_reply(line, f"Line {number} of {file}") for number, line in enumerate(lines, 1) if line.strip()]
    if not 0 < len(replies) <= MAX_SAMPLES:
        raise Refusal(f"{file} holds {len(replies)} replies. Give from 1 to {MAX_SAMPLES}.")
    return replies


def _reply(line: str, where: str) -> Reply:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise Refusal(
            f'{where} is not JSON: {getattr(error, "msg", error)}. Write one {{"text": "..."}} on each line.'
        ) from None
    if not (isinstance(row, dict) and isinstance(row.get("text"), str)):
        raise Refusal(f'{where} has no "text" string. Write one {{"text": "..."}} on each line.')
    return Reply(row["text"].encode(errors="replace").decode())
