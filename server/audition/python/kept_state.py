"""What a function may keep for later, so that a test can depend on it without running it."""

import ast
import re
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from audition.python.changes.mentions import attributes, local_names, mentioned, root_name, strings_in
from audition.python.nodes import FunctionNode, last_name

_CACHES = re.compile(r"cache|memo|lazy|once|singleton|reify", re.I)
_SETS_UP_MANY = re.compile(r"set_?up_?(class|module|testdata)", re.I)
_STORES = re.compile(r"append(left)?|add|extend|insert|update|setdefault|(get_or_)?set|put")


@dataclass(frozen=True)
class Kept:
    """The names under which a function stores something that outlives its call."""

    for_good: frozenset[str] = frozenset()  # in a cache, a wide fixture, or a variable of a module or a class
    in_an_object: frozenset[str] = frozenset()  # in an attribute of an object, which seldom outlives a test
    is_for_neighbours: bool = False  # it sets up a whole class or file of tests


def kept_by(function: FunctionNode) -> Kept:
    for_good, in_an_object = set[str](), set[str]()
    for decorator in function.decorator_list:
        name = last_name(decorator)
        options = {each.arg: ast.unparse(each.value).strip("'") for each in getattr(decorator, "keywords", ())}
        if _CACHES.search(name) or ("fixture" in name and options.get("scope", "function") != "function"):
            (in_an_object if "property" in name else for_good).add(options.get("name", function.name))
    parts = list(ast.walk(function))
    places, is_for_neighbours = list(_places_changed(parts)), bool(_SETS_UP_MANY.fullmatch(function.name))
    if not (places or any(isinstance(part, ast.Global) for part in parts)):  # as for most, so spare them the rest
        return Kept(frozenset(for_good), frozenset(in_an_object), is_for_neighbours)
    local = {name for part in parts if isinstance(part, FunctionNode) for name in local_names(part)}
    local |= {part.name for part in parts if isinstance(part, ast.ExceptHandler) and part.name}
    undone = {node for part in parts if isinstance(part, ast.Try) for last in part.finalbody for node in ast.walk(last)}
    imported = {part.asname or part.name for part in parts if isinstance(part, ast.alias)}
    for_good |= {name for part in parts if isinstance(part, ast.Global) for name in part.names} - imported
    looked_up = _looked_up(parts)
    restored = {last_name(place) for place in places if place in undone}
    for place in places:
        root = root_name(place) or ""
        name = last_name(place)
        if not root or name in restored or root in sys.stdlib_module_names - local:
            continue
        if root in _with_mutable_defaults(function):
            for_good.add(function.name)
        elif root == "cls" or root not in local or "__class__" in attributes(place):
            for_good.add(name)
        elif name != root and function.name != "__init__" and (name in looked_up or _CACHES.search(name)):
            in_an_object.add(name)  # an attribute that is filled when it is missing
    return Kept(frozenset(for_good), frozenset(in_an_object), is_for_neighbours)


def arguments_kept_by(function: FunctionNode) -> set[str]:
    """The variables of a module or a class in which it stores what it is given, as a `register` does."""
    parts, local = list(ast.walk(function)), local_names(function) - {"cls"}
    given = {part.arg for part in parts if isinstance(part, ast.arg)}
    places = (place for place, value in _stores(parts) if isinstance(value, ast.Name) and value.id in given)
    return {last_name(place) for place in places if (root_name(place) or "") not in {"", *local}}


def with_results_of(names: Collection[str], function: FunctionNode) -> set[str]:
    """These names of functions, and the variables in which this one holds something made from their results."""
    derived = set(names)
    for node in ast.walk(function):
        if isinstance(node, ast.Assign) and not derived.isdisjoint(all_names(node.value)):
            derived |= mentioned(*node.targets)
    return derived


def all_names(*nodes: ast.AST) -> set[str]:
    return mentioned(*nodes) | attributes(*nodes)


def derived_names(module: ast.Module) -> Iterator[tuple[str, set[str], bool]]:
    """Each name that the module binds to something made from others, those others, and whether it is a cache."""
    members = (member for node in module.body if isinstance(node, ast.ClassDef) for member in node.body)
    for node in (*module.body, *members):
        if isinstance(node, ast.ImportFrom):
            yield from ((alias.asname, {alias.name}, False) for alias in node.names if alias.asname)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            used = all_names(node.value)
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from ((name, used, any(map(_CACHES.search, used))) for name in map(last_name, targets))


def _places_changed(parts: list[ast.AST]) -> Iterator[ast.expr]:
    """The attributes and items that a function stores into. Storing an argument or an empty value does not count."""
    given = {part.arg for part in parts if isinstance(part, ast.arg)}
    given -= {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
    for place, value in _stores(parts):
        if not (_is_empty(value) or (isinstance(value, ast.Name) and value.id in given)):
            yield place


def _stores(parts: list[ast.AST]) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each attribute or item that is given a value, with that value."""
    for part in parts:
        match part:
            case ast.Assign(places, value):
                pass
            case ast.AugAssign(place, _, value) | ast.AnnAssign(place, _, ast.expr() as value):
                places = [place]
            case ast.Call(ast.Attribute(holder, method), [*_, value]) if _STORES.fullmatch(method):
                places = [ast.Subscript(holder, value)]
            case _:
                continue
        yield from ((place, value) for place in places if isinstance(place, ast.Attribute | ast.Subscript))


def _is_empty(value: ast.expr) -> bool:
    match value:
        case ast.List([]) | ast.Dict([]) | ast.Constant(None):
            return True
    return False


def _looked_up(parts: list[ast.AST]) -> set[str]:
    """The attributes that it tests, or reads in a way that allows for their being empty."""
    tested: list[ast.AST] = [part.test for part in parts if isinstance(part, ast.If | ast.IfExp)]
    tested += [part.body[0] for part in parts if isinstance(part, ast.Try)]
    tested += [
        part for part in parts if isinstance(part, ast.Call) and re.fullmatch(r"get(attr)?|setdefault", last_name(part))
    ]
    return attributes(*tested) | {text for node in tested for text in strings_in(node)}


def _with_mutable_defaults(function: FunctionNode) -> set[str]:
    given = function.args
    positional = zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False)
    pairs = (*positional, *zip(given.kwonlyargs, given.kw_defaults, strict=True))
    return {parameter.arg for parameter, value in pairs if isinstance(value, ast.Dict | ast.List | ast.Call)}
