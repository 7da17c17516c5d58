"""A test may capture queries, logs or warnings for itself. Those are compared as such, and not again as results.

Otherwise the text of a query would count, and a reworded log line would need a decision. What the interpreter
says about its memory or its stack is no result either.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from .messages import END_OF_BLOCK

_CAPTURING = re.compile(
    r"with [\w.]*\b(CaptureQueriesContext|assertNumQueries|django_assert_\w*num_queries|assert(No)?Logs"
    r"|assertWarns\w*|warns|deprecated_call|catch_warnings)\("
)
_CAPTURED = (r"caplog", r"recwarn", r"connections?(\[.*?\])?\.queries(_log)?")
_OF_THE_INTERPRETER = re.compile(r"(\w+ = )?(len\()?(gc\.|tracemalloc\.|(sys\.)?(getrefcount|getsizeof|_getframe)\()")
_AS_A_NAME = r"""(?<![\w.'"])({})\b(?!=)"""  # and not an attribute, a text or a keyword
_BOUND = re.compile(r"^(\w+) = | as (\w+):$")


def readings_in(steps: Sequence[str], marks_by_step: Sequence[int]) -> set[str]:
    """The numbers of the steps that read or check what was captured, and the variables that hold any of it."""
    found: set[str] = set()
    captured = list(_CAPTURED)
    blocks: list[bool] = []  # for each open one, whether it captures
    for number, (step, marks) in enumerate(zip(steps, marks_by_step)):
        if step == END_OF_BLOCK:
            is_reading = bool(blocks) and blocks.pop()
        elif step.endswith(":"):
            blocks.append(is_reading := bool(_CAPTURING.match(step)))
        elif _OF_THE_INTERPRETER.match(step):
            is_reading = True
        else:  # a step that also runs the compared code has a result of its own
            is_reading = not marks and bool(re.search(_AS_A_NAME.format("|".join(captured)), step))
        if is_reading:
            names = [name for name in bound.groups() if name] if (bound := _BOUND.search(step)) else []
            found.update((str(number), *names))
            captured += names
    return found | {"caplog", "recwarn"} if found else found
