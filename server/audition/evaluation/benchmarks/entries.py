"""The entries of a benchmark's file, whether it holds JSON Lines or one JSON document."""

import json
from collections.abc import Iterator
from pathlib import Path

from audition.errors import Refusal
from audition.service.rows import json_lines, read_text, without_surrogates


def read_entries(path: Path, advice: str) -> Iterator[tuple[str, object]]:
    """Each entry, after the words that say where it stands. `advice` says which formats can be read."""
    if not path.is_dir():
        yield from _in_file(path, advice)
        return
    # MultiPL-E writes a file for each task, and later its verdicts beside it.
    files = [file for file in sorted(path.glob("[!.]*.json*")) if ".results." not in file.name]
    if not files:
        raise Refusal(f"The folder {path} holds no JSON file. {advice}")
    for file in files:
        yield from _in_file(file, advice)


def _in_file(file: Path, advice: str) -> Iterator[tuple[str, object]]:
    if file.suffix in (".parquet", ".arrow", ".zip"):
        remedy = "Unpack it" if file.suffix == ".zip" else "Export it as JSON Lines, as `Dataset.to_json` does"
        raise Refusal(f"{file} is not JSON. {remedy}. {advice}")
    text = read_text(file)
    try:
        document = json.loads(text, object_hook=without_surrogates) if text.strip() else []
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":  # which follows the first of several lines
            raise Refusal(f"Line {error.lineno} of {file} is not JSON: {error.msg}. {advice}") from None
        yield from json_lines(text, file, advice)
        return
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{file} is not JSON: {error}. {advice}") from None
    if document == []:
        raise Refusal(f"{file} is empty. {advice}")
    if isinstance(document, list):
        yield from ((f"Entry {number} of {file}", entry) for number, entry in enumerate(document, 1))
    else:
        line = text.count("\n", 0, len(text) - len(text.lstrip())) + 1
        yield f"Line {line} of {file}", document
