"""Steps that replace code. A test may do that, but otherwise than as it does, it shows nothing that a caller meets."""

import ast
import functools
import re

from audition.behaviour import steps as program
from audition.behaviour.search.places import NOT_LITERAL, value_of
from audition.behaviour.steps import Steps
from audition.python.nodes import last_name

_PATCHES = {"patch": 2, "object": 3, "setattr": 2}  # by name, with how many arguments such a call gives a value
_MOCK_PATCH = re.compile(r"((.*\.)?mock\w*\.)?patch\(")
_ANSWER = re.compile(r"([\w.]+\.(?:return_value|side_effect)) = ")


class Mocks:
    """Those of the seeds."""

    def __init__(self) -> None:
        self._patches: set[str] = set()
        self._answers: dict[str, list[set[str]]] = {}  # by a mock's variable, what each seed with that mock sets

    def learn_from(self, steps: Steps) -> None:
        self._patches.update(*map(patches_in, steps))
        answers = _answers_in(steps)
        for variable in _mocks_in(steps):
            self._answers.setdefault(variable, []).append({each for each in answers if each.startswith(f"{variable}.")})

    def are_as_tested(self, steps: Steps) -> bool:
        """Whether each patch is word for word a seed's, and no mock has lost the step that says what it answers."""
        if not all(patches_in(step) <= self._patches for step in steps):
            return False
        by_mock = (self._answers[variable] for variable in _mocks_in(steps) if variable in self._answers)
        return all(any(answers <= _answers_in(steps) for answers in as_tested) for as_tested in by_mock)


@functools.lru_cache(maxsize=4096)
def patches_in(step: str) -> frozenset[str]:
    """Its calls that put anything but a plain value in the place of a name."""
    if not any(f"{name}(" in step for name in _PATCHES):
        return frozenset()
    calls = (node for node in ast.walk(program.parsed(step)) if isinstance(node, ast.Call))
    return frozenset(ast.unparse(call) for call in calls if last_name(call) in _PATCHES and _replaces_code(call))


def _replaces_code(call: ast.Call) -> bool:
    if last_name(call) == "patch" and not _MOCK_PATCH.match(ast.unparse(call)):
        return False  # a web client's
    return len(call.args) < _PATCHES[last_name(call)] or value_of(call.args[-1]) is NOT_LITERAL


def _mocks_in(steps: Steps) -> set[str]:
    makers = (step for step in steps if "Mock(" in step or patches_in(step))
    return {name for step in makers for name in program.names_in(step).bound}


def _answers_in(steps: Steps) -> set[str]:
    return {found[1] for step in steps if (found := _ANSWER.match(step))}
