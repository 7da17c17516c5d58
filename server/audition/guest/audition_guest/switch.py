"""Which mutant runs, in code that holds many. With 0, it is the code as it was written."""

from __future__ import annotations

import builtins

from .unpatched import os

SWITCH = "__audition_mutant__"  # the built-in name that such code reads
_FOR_CHILDREN = "AUDITION_MUTANT"


def install() -> None:
    setattr(builtins, SWITCH, int(os.environ.get(_FOR_CHILDREN, 0)))


def turn_to(number: int) -> None:
    setattr(builtins, SWITCH, number)


def turn_for_children_too(number: int) -> None:
    turn_to(number)
    os.environ[_FOR_CHILDREN] = str(number)
