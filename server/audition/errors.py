"""Failures that a user can act on."""

import errno


class Refusal(Exception):
    """Audition cannot go on. The message names the cause and the next step, and nothing of the user's has changed."""


class InvalidReply(Exception):
    """A model's reply holds no usable function. The message says why."""


def describe_os_error(error: OSError) -> str:
    where = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full{where}. Free some space and try again."
    return f"{error.strerror or error}{where}. Put that right and try again."
