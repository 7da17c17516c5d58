"""Steps that replace code. A test may do that, but beside other code it would tell a faithful refactoring apart."""

import ast
import functools

from audition.behaviour import steps as program
from audition.behaviour.search.places import NOT_LITERAL, value_of
from audition.python.nodes import last_name

_PATCHES = {"patch": 2, "object": 3, "setattr": 2}  # by name, with how many arguments such a call gives a value


@functools.lru_cache(maxsize=4096)
def replaced_code(step: str) -> frozenset[str]:
    """What the step patches with anything but a plain value."""
    if not any(f"{name}(" in step for name in _PATCHES):
        return frozenset()
    calls = (node for node in ast.walk(program.parsed(step)) if isinstance(node, ast.Call) and node.args)
    return frozenset(
        ast.unparse(call.args[0])
        for call in calls
        if last_name(call) in _PATCHES
        and (len(call.args) < _PATCHES[last_name(call)] or value_of(call.args[-1]) is NOT_LITERAL)
    )
