"""Tell Audition what the tests did, whichever runner ran them."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Iterable, Sequence
from types import CodeType, TracebackType
from typing import TYPE_CHECKING, Any

from . import channel, marks, reads, services, tracing
from .messages import MARKER, Finished, Imported, OutOfTime, Started
from .secret_values import hidden
from .selection import Selection
from .unpatched import clock, os

if TYPE_CHECKING:
    from .mapping import Mapper

_DETAIL_CHARACTERS = 6_000
_DETAIL_BUDGET = 500_000  # for all tests together
_LONGEST_SECRET = 10_000
_SECONDS_AFTER_A_FAILURE = 1  # enough for a quick suite to end, and so to show all that a candidate breaks
has_failed = False  # some test of this job


class Reporter:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._detail_left = _DETAIL_BUDGET
        self._import_hits = 0
        self._through_change = False
        self._mapper: Mapper | None = None
        self._stop_at = math.inf
        self.has_seen_enough = False  # the runner is to start no further test

    def start_mapping(self) -> None:
        """Trace what runs from here on. If the project's code is loaded already, the trace would have gaps."""
        from .mapping import Mapper

        scratch = str(self._selection.scratch)
        files = (getattr(module, "__file__", None) or "" for module in list(sys.modules.values()))
        if not any(file.startswith(f"{scratch}/") for file in files):
            self._mapper = Mapper(scratch)

    def code_that_ran(self) -> list[CodeType] | None:
        return self._mapper.code_that_ran() if self._mapper else None

    def traced(self, code: CodeType) -> CodeType:
        return self._mapper.traced(code) if self._mapper else code

    def resume_mapping(self) -> None:
        if self._mapper:
            self._mapper.resume()

    def stop_mapping(self) -> None:
        if self._mapper:
            self._mapper.stop()
            self._mapper = None

    def note_import_hits(self, failed: bool) -> None:
        if channel.hits() > self._import_hits:
            self._import_hits = channel.hits()
            channel.emit(Imported(swallowed=not failed))

    def start(self, test: str, names: Iterable[str] = ()) -> None:
        """`names` are what the test uses without any code of its own, such as its fixtures."""
        if self._mapper:
            self._mapper.end_of_start()
        self._names = names
        self._test, self._through_change, self._process = test, False, os.getpid()
        self._hits, self._source_reads, self._started = channel.hits(), reads.source_reads, clock()
        channel.emit(Started(test, self._hits, self._seconds_left(test)))

    def _seconds_left(self, test: str) -> float | None:
        if self._selection.schedule:
            return self._selection.schedule.seconds_left(test)
        return None if self._stop_at == math.inf else max(self._stop_at - clock(), 0)

    def note_connections(self) -> None:
        if self._selection.job.probe:
            services.look_at_connections()

    def note_traceback(self, frame: TracebackType | None) -> None:
        while frame:
            self._through_change |= frame.tb_frame.f_code.co_filename in channel.changed
            frame = frame.tb_next

    def end_if_forked(self) -> None:
        """A fork that the test never ended must not speak for it."""
        if os.getpid() != self._process:
            os._exit(1)

    def finish(self, ending: str, **facts: Any) -> None:
        """`facts` are the fields of `Finished` that only the runner knows."""
        global has_failed
        has_failed |= ending == "failed"
        tracing.report_if_replaced()
        if self._mapper:
            self._mapper.end_of(self._test, self._names)
        finished = Finished(
            self._test,
            ending,
            hit=channel.hits() > self._hits,
            through_change=self._through_change,
            read_source=reads.source_reads > self._source_reads,
            seconds=clock() - self._started,
            marks=marks.take_places() if self._selection.job.marks_by_test else (),
            **facts,
        )
        channel.emit(finished)
        if ending == "failed" and not finished.retried and self._test in self._selection.job.decisive:
            self._stop_at = min(self._stop_at, clock() + _SECONDS_AFTER_A_FAILURE)
        if clock() > self._stop_at:
            self.has_seen_enough = True
            channel.emit(OutOfTime())

    def described(self, message: str, trace: str = "", printed: Sequence[tuple[str, str]] = ()) -> dict[str, Any]:
        """The fields of an event that say why something did not pass. `printed` has each output, under its title."""
        marked = MARKER in trace or any(MARKER in text for _, text in printed)
        if "Failed example:" in trace or re.search(r"^\d+ +>>> ", trace, re.M):
            message = _doctest_summary(trace)
        outputs = "".join(f"\n--- {title}\n{_without_secrets(text, 1_000)}" for title, text in printed[:6])
        detail = _without_secrets(trace, _DETAIL_CHARACTERS) + outputs if self._detail_left > 0 else ""
        self._detail_left -= len(detail)
        first_line = hidden(message[:_LONGEST_SECRET]).strip().partition("\n")[0]
        return {"message": _shortened(first_line, 300), "detail": detail, "marked": marked}


def words_in_doctest(doctest: Any) -> list[str]:
    return re.findall(r"\w+", " ".join(example.source for example in doctest.examples)) if doctest else []


def _doctest_summary(trace: str) -> str:
    found = re.search(
        r"^(Expected.*?|Exception raised:.*?|UNEXPECTED EXCEPTION.*?)$(?:\n\n|\n\*{9}|\Z)", trace, re.M | re.S
    )
    lines = [line.strip() for line in (found[1] if found else trace).strip().splitlines()]
    if lines[0].startswith("Exception raised"):
        return lines[-1]
    return lines[0] if lines[0].startswith("UNEXPECTED") else " ".join(lines)


def _without_secrets(text: str, limit: int) -> str:
    """Shortened too, once no cut can fall inside a secret. The middle of a huge text is never looked at."""
    return _shortened(hidden(_shortened(text, limit + 2 * _LONGEST_SECRET)), limit)


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]} [...] {text[-limit // 2 :]}"
