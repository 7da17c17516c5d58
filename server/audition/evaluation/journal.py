"""Every reply and result, written as it comes, so that an interrupted evaluation can go on."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import BinaryIO, Literal

import msgspec

from audition.errors import Refusal
from audition.evaluation.replay import Drawn
from audition.evaluation.results import Result
from audition.folders import cache_folder
from audition.model import Value
from audition.platform.files import locked


class _Entry(Value, frozen=True):
    format: Literal[1]
    trial: str
    drawn: Drawn | None = None
    result: Result | None = None


class Journal:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.drawn: dict[str, list[Drawn]] = defaultdict(list)  # by trial, as is the next
        self.results: dict[str, Result] = {}
        stream.seek(0)
        for line in stream:
            with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):  # cut by a kill, or of another format
                self._take(msgspec.json.decode(line, type=_Entry))
        stream.write(b"\n")  # so that nothing is joined to a line that was cut

    def note_reply(self, trial: str, drawn: Drawn) -> None:
        self._write(_Entry(1, trial, drawn=drawn))

    def note_result(self, trial: str, result: Result) -> None:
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
    """It is deleted when the block ends well, so that the same command then measures afresh."""
    file = cache_folder("evaluations") / f"{name}.jsonl"
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(locked(file))
        except BlockingIOError:
            raise Refusal("This same evaluation is already running. Wait for it, or stop it first.") from None
        yield Journal(held.enter_context(file.open("w+b" if restart else "a+b")))
        file.unlink()
