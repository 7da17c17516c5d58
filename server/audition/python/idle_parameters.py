"""The parameters of a function that can have no effect, where nothing but the function itself decides its signature."""

import ast
from collections.abc import Iterable, Iterator

from audition.python.locate import Function, Module
from audition.python.nodes import last_name, statements

_SEES_EVERY_NAME = {"locals", "vars", "eval", "exec", "currentframe", "_getframe"}
_GIVEN_BY_FRAMEWORKS = {"self", "cls", "request", "context", "ctx", "event", "sender", "apps", "schema_editor"}


def idle_parameters(function: Function, around: Iterable[Module]) -> Iterator[ast.arg]:
    """`around` are the modules in which a use of it would be found, its own among them."""
    node, modules = function.node, list(around)
    names = {last_name(part) for part in ast.walk(node) if isinstance(part, ast.Call)}
    if function.is_stub or names & _SEES_EVERY_NAME or _follows_an_interface(function, modules):
        return
    for parameter in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
        name = parameter.arg
        if not (name.startswith(("_", "unused")) or name in _GIVEN_BY_FRAMEWORKS or _is_read(name, statements(node))):
            yield parameter


def _is_read(name: str, body: Iterable[ast.stmt]) -> bool:
    """Before it is assigned anew. `del` is how people say that they know."""
    for statement in body:
        uses = [part for part in ast.walk(statement) if isinstance(part, ast.Name) and part.id == name]
        if uses:
            return not (isinstance(statement, ast.Assign) and statement.targets == uses)
    return False


def _follows_an_interface(function: Function, modules: list[Module]) -> bool:
    """Whether it may be an override, a callback, or one of several that are called alike."""
    name, owner = function.node.name, next(iter(function.classes[-1:]), None)
    decorators = set(map(last_name, function.node.decorator_list)) - {"staticmethod", "classmethod"}
    if decorators or (owner and owner.bases) or (name.startswith("__") and name != "__init__"):
        return True
    called = owner.name if owner and name == "__init__" else name
    nodes = [node for module in modules for node in ast.walk(module.syntax)]
    callees = {node.func for node in nodes if isinstance(node, ast.Call)}
    uses = [node for node in nodes if isinstance(node, ast.Name | ast.Attribute) and last_name(node) == called]
    namesakes = sum(isinstance(node, type(function.node)) and node.name == called for node in nodes)
    is_passed_on = name != "__init__" and not callees.issuperset(uses)
    return is_passed_on or callees.isdisjoint(uses) or namesakes > 1
