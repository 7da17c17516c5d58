"""Tell a failure of the machine or the sandbox from a failure of the code."""

import re

from audition.model.checks import Ending
from audition.testing.running.report import Finished

_ADVICE = {
    r"Connection refused|Network is unreachable|name resolution|Name or service not known|Is the server running"
    r"|Can't connect to (local )?(MySQL )?server": (
        "If the tests need a local service, start it and set `network = true` in your own config.toml. "
    ),
    r"Read-only file system|\[Errno 13\] Permission denied": (
        "In the sandbox, tests can write only in the project and in their temp folder. "
    ),
    r"Address already in use": "If the tests need a fixed port, set `jobs = 1`. ",
    r"No space left on device|Disk quota exceeded": "The disk is full: free some space. ",
}


def surroundings_advice(text: str) -> str:
    """A sentence with a space after it, or nothing."""
    return next((advice for pattern, advice in _ADVICE.items() if re.search(pattern, text)), "")


def blames_surroundings(end: Finished) -> bool:
    # If the error came up through the target, the candidate asked for the forbidden thing itself.
    is_assertion = end.message.startswith(("assert", "AssertionError", "Failed"))
    return (
        end.ending is Ending.FAILED
        and not (end.through_target or is_assertion)
        and bool(surroundings_advice(end.message))
    )
