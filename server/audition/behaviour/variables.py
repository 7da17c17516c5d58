"""The variables of its module that a function may change, read from the source."""

import ast
import functools
from collections.abc import Iterator
from typing import NamedTuple

from audition.python.changes.mentions import attributes, mentioned
from audition.python.locate import Function, Module
from audition.python.nodes import FunctionNode, last_name

_CHANGING = {"append", "add", "update", "extend", "insert", "pop", "remove", "discard", "clear", "setdefault", "sort"}
_CHANGING |= {"appendleft", "extendleft", "popleft", "rotate", "popitem", "move_to_end", "subtract", "reverse"}
_GIVING_A_PART = {"get", "setdefault", "values", "items"}
_CONTAINERS = {"list", "dict", "set", "deque", "Counter", "OrderedDict", "bytearray"}


def assigned(module: Module) -> set[str]:
    return {name for name, _ in _assignments(module)}


def changed_by(module: Module, function: Function) -> set[str]:
    """Through its own statements, or those of the module's other functions that it uses. It may name locals too.

    A container that starts empty is there to be filled, so any use of it counts, such as handing it to `heappush`.
    """
    empty = {name for name, value in _assignments(module) if value and _is_empty_container(value)}
    found: set[str] = set()
    for each in with_helpers(module, function):
        uses = _uses_of(each.syntax)
        found |= uses.changed | (empty & uses.names)
    return found


class _Uses(NamedTuple):
    names: set[str]
    attributes: set[str]
    changed: set[str]


@functools.lru_cache(maxsize=1024)
def _uses_of(node: FunctionNode) -> _Uses:
    """Versions share the trees of the functions that they leave alone, and compared functions share helpers."""
    return _Uses(mentioned(node), attributes(node), _changed_names(node))


def _assignments(module: Module) -> Iterator[tuple[str, ast.expr | None]]:
    for node in module.syntax.body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from ((name, node.value) for target in targets for name in _bound_names(target))


def _bound_names(node: ast.AST) -> list[str]:
    return [part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)]


def _is_empty_container(value: ast.expr) -> bool:
    match value:
        case ast.List([]) | ast.Dict([]):
            return True
        case ast.Call(maker, arguments):
            return last_name(maker) == "defaultdict" or (last_name(maker) in _CONTAINERS and not arguments)
    return False


def with_helpers(module: Module, function: Function) -> list[Function]:
    """The function, and in turn each function of its module and each method of its class that those name."""
    found = [function]
    for each in found:
        owner = each.name.rpartition(".")[0]
        uses = _uses_of(each.syntax)
        names = uses.names | {f"{owner}.{name}" for name in uses.attributes}
        known = {helper.name for helper in found}
        found += [module.functions[name] for name in (names & module.functions.keys()) - known]
    return found


def _changed_names(node: FunctionNode) -> set[str]:
    names: set[str] = set()
    aliases: list[tuple[ast.expr, ast.expr]] = []
    for part in ast.walk(node):
        match part:
            case ast.Global(declared):
                names.update(declared)
            case ast.Subscript(changed) | ast.Attribute(changed) if not isinstance(part.ctx, ast.Load):
                names.update(_holding_variables(changed))
            case ast.Call(ast.Attribute(changed, method)) if method in _CHANGING:
                names.update(_holding_variables(changed))
            case (
                ast.Assign([alias], source)
                | ast.AnnAssign(alias, _, ast.expr() as source)
                | ast.NamedExpr(alias, source)
                | ast.For(alias, source)
            ):
                aliases.append((alias, source))
    sources = [(set(_bound_names(alias)), set(_holding_variables(source))) for alias, source in aliases]
    while more := {name for bound, holders in sources if bound & names for name in holders} - names:
        names |= more
    return names


def _holding_variables(node: ast.expr) -> Iterator[str]:
    """The variables that an expression such as `SEEN[key].items` or `SEEN.get(key)` may start from."""
    match node:
        case ast.Name(name):
            yield name
        case ast.Subscript(holder) | ast.Attribute(holder):
            yield from _holding_variables(holder)
        case ast.Call(ast.Attribute(holder, method)) if method in _GIVING_A_PART:
            yield from _holding_variables(holder)
        case ast.IfExp(_, one, other) | ast.BoolOp(_, [one, *_, other]):
            yield from (*_holding_variables(one), *_holding_variables(other))
