"""OpenAI's Responses API, on which alone some of its models answer."""

from typing import Any

from audition.sampling.client.dialects.base import Body, Dialect, ModelRequest, Stage, Transcript, answer_in


def _body(request: ModelRequest) -> Body:
    return {
        "model": request.model,
        "input": request.messages,
        "stream": True,
        "store": False,  # or the server keeps the user's code for 30 days
        "temperature": request.temperature,
        "max_output_tokens": request.max_tokens,
        "reasoning": request.effort and {"effort": request.effort},
    }


class _Transcript(Transcript):
    def read(self, event: dict[str, Any]) -> None:
        kind = event.get("type") or ""
        if kind == "response.output_text.delta":
            self._write(self.replies[0], answer_in(event["delta"]))
        elif kind == "response.output_item.added" and event["item"].get("type") == "reasoning":
            self.stage = Stage.THINKING
        elif (response := event.get("response") or event).get("status") in ("completed", "incomplete"):
            self._finish(response)

    def _finish(self, response: dict[str, Any]) -> None:
        partial, usage = self.replies[0], response.get("usage") or {}
        messages = [item for item in response.get("output") or () if item.get("type") == "message"]
        # Commentary is what the model says on its way to the answer, and may hold drafts.
        blocks = [block for item in messages if item.get("phase") != "commentary" for block in item["content"]]
        if blocks:
            partial.parts.clear()
            self._write(partial, answer_in(blocks))
        is_filtered = (response.get("incomplete_details") or {}).get("reason") == "content_filter"
        if is_filtered or any(block.get("type") == "refusal" for block in blocks):
            partial.ending = "refusal"
        else:
            partial.ending = "stop" if response["status"] == "completed" else "length"
        partial.model = response.get("model")
        partial.input_tokens = int(usage.get("input_tokens") or 0)
        partial.output_tokens = int(usage.get("output_tokens") or 0)


RESPONSES = Dialect("responses", _body, _Transcript)
