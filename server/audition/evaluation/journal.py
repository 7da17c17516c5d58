"""Every reply and result, written as it comes, so that an interrupted evaluation can go on."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import BinaryIO, Literal

import msgspec

from audition.errors import Refusal
from audition.evaluation.replay import Drawn
from audition.evaluation.results import TaskResult
from audition.folders import cache_folder
from audition.model import Value
from audition.platform.files import locked


class _Entry(Value, frozen=True):
    format: Literal[1]
    trial: str
    drawn: Drawn | None = None
    result: TaskResult | None = None


class Journal:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.drawn: dict[str, list[Drawn]] = defaultdict(list)  # by trial key
        self.results: dict[str, TaskResult] = {}  # by trial key
        stream.seek(0)
        for line in stream:
            # Skip a line that was cut short when the process was killed, or that is in another format.
            with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
                self._take(msgspec.json.decode(line, type=_Entry))
        stream.write(b"\n")  # if the last line was cut short, the next entry must not continue it

    def note_reply(self, trial: str, drawn: Drawn) -> None:
        self._write(_Entry(1, trial, drawn=drawn))

    def note_result(self, trial: str, result: TaskResult) -> None:
        self._write(_Entry(1, trial, result=result))

    def _write(self, entry: _Entry) -> None:
        self._stream.write(msgspec.json.encode(entry) + b"\n")
        self._stream.flush()
        self._take(entry)

    def _take(self, entry: _Entry) -> None:
        if entry.drawn:
            self.drawn[entry.trial].append(entry.drawn)
        if entry.result:
            self.results[entry.trial] = entry.result


@contextlib.contextmanager
def open_journal(name: str, restart: bool) -> Iterator[Journal]:
    """The file is deleted if the block ends without an error, so that the same command then starts from nothing."""
    file = cache_folder("evaluations") / f"{name}.jsonl"
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(locked(file))
        except BlockingIOError:
            raise Refusal("This same evaluation is already running. Wait for it, or stop it first.") from None
        yield Journal(held.enter_context(file.open("w+b" if restart else "a+b")))
        file.unlink()
