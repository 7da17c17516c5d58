"""State can tie an edited function to a test that never runs it: what one leaves behind, the other finds.

The map cannot foresee that. So the rest of a suite is left out, or shared among processes, only for an edit that
plainly leaves no state, in a function that reads none which others set.
"""

import ast
import builtins
import functools
import itertools
from collections import Counter
from collections.abc import Sequence

from audition.model import Value
from audition.model.code import Target
from audition.python.kept_state import all_names, with_results_of
from audition.python.nodes import FunctionNode, last_name
from audition.python.paths import is_test_file
from audition.testing.mapping.indirect import IndirectUse, name_in_calls
from audition.testing.mapping.test_map import Function

_STATELESS_MODULES = "bisect collections functools itertools json math operator re string textwrap unicodedata".split()  # noqa: SIM905
_STATELESS_NAMES = {*dir(builtins), *_STATELESS_MODULES} - {
    "delattr",
    "eval",
    "exec",
    "globals",
    "next",
    "open",
    "setattr",
}
# These change their object and also give a value, so they need not be statements of their own.
_CHANGING_METHODS = {"pop", "popitem", "popleft", "send", "setdefault", "write"}
_MAKE_A_NEW_OBJECT = {"bytearray", "copy", "deepcopy", "defaultdict", "deque", "dict", "list", "set", "sorted", "split"}
_PLAIN_DECORATORS = {"abstractmethod", "classmethod", "final", "overload", "override", "property", "staticmethod"}
_STATELESS_METHODS = {*dir(str), *dir(bytes), *dir(float), *dir(tuple), "append", "get", "items", "keys", "values"}
_CONTAINERS = ast.List | ast.Set | ast.Dict | ast.ListComp | ast.SetComp | ast.DictComp
_MAY_BE_SHARED = ast.Name | ast.Attribute | ast.IfExp | ast.BoolOp | ast.Await | ast.Yield | ast.NamedExpr


class EditedBody(Value, frozen=True):
    target: Target
    before: FunctionNode
    after: FunctionNode


def may_leave_state(bodies: Sequence[EditedBody], use: IndirectUse) -> bool:
    """By their text, and that of the functions which they call, or that call them, as the map has seen."""
    if any(_effects(body.before) or _effects(body.after) for body in bodies):
        return True
    if any(_calls_something_else(body) or _shares_more(body) for body in bodies):
        return True
    edited, targets = [body.after for body in bodies], [body.target for body in bodies]
    callees = use.callees_of(targets, all_names(*edited))
    known = _STATELESS_NAMES | {part for callee in callees for part in callee.name.split(".")}
    if not all(_outside_names_in_the_edit(body) <= known for body in bodies):
        return True
    for function in (function for definitions in callees.values() for function in definitions):
        may_be_cached = not _PLAIN_DECORATORS.issuperset(map(last_name, function.decorator_list))
        if may_be_cached or _effects(function):
            return True
    used = {name for function in (*edited, *itertools.chain(*callees.values())) for name in _outside_names(function)}
    if any(_may_set(used - known, *other) for other in use.others_naming(used - known, targets).items()):
        return True  # an earlier test may have left that, and with it the edit may take another way
    callers = use.callers_of(targets)
    names = set(map(name_in_calls, callers))
    return any(
        _passes_a_result_on(function, names, is_test_file(caller.path))
        for caller, definitions in callers.items()
        for function in definitions
    )


def _may_set(names: set[str], function: Function, definitions: Sequence[FunctionNode]) -> bool:
    """A test may set a variable by its name as text, as with `setattr`."""
    effects = (effect for definition in definitions for effect in _effects(definition))
    changed = (effect.names if isinstance(effect, ast.Global) else all_names(effect) for effect in effects)
    return is_test_file(function.path) or not all(map(names.isdisjoint, changed))


def _outside_names(function: FunctionNode) -> set[str]:
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    return {node.id for node in nodes if isinstance(node, ast.Name)} - set(_bindings(list(ast.walk(function))))


def _calls_something_else(body: EditedBody) -> bool:
    """Whether the edit adds or drops a call that could keep anything."""
    before, after = (
        Counter(last_name(node) for node in ast.walk(function) if isinstance(node, ast.Call))
        for function in (body.before, body.after)
    )
    return not {*(after - before), *(before - after)} <= _STATELESS_NAMES | _STATELESS_METHODS


def _shares_more(body: EditedBody) -> bool:
    """Whether a caller may now get an object that others have too, as when a copy is dropped."""
    return _handed_on(body.before) != _handed_on(body.after) or _objects_made(body.after) < _objects_made(body.before)


def _objects_made(function: FunctionNode) -> int:
    return sum(
        isinstance(node, _CONTAINERS) or (isinstance(node, ast.Call) and last_name(node) in _MAKE_A_NEW_OBJECT)
        for node in ast.walk(function)
    )


def _handed_on(function: FunctionNode) -> Counter[str]:
    """The objects from elsewhere that it returns, stores or puts into others. A caller may then change them.

    Its own variables all go by one name, so that renaming one makes no difference.
    """
    nodes = list(ast.walk(function))
    made_here, variables = _names_of_new_objects(nodes), _bindings(nodes)
    found = Counter[str]()
    for value in (value for node in nodes for value in _values_passed_through(node)):
        if isinstance(value, ast.Name) and value.id not in made_here:
            found["a variable" if value.id in variables else value.id] += 1
        elif isinstance(value, ast.Attribute | ast.Subscript) and not _is_new(value):
            found[getattr(value, "attr", "an item")] += 1
    return found


