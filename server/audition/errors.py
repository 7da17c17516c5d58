"""Failures that a user can act on."""

import errno
from typing import Literal

ModelSetting = Literal["api_key", "base_url", "model", "command"]


class Refusal(Exception):
    """Audition cannot go on. The message names the cause and the next step, and nothing of the user's has changed."""


class ModelFailure(Refusal):
    """The model gave no reply at all. Where one setting is the likely fault, an editor can lead the user to it."""

    def __init__(self, message: str, without_advice: str, setting: ModelSetting | None) -> None:
        super().__init__(message)
        self.without_advice, self.setting = without_advice, setting


class InvalidReply(Exception):
    """A model's reply holds no usable function. The message says why."""


def first_sentence(message: str) -> str:
    """What is shown of a failure where there is room for one line."""
    return message.partition(". ")[0].rstrip(".") + "."


def describe_os_error(error: OSError) -> str:
    where = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full{where}. Free some space and try again."
    return f"{error.strerror or error}{where}. Put that right and try again."


def how_to_install(extra: str) -> str:
    return f'Install Audition with its extra `{extra}` (in its clone: pip install ".[{extra}]")'
