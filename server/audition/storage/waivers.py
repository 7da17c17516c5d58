"""The differences of which someone said that they do not matter. They are kept for good, and not in the cache."""

from pathlib import Path
from typing import Literal

import msgspec

from audition.errors import Refusal
from audition.model import Value
from audition.platform.files import write_whole

Waivers = dict[str, str | None]  # by a difference's identity: the coding agent that waived it, or None for a person


class _WaiversV1(Value, frozen=True):
    format: Literal[1]
    waivers: Waivers


def read(file: Path) -> Waivers:
    try:
        return msgspec.json.decode(file.read_bytes(), type=_WaiversV1).waivers if file.exists() else {}
    except msgspec.DecodeError as error:
        raise Refusal(
            f"{file} cannot be read: {error}. If you delete it, the differences that you waived are asked again."
        ) from None


def write(file: Path, waivers: Waivers) -> None:
    write_whole(file, msgspec.json.encode(_WaiversV1(1, waivers)))