def _values_passed_through(node: ast.AST) -> Sequence[ast.expr | None]:
    match node:
        case ast.Return() | ast.Yield() | ast.Assign() | ast.AnnAssign() | ast.NamedExpr() | ast.DictComp():
            return [node.value]
        case ast.Tuple(ctx=ast.Load()) | ast.List(ctx=ast.Load()) | ast.Set():
            return node.elts
        case ast.Dict():
            return [value for key, value in zip(node.keys, node.values, strict=True) if key]  # `**` makes a copy
        case ast.BoolOp():
            return node.values
        case ast.IfExp():
            return [node.body, node.orelse]
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
            return [node.elt]
    return []


def _passes_a_result_on(function: FunctionNode, callers: set[str], is_in_a_test: bool) -> bool:
    """Whether it stores what it gets from one of these functions, or hands it to anything but an assertion.

    The map itself follows what the project's code assigns, but not what that writes to a file or a database.
    """
    effects = (effect for effect in _effects(function) if is_in_a_test or isinstance(effect, ast.Expr | ast.Call))
    given = [value for effect in effects for value in _values_given_to(effect)]
    return bool(given) and not with_results_of(callers, function).isdisjoint(all_names(*given))


def _values_given_to(effect: ast.AST) -> list[ast.expr]:
    match effect:
        case ast.Assign(_, value) | ast.AugAssign(_, _, value) | ast.AnnAssign(_, _, ast.expr() as value):
            return [value]
        case ast.Expr(ast.Call() as call) | (ast.Call() as call) if not last_name(call).startswith("assert"):
            return [*call.args, *(keyword.value for keyword in call.keywords)]
    return []


def _outside_names_in_the_edit(body: EditedBody) -> set[str]:
    """What the edited statements take from outside the function, such as a variable that they now hand out."""
    before, after = (
        {ast.dump(part): part for part in _expressions_in(function)} for function in (body.before, body.after)
    )
    edited = [(before | after)[key] for key in before.keys() ^ after.keys()]
    names = {node.id for part in edited for node in ast.walk(part) if isinstance(node, ast.Name)}
    nodes = [*ast.walk(body.before), *ast.walk(body.after)]
    return names - {*_bindings(nodes), *(node.name for node in nodes if isinstance(node, FunctionNode))}


def _expressions_in(function: FunctionNode) -> list[ast.expr]:
    statements = (node for node in ast.walk(function) if isinstance(node, ast.stmt))
    return [part for node in statements for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]


@functools.lru_cache(maxsize=4096)
def _effects(function: FunctionNode) -> list[ast.AST]:
    """The statements and calls that may change something which the function did not make itself."""
    nodes = list(ast.walk(function))
    made_here = _names_of_new_objects(nodes)
    if function.name == "__init__":
        made_here.add("self")

    def is_made_here(node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and node.id in made_here

    def stores_elsewhere(target: ast.AST) -> bool:
        places = (part for part in ast.walk(target) if isinstance(part, ast.Attribute | ast.Subscript))
        return any(not (isinstance(place.ctx, ast.Load) or is_made_here(place.value)) for place in places)

    def acts(node: ast.AST) -> bool:
        match node:
            case ast.Global() | ast.With() | ast.AsyncWith():
                return True
            case ast.Assign(targets) | ast.Delete(targets):
                return any(map(stores_elsewhere, targets))
            case ast.AugAssign(ast.Name() as name, ast.Add() | ast.BitOr() | ast.BitAnd() | ast.Sub(), value):
                return not (is_made_here(name) or isinstance(value, ast.Constant | ast.JoinedStr))
            case ast.AugAssign(target) | ast.AnnAssign(target) | ast.For(target):
                return stores_elsewhere(target)
            case ast.Expr(ast.Call(ast.Attribute(holder))):
                return not is_made_here(holder)
            case ast.Expr(ast.Call() | ast.Await()):  # its result is dropped, so it is there for an effect
                return True
            case ast.Call(ast.Name("next"), [ast.Name() | ast.Attribute() as iterator, *_]):
                return not is_made_here(iterator)
            case ast.Call(ast.Attribute(holder, method)) if method in _CHANGING_METHODS:
                return not is_made_here(holder)
        return False

    return list(filter(acts, nodes))


def _names_of_new_objects(nodes: Sequence[ast.AST]) -> set[str]:
    """The variables that only ever hold something which the function has made."""
    harmless = Counter[str]()
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                harmless[name] += _is_new(value)
            case ast.AugAssign(ast.Name(name)):
                harmless[name] += 1
    return {name for name, count in _bindings(nodes).items() if harmless[name] == count}


def _bindings(nodes: Sequence[ast.AST]) -> Counter[str]:
    """How often each local name is given a value."""
    stored = (node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    return Counter((*stored, *(node.arg for node in nodes if isinstance(node, ast.arg))))


def _is_new(value: ast.expr) -> bool:
    if isinstance(value, ast.Call):
        name = last_name(value)
        return name in _MAKE_A_NEW_OBJECT or name in ("float", "int", "len", "str") or name[:1].isupper()
    if isinstance(value, ast.Subscript):
        return isinstance(value.slice, ast.Slice)
    return not isinstance(value, _MAY_BE_SHARED)
