"""What a test file's syntax says about pytest's fixtures."""

import ast
import re
from collections.abc import Iterable, Iterator

from audition.python.changes.mentions import strings_in
from audition.python.definitions import Definition
from audition.python.nodes import FunctionNode, last_name


def fixture_name(definition: Definition) -> str | None:
    """The name by which tests ask for it, if it is a fixture."""
    if definition.function is None or (decorator := _fixture_decorator(definition.function)) is None:
        return None
    given = _keyword(decorator, "name")
    return next(iter(strings_in(given)), None) if given else definition.function.name


def is_autouse(definition: Definition) -> bool:
    decorator = _fixture_decorator(definition.function) if definition.function else None
    value = _keyword(decorator, "autouse") if decorator else None
    return value is not None and not (isinstance(value, ast.Constant) and not value.value)


def is_test(definition: Definition) -> bool:
    """A function or a class that pytest would collect under its default names."""
    if definition.function:
        return definition.function.name.startswith("test") and fixture_name(definition) is None
    return any(is_test(member) for member in definition.members)


def requested_by_parameter(function: FunctionNode) -> set[str]:
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    required = positional[: len(positional) - len(arguments.defaults)]
    required += (name for name, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default)
    return {argument.arg for argument in required} - {"self", "cls"} - set(_parametrized(function))


def requested_by_name(nodes: Iterable[ast.AST]) -> set[str]:
    calls = (part for node in nodes for part in ast.walk(node) if isinstance(part, ast.Call))
    asking = (call for call in calls if last_name(call) in ("usefixtures", "getfixturevalue", "lazy_fixture", "lf"))
    return {name for call in asking for name in strings_in(call)}


def _parametrized(function: FunctionNode) -> Iterator[str]:
    """The parameters that get their values from a mark, and not through a fixture."""
    for mark in function.decorator_list:
        is_direct = last_name(mark) == "parametrize" and not _keyword(mark, "indirect")
        if is_direct and isinstance(mark, ast.Call) and mark.args:
            yield from re.findall(r"\w+", " ".join(strings_in(mark.args[0])))


def _fixture_decorator(function: FunctionNode) -> ast.expr | None:
    return next((found for found in function.decorator_list if last_name(found).endswith("fixture")), None)


def _keyword(call: ast.expr, name: str) -> ast.expr | None:
    keywords = call.keywords if isinstance(call, ast.Call) else []
    return next((keyword.value for keyword in keywords if keyword.arg == name), None)
