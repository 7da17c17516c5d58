"""What was asked of a model, and what came back."""

from typing import Literal

from audition.model import Value

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Message(Value, frozen=True):
    role: Literal["system", "user", "assistant"]
    content: str


class Prompt(Value, frozen=True):
    messages: tuple[Message, ...]
    context: dict[str, str] = {}  # each project file that was quoted, with its digest
    prefill: str = ""  # how the reply begins, for a model that is to continue it
    reply_tokens: int = 0  # an estimate of what a complete reply needs


class Reply(Value, frozen=True):
    """One sample. A lost one has an `error` and still counts as a trial."""

    text: str = ""
    model: str | None = None  # as the server reported it, or the weights' name and digest
    sent: dict[str, float | int | str] = {}  # the sampling settings that the server took, and is not known to ignore
    truncated: bool = False
    error: str | None = None
    input_tokens: int = 0  # a prompt shared by a batch is counted on one of its replies
    output_tokens: int = 0


class Activity(Value, frozen=True):
    """What is happening now, for a progress display."""

    text: str
    fraction: float | None = None


WAITING = Activity("Waiting for the model")
THINKING = Activity("The model is thinking")
