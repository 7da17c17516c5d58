"""Tries a sample on a benchmark task's further inputs. The tests that `audition eval` writes call this."""

from __future__ import annotations

import ast
import cmath
import copy
import json
import os
import reprlib
import signal
import time
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

FILE = "further_inputs.json"  # beside the solution
_TIMES_THE_REFERENCE = 4  # how much longer than the task's own solution a sample may take
_TIMES_FOR_A_SCRIPT = 60  # it holds all the inputs, under one limit
_FLOAT_TOLERANCE, _RELATIVE_TOLERANCE = 1e-6, 1e-7


def compare(solution: ModuleType, inputs: str) -> None:
    """Raises AssertionError at the first of these inputs on which it differs from the task's own solution."""
    task = _task(solution)
    name, namespace = task["function"], dict[str, Any]()
    exec(task["reference"], namespace)
    examples = _examples(task["assertions"], name)
    for stored in task[inputs]:
        arguments = _arguments(stored, examples, task["holds"])
        _limit(0)
        started = time.process_time()
        try:
            expected = namespace[name](*copy.deepcopy(arguments))
        except Exception as error:
            raise AssertionError(f"the task's own solution fails on {_call(name, arguments)}: {error!r}") from None
        _limit(_seconds() + _TIMES_THE_REFERENCE * (time.process_time() - started))
        result = getattr(solution, name)(*copy.deepcopy(arguments))
        if task["judged_by"] == "root":
            is_right = abs(namespace["poly"](*arguments, result)) <= task["atol"]
        elif task["judged_by"] == "members":
            is_right = set(result) == set(expected)
        elif task["judged_by"] == "truth":
            is_right = bool(result) == bool(expected)
        else:
            is_right = result == expected or _is_near(result, expected, task["atol"])
        if not is_right:
            raise AssertionError(f"{_call(name, arguments)} gave {reprlib.repr(result)}, not {reprlib.repr(expected)}")


def run_script(solution: ModuleType) -> None:
    _limit(_seconds() * _TIMES_FOR_A_SCRIPT)
    exec(_task(solution)["script"], dict(vars(solution)))


def _task(solution: ModuleType) -> Any:
    return json.loads(Path(str(solution.__file__)).with_name(FILE).read_bytes())


def _seconds() -> float:
    return float(os.environ["CPU_SECONDS"])


def _limit(seconds: float) -> None:
    """Replaces the limit on processor time that the test began with. 0 lifts it."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


def _call(name: str, arguments: Sequence[Any]) -> str:
    return f"{name}({', '.join(map(reprlib.repr, arguments))})"


def _examples(assertions: str, name: str) -> list[list[Any]]:
    """The arguments with which the assertions call the function."""
    calls = (node for node in ast.walk(ast.parse(assertions)) if isinstance(node, ast.Call))
    own = (call for call in calls if isinstance(call.func, ast.Name) and call.func.id == name)
    return [[eval(ast.unparse(argument), {}) for argument in call.args] for call in own]


def _arguments(stored: Sequence[Any], examples: Sequence[Sequence[Any]], holds: str) -> list[Any]:
    """JSON has no tuples, sets or complex numbers. The examples show where the task has them, or `holds` does."""
    if holds == "complex numbers":
        return [complex(value) if "j" in str(value) else float(value) for value in stored]
    usual = tuple if holds == "tuples" else list
    return [
        _restored(value, [example[place] for example in examples if place < len(example)], usual)
        for place, value in enumerate(stored)
    ]


def _restored(value: Any, examples: Sequence[Any], usual: type) -> Any:
    if isinstance(value, dict):
        members = [member for example in examples if isinstance(example, dict) for member in example.values()]
        return {key: _restored(member, members, usual) for key, member in value.items()}
    if not isinstance(value, list):
        return value
    alike = [example for example in examples if isinstance(example, (list, tuple, set))]
    members = [member for example in alike for member in example]
    kinds = {type(example) for example in alike}
    kind = kinds.pop() if len(kinds) == 1 else usual
    return kind(_restored(member, members, usual) for member in value)


def _is_near(result: Any, expected: Any, tolerance: float) -> bool:
    if type(result) is not type(expected):
        return False
    results, wanted = (result, expected) if isinstance(expected, (list, tuple)) else ([result], [expected])
    if not tolerance and not all(isinstance(number, float) for number in wanted):
        return False
    return len(results) == len(wanted) and all(
        cmath.isclose(ours, theirs, rel_tol=_RELATIVE_TOLERANCE, abs_tol=tolerance or _FLOAT_TOLERANCE)
        for ours, theirs in zip(results, wanted)
    )
