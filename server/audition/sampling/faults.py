"""Why a model gave no reply, and whether asking again can help."""

import re

from audition.errors import ModelFailure, ModelSetting


class Fault(Exception):
    """A request failed, but trying again may work. The message's first sentence is short, and stands by itself."""

    attempts = 5


class RateLimit(Fault):
    """The server wants no request for a while."""

    def __init__(self, message: str, wait: float) -> None:
        super().__init__(message)
        self.wait = wait  # seconds; 0 if it named none


class NoRetry(Fault):
    """The server said not to try again, or it stalled for longer than retries may take."""

    attempts = 1


class Final(Fault):
    """Every request will fail until the user acts."""

    attempts = 1

    def __init__(self, message: str, setting: ModelSetting | None = None, advice: str = "") -> None:
        """`advice` says how to change `setting` in a terminal."""
        super().__init__(message)
        self.setting, self.advice = setting, advice

    def as_refusal(self) -> ModelFailure:
        return ModelFailure(f"{self} {self.advice}".strip(), str(self), self.setting)


class Unreachable(Final):
    attempts = 2


class BadRequest(Final):
    """The server did not take the request as it was written."""

    def __init__(self, message: str, complaint: str) -> None:
        super().__init__(message)
        self.complaint = complaint

    def names(self, pattern: str) -> bool:
        return re.search(rf"(?<![\w\\])({pattern})(?!\w)", self.complaint, re.I) is not None


class TooLarge(BadRequest):
    """A lower limit on the reply may help, since servers count it against the context and the quota."""


class NotOnChat(BadRequest):
    """The model exists, but does not answer chat completions."""


def printable_line(text: str) -> str:
    """A server's or a program's own words, fit to be quoted in a message."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
