"""Anthropic's messages."""

from typing import Any

from audition.sampling.client.dialects.base import Body, Dialect, ModelRequest, Stage, Transcript, answer_in


def _body(request: ModelRequest) -> Body:
    body = {
        "model": request.model,
        "messages": request.messages,
        "stream": True,
        "temperature": min(request.temperature, 1),
        "max_tokens": request.max_tokens,
        "cache_control": {"type": "ephemeral"},  # Anthropic caches a prompt only when asked to
    }
    if request.effort == "none":
        body["thinking"] = {"type": "disabled"}
    elif request.effort:
        body["thinking"] = {"type": "adaptive"}  # some models do not think unless they are told that they may
        body["output_config"] = {"effort": "low" if request.effort == "minimal" else request.effort}
    return body


class _Transcript(Transcript):
    def read(self, event: dict[str, Any]) -> None:
        partial = self.replies[0]
        message, delta = event.get("message") or event, event.get("delta") or {}
        blocks = [*(message.get("content") or ()), event.get("content_block") or {}, delta]
        if any(block.get("type") in ("thinking", "redacted_thinking", "thinking_delta") for block in blocks):
            self.stage = Stage.THINKING
        self._write(partial, answer_in(blocks))
        partial.model = message.get("model") or partial.model
        partial.ending = delta.get("stop_reason") or message.get("stop_reason") or partial.ending
        usage = message.get("usage") or {}
        read = sum(int(usage.get(f"{kind}input_tokens") or 0) for kind in ("", "cache_read_", "cache_creation_"))
        partial.input_tokens = max(partial.input_tokens, read)
        partial.output_tokens = int(usage.get("output_tokens") or partial.output_tokens)


MESSAGES = Dialect("messages", _body, _Transcript)
