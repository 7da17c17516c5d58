"""Make text fit to be sent to a model."""

from typing import Literal

from audition.model.samples import Message
from audition.sampling.context.secrets import redact
from audition.sampling.keys import hide_model_key
from audition.settings import Settings


def message(role: Literal["user", "assistant"], text: str, settings: Settings) -> Message:
    """Without credentials, the model's own key, or half a surrogate pair, which could not be encoded."""
    return Message(role, hide_model_key(redact(text).encode(errors="replace").decode(), settings))
