"""What a function may keep for later, so that a test can depend on it without running it."""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from audition.python.changes.mentions import attributes, local_names, mentioned, root_name, strings_in
from audition.python.locate import FunctionNode, last_name

_CACHES = re.compile(r"cache|memo|lazy|once|singleton|reify", re.I)
_SETS_UP_MANY = re.compile(r"set_?up_?(class|module|testdata)", re.I)
_STORING_METHODS = {
    "append",
    "appendleft",
    "add",
    "extend",
    "insert",
    "update",
    "setdefault",
    "set",
    "get_or_set",
    "put",
}


@dataclass
class Kept:
    shared: set[str] = field(default_factory=set)  # variables of a module or a class that it changes
    results: set[str] = field(default_factory=set)  # names under which it may hand out an earlier result
    is_for_neighbours: bool = False  # it sets up a whole class or file of tests


def kept_by(function: FunctionNode) -> Kept:
    kept = Kept(is_for_neighbours=bool(_SETS_UP_MANY.fullmatch(function.name)))
    for decorator in function.decorator_list:
        options = {each.arg: ast.unparse(each.value) for each in getattr(decorator, "keywords", ())}
        is_wide_fixture = "fixture" in last_name(decorator) and options.get("scope", "'function'") != "'function'"
        if is_wide_fixture or _CACHES.search(last_name(decorator)):
            kept.results |= {function.name, options.get("name", function.name).strip("'")}
    local, defaults = local_names(function), _with_mutable_defaults(function)
    parts = list(ast.walk(function))
    local |= {name for part in parts[1:] if isinstance(part, FunctionNode) for name in local_names(part)}
    kept.shared = {name for part in parts if isinstance(part, ast.Global) for name in part.names}
    tested: list[ast.AST] = [part.test for part in parts if isinstance(part, ast.If | ast.IfExp)]
    tested += [part.body[0] for part in parts if isinstance(part, ast.Try)]
    tested += [
        part for part in parts if isinstance(part, ast.Call) and last_name(part) in ("get", "setdefault", "getattr")
    ]
    looked_up = mentioned(*tested) | attributes(*tested) | {text for node in tested for text in strings_in(node)}
    for place in _places_changed(parts):
        root, name = root_name(place), last_name(place)
        if root in defaults or any(isinstance(part, ast.Nonlocal) for part in parts):
            kept.results.add(function.name)
        elif root == "cls" or root not in local or "__class__" in attributes(place):
            kept.shared.add(name)
        elif name != root and (name in looked_up or _CACHES.search(name)):  # an object's attribute, filled when missing
            kept.results.add(name)
    return kept


def other_names(module: ast.Module, names: Collection[str]) -> Iterator[tuple[str, bool]]:
    """What the module binds to something made from one of `names`, and whether that puts a cache around it."""
    members = (member for node in module.body if isinstance(node, ast.ClassDef) for member in node.body)
    for node in (*module.body, *members):
        if isinstance(node, ast.ImportFrom):
            yield from ((alias.asname, False) for alias in node.names if alias.asname and alias.name in names)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            used = mentioned(node.value) | attributes(node.value)
            if not used.isdisjoint(names):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                yield from ((name, any(map(_CACHES.search, used))) for name in map(last_name, targets))


def _places_changed(parts: list[ast.AST]) -> Iterator[ast.expr]:
    for part in parts:
        if isinstance(part, ast.Attribute | ast.Subscript) and not isinstance(part.ctx, ast.Load):
            yield part
        elif isinstance(part, ast.Expr | ast.Return | ast.Assign) and isinstance(call := part.value, ast.Call):
            is_used = not isinstance(part, ast.Expr) and last_name(call) not in ("setdefault", "get_or_set")
            if isinstance(call.func, ast.Attribute) and call.func.attr in _STORING_METHODS and not is_used:
                yield call.func.value


def _with_mutable_defaults(function: FunctionNode) -> set[str]:
    given = function.args
    positional = zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False)
    pairs = (*positional, *zip(given.kwonlyargs, given.kw_defaults, strict=True))
    return {parameter.arg for parameter, value in pairs if isinstance(value, ast.Dict | ast.List | ast.Call)}
