"""Failures that a user can act on."""

import errno


class Refusal(Exception):
    """Audition cannot go on. The message names the cause and the next step, and nothing of the user's has changed."""


class InvalidReply(Exception):
    """A model's reply holds no usable function. The message says why."""


def explain(error: BaseException) -> str | None:
    """One plain message for a failure of the user's set-up or machine; None for a bug in Audition."""
    if isinstance(error, BaseExceptionGroup):
        return explain(error.exceptions[0])
    if isinstance(error, Refusal):
        return str(error)
    if isinstance(error, RecursionError):
        return "Some of the project's code is nested too deeply to be read. Move the function to another file."
    if isinstance(error, OSError):
        where = f" ({error.filename})" if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return f"The disk is full{where}. Free some space and try again."
        return f"{error.strerror or error}{where}. Put that right and try again."
    return None
