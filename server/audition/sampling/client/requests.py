"""What one model is sent, which changes as the server rejects parts of it."""

import re

from audition.model.samples import Effort, Prompt
from audition.sampling.client.dialects.base import Body, ModelRequest
from audition.sampling.client.dialects.chat import CHAT
from audition.sampling.client.dialects.messages import MESSAGES
from audition.sampling.client.dialects.responses import RESPONSES
from audition.sampling.endpoint import Endpoint
from audition.sampling.faults import BadRequest, NotOnChat, TooLarge

TOKENS_WITH_THINKING = 32_000  # thinking counts against the limit, and OpenAI advises at least 25,000
TOKENS_WITHOUT_THINKING = 8192
_FEWEST_TOKENS = 4000  # a limit is not halved below this
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
# The fields that a request can do without, each with the words by which a complaint may name it.
_OPTIONAL = {
    **{field: field for field in ("temperature", "stream_options", "stream", *_LIMITS, "n", "store", "cache_control")},
    "reasoning_effort": "reasoning_?effort|reasoning|think(ing)?",
    "reasoning": "reasoning",
    "output_config": "output_config|effort",
    "thinking": "thinking",
}
# From Gemini 3 on, a temperature is accepted and then ignored, or else it makes the model loop.
_IGNORES_TEMPERATURE = re.compile(r"\bgemini-([3-9]|[1-9]\d|[a-z-]+-latest)\b")
# A small model goes on to explain or try out what it wrote, which costs more time than the function did.
_STOPS = ("\n```\n", "\ndef test_", "\nassert ", "\nprint(", "\nif __name__")


class RequestBuilder:
    def __init__(self, endpoint: Endpoint, model: str, temperature: float, effort: Effort | None) -> None:
        self._endpoint, self._model = endpoint, model
        self._temperature, self._effort = temperature, None if endpoint.provider == "embedded" else effort
        self.dialect = MESSAGES if endpoint.provider == "anthropic" else RESPONSES if endpoint.is_responses else CHAT
        self.left_out: set[str] = {"temperature"} if _IGNORES_TEMPERATURE.search(model) else set()
        self._most_tokens: int | None = None

    def body(self, prompt: Prompt, n: int, max_tokens: int | None) -> Body:
        messages = [{"role": message.role, "content": message.content} for message in prompt.messages]
        messages += [{"role": "assistant", "content": prompt.prefill}] if prompt.prefill else []
        limit = max_tokens or max(self._usual_limit(), prompt.reply_tokens)
        limit = min(limit, self._most_tokens or limit)
        model = (self._endpoint.deployment if self.dialect is RESPONSES else None) or self._model
        body = self.dialect.body(ModelRequest(model, messages, n, limit, self._temperature, self._effort))
        # Ollama knows only `max_tokens`, and OpenAI's reasoning models only `max_completion_tokens`.
        if self.dialect is CHAT and "max_tokens" in self.left_out:
            body["max_completion_tokens"] = limit
        if "stream" in self.left_out:
            body["stream_options"] = None
        if self._endpoint.provider == "embedded":
            body["stop"] = _STOPS
        return {field: value for field, value in body.items() if value is not None and field not in self.left_out}

    def learn(self, rejection: BadRequest, body: Body) -> bool:
        """Change what is sent from now on. False if no change can meet this rejection."""
        if isinstance(rejection, NotOnChat) and "messages" in body and self.dialect is not MESSAGES:
            self.dialect = RESPONSES
            return True
        if isinstance(rejection, TooLarge):
            return self._lower_limit(body)
        field = next((field for field, words in _OPTIONAL.items() if field in body and rejection.names(words)), None)
        if field is None or (field == "max_tokens" and self.dialect is MESSAGES):
            return False
        self.left_out.add(field)
        return True

    def _usual_limit(self) -> int:
        # OpenAI and Azure count the whole limit against the quota, used or not. There, a model that takes
        # `max_tokens` is one that does not think.
        takes_max_tokens = self.dialect is CHAT and "max_tokens" not in self.left_out
        is_plain = self._endpoint.charges_for_the_limit and takes_max_tokens and not self._effort
        return TOKENS_WITHOUT_THINKING if is_plain else TOKENS_WITH_THINKING

    def _lower_limit(self, body: Body) -> bool:
        """Halve the limit on the reply, and in the end leave it to the server."""
        limit = next((body[field] for field in _LIMITS if field in body), 0)
        if limit // 2 >= _FEWEST_TOKENS:
            self._most_tokens = min(limit // 2, self._most_tokens or limit)
            return True
        if limit and self.dialect is not MESSAGES:
            self.left_out.update(_LIMITS)
            return True
        # The limit was not the fault, so it must not hold back the next prompt.
        self._most_tokens = None
        self.left_out.difference_update(_LIMITS)
        return False


def sampling_settings(body: Body) -> dict[str, float | int | str]:
    """The sampling settings that a request held, for the record."""
    sent = {field: body[field] for field in ("temperature", *_LIMITS, "n") if field in body}
    effort = body.get("reasoning_effort") or (body.get("reasoning") or body.get("output_config") or {}).get("effort")
    if body.get("thinking") == {"type": "disabled"}:
        effort = "none"
    return sent | ({"effort": effort} if effort else {})
