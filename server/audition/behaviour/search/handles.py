"""The objects that a trial has at hand when it ends, on which a further step can be taken."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from audition.guest.audition_guest.behaviour.messages import Outcome, View

RESULT = "result"  # the variable that a step's result goes into, once a further step needs it
_MAX_HANDLES = 30
_ITEMS_FOLLOWED = 3


class Handle(NamedTuple):
    code: str  # a variable, or an item inside one
    kind: str  # its class
    keys: tuple[str, ...] | None  # as code, if it is a mapping
    length: int | None  # if it is a sequence


def handles_in(outcome: Outcome) -> list[Handle]:
    last_step = str(sum(map(str.isdecimal, outcome)) - 1)
    named = ((RESULT if subject == last_step else subject, view) for subject, view in outcome.items())
    variables = [(name, view) for name, view in named if name.replace(".", "_").isidentifier()]
    return [
        handle for name, view in variables for handle in islice(_inside(name, view), _MAX_HANDLES // len(variables) + 1)
    ]


def _inside(code: str, view: View) -> Iterator[Handle]:
    match view:
        case ["object", kind, {"dict({})": ["dict", _, parts]}, *_]:
            yield Handle(code, kind, tuple(islice(parts, 12)), None)
            yield from (
                handle for key in islice(parts, _ITEMS_FOLLOWED) for handle in _inside(f"{code}[{key}]", parts[key])
            )
        case ["object", kind, {"list({})": ["items", _, items]}, *_]:
            yield Handle(code, kind, None, len(items))
            yield from _inside(f"{code}[0]", items[0]) if items else ()
        case ["object", kind, *_] if kind not in ("function", "iterator"):
            yield Handle(code, kind, None, None)
