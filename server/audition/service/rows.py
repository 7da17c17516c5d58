"""Read JSON Lines, perhaps gzipped, and name the line of any fault."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from audition.errors import Refusal

_MAX_BYTES = 256 * 2**20
T = TypeVar("T", bound=msgspec.Struct)


def read_rows(file: Path, kind: type[T], max_bytes: int) -> Iterator[tuple[str, T]]:
    """Each row, after the words that say where it stands."""
    needed = ", ".join(f'"{field.name}"' for field in msgspec.structs.fields(kind) if field.required)
    advice = f"Write one JSON object on each line, with {needed}."
    if not (text := read_text(file, max_bytes)).strip():
        raise Refusal(f"{file} is empty. {advice}")
    for where, value in json_lines(text, file, advice):
        yield where, as_row(value, kind, where, advice)


def json_lines(text: str, file: Path, advice: str) -> Iterator[tuple[str, object]]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        where = f"Line {number} of {file}"
        try:
            if line.strip():
                yield where, json.loads(line, object_hook=without_surrogates)
        except (ValueError, RecursionError) as error:
            raise Refusal(f"{where} is not JSON: {getattr(error, 'msg', error)}. {advice}") from None


def as_row(value: object, kind: type[T], where: str, advice: str) -> T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise Refusal(f"{where} is wrong: {error}. {advice}") from None


def read_text(file: Path, max_bytes: int = _MAX_BYTES) -> str:
    try:
        with file.open("rb") as plain, gzip.open(plain) as unpacked:
            content = (unpacked if plain.peek(2).startswith(b"\x1f\x8b") else plain).read(max_bytes + 1)
        if len(content) > max_bytes:
            raise Refusal(f"{file} holds over {max_bytes // 2**20} MB. Split it.")
        return content.decode(json.detect_encoding(content))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Refusal(f"{file} is a damaged gzip file: {error}. Get a whole copy.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Refusal(f"Line {line} of {file} is not UTF-8: {error.reason}. Save the file as UTF-8.") from None


def without_surrogates(row: dict[str, object]) -> dict[str, object]:
    """A reply that was cut in the middle of an emoji holds half of a pair, which cannot be stored or printed."""
    return {
        name: value.encode(errors="replace").decode() if isinstance(value, str) else value
        for name, value in row.items()
    }
