"""The two ways that servers write replies: OpenAI's chat completions and Anthropic's messages."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any


@dataclass
class PartialReply:
    """A reply as far as it has come."""

    parts: list[str] = field(default_factory=list)
    ending: str | None = None
    model: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    counted: bool = False

    @property
    def truncated(self) -> bool:
        return self.ending in ("length", "max_tokens", "model_length", "model_context_window_exceeded")

    @property
    def declined(self) -> bool:
        return self.ending in ("content_filter", "refusal")


class Transcript:
    """The replies to one request, built up from its events or from its one document."""

    route: str

    def __init__(self) -> None:
        self.replies: defaultdict[int, PartialReply] = defaultdict(PartialReply)

    def read(self, event: dict[str, Any]) -> None:
        raise NotImplementedError


class OpenAITranscript(Transcript):
    route = "chat/completions"
    _latest = 0

    def read(self, event: dict[str, Any]) -> None:
        for choice in event.get("choices") or ():
            self._latest = int(choice.get("index") or 0)
            partial = self.replies[self._latest]
            message = choice.get("delta") or choice.get("message") or {}
            partial.parts.append(_text(message.get("content")))
            partial.model = event.get("model") or partial.model
            partial.ending = choice.get("finish_reason") or partial.ending or ("stop" if "message" in choice else None)
        if usage := event.get("usage"):  # in a batch, llama.cpp sends one after each reply
            partial = self.replies[self._latest]
            partial.input_tokens = int(usage.get("prompt_tokens") or 0)
            partial.output_tokens = int(usage.get("completion_tokens") or 0)
            partial.counted = True


class AnthropicTranscript(Transcript):
    route = "messages"

    def read(self, event: dict[str, Any]) -> None:
        partial = self.replies[0]
        message, delta = event.get("message") or event, event.get("delta") or {}
        partial.parts.append(_text([*(message.get("content") or ()), event.get("content_block") or {}, delta]))
        partial.model = message.get("model") or partial.model
        partial.ending = delta.get("stop_reason") or message.get("stop_reason") or partial.ending
        usage = message.get("usage") or {}
        read = sum(int(usage.get(f"{kind}input_tokens") or 0) for kind in ("", "cache_read_", "cache_creation_"))
        partial.input_tokens = max(partial.input_tokens, read)
        partial.output_tokens = int(usage.get("output_tokens") or partial.output_tokens)


def _text(content: Any) -> str:
    """The answer in a string or a list of blocks, without the blocks that hold reasoning."""
    if isinstance(content, str):
        return content
    return "".join(block["text"] for block in content or () if block.get("type") in ("text", "text_delta"))
