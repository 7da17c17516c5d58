"""OpenAI's chat completions, which most other servers speak too."""

from typing import Any

from audition.sampling.client.dialects.base import Body, Dialect, ModelRequest, Stage, Transcript, answer_in


def _body(request: ModelRequest) -> Body:
    return {
        "model": request.model,
        "messages": request.messages,
        "stream": True,
        "stream_options": {"include_usage": True},
        "temperature": request.temperature,
        "max_tokens": request.max_tokens,
        "reasoning_effort": request.effort,
        "n": request.n if request.n > 1 else None,  # newer models reject even n=1
    }


class _Transcript(Transcript):
    _latest = 0

    def read(self, event: dict[str, Any]) -> None:
        for choice in event.get("choices") or ():
            self._latest = int(choice.get("index") or 0)
            partial = self.replies[self._latest]
            message = choice.get("delta") or choice.get("message") or {}
            if any(map(message.get, ("reasoning", "reasoning_content", "reasoning_details"))):
                self.stage = Stage.THINKING
            self._write(partial, answer_in(message.get("content")))
            partial.model = event.get("model") or partial.model
            partial.ending = choice.get("finish_reason") or partial.ending or ("stop" if "message" in choice else None)
        if usage := event.get("usage"):  # in a batch, llama.cpp sends one after each reply
            partial = self.replies[self._latest]
            partial.input_tokens = int(usage.get("prompt_tokens") or 0)
            partial.output_tokens = int(usage.get("completion_tokens") or 0)
            partial.counted = True


CHAT = Dialect("chat/completions", _body, _Transcript)
