"""What all dialects share."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from audition.model.samples import Effort

Body = dict[str, Any]


@dataclass(frozen=True)
class ModelRequest:
    model: str
    messages: list[dict[str, str]]
    n: int
    max_tokens: int
    temperature: float
    effort: Effort | None


class Stage(Enum):
    QUEUED = auto()  # nothing has come yet, so the server may not have started on it
    THINKING = auto()
    WRITING = auto()


@dataclass
class PartialReply:
    """A reply as far as it has come."""

    parts: list[str] = field(default_factory=list)
    ending: str | None = None
    model: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    counted: bool = False  # its token counts have arrived

    @property
    def truncated(self) -> bool:
        return self.ending in ("length", "max_tokens", "model_length", "model_context_window_exceeded")

    @property
    def declined(self) -> bool:
        return self.ending in ("content_filter", "refusal")


class Transcript:
    """The replies to one request, built up from its events or from its one document."""

    def __init__(self) -> None:
        self.replies: defaultdict[int, PartialReply] = defaultdict(PartialReply)
        self.stage = Stage.QUEUED
        self._is_in_think_tag = False

    def read(self, event: dict[str, Any]) -> None:
        raise NotImplementedError

    def _write(self, partial: PartialReply, text: str) -> None:
        if text:
            partial.parts.append(text)
            self._is_in_think_tag = (self._is_in_think_tag or "<think>" in text) and "</think>" not in text
            self.stage = Stage.THINKING if self._is_in_think_tag else Stage.WRITING


@dataclass(frozen=True)
class Dialect:
    route: str
    body: Callable[[ModelRequest], Body]  # a field whose value is None is not sent
    transcript: type[Transcript]


def answer_in(content: Any) -> str:
    """The answer in a string or a list of blocks, without the blocks that hold reasoning."""
    if isinstance(content, str):
        return content
    return "".join(b["text"] for b in content or () if b.get("type") in ("text", "text_delta", "output_text"))
