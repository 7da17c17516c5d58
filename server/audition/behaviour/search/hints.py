"""What the versions' own code suggests trying. Whatever only some of them have counts several times over."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from audition.behaviour.compared import Compared, defaults, parameters
from audition.behaviour.search.places import callee_of
from audition.python.locate import Function, Module
from audition.python.nodes import last_name, statements

_AIMED = 4  # a constant from the statements that differ is this many times likelier to be tried
_LONGEST_TEXT = 40
_SAMPLES: dict[str, Any] = {"None": None, "bool": True, "int": 2, "float": 1.5, "str": "ab", "bytes": b"ab"}
_SIGN = re.compile(r"\babs\(|< 0\b|>= 0\b|max\(0,|, 0\)")
_PATTERN = re.compile(r"\\[dwsb.AZ]|\[.+\]|\(.+\)[?*+]?|[\w.)\]][*+?{]|^\^|\$$")


@dataclass(frozen=True)
class Hints:
    numbers: list[float]
    texts: list[str]
    patterns: list[str]
    names: set[str]  # of the variables, functions and types in the statements that differ
    minds_none: bool
    signed: set[str]  # the parameters for which some version has negative numbers in mind
    offered: dict[str, list[Any]]  # by place, the values that a parameter's default and annotation allow
    docstring: str


def hints_from(compared: Compared) -> Hints:
    versions = [dict(_parts_of(compared, version)) for version in range(len(compared.modules))]
    everything = {code: node for parts in versions for code, node in parts.items()}
    differing = [node for code, node in everything.items() if not all(code in parts for parts in versions)]
    docstring = "\n".join(ast.get_docstring(function.syntax) or "" for function in compared.shared.values())
    aimed = _constants(differing)
    constants = [*aimed * _AIMED, *_constants(list(everything.values()))]
    constants += [
        *map(int, re.findall(r"\b\d{1,9}\b", docstring)[:20]),
        *re.findall(r"['\"](.+?)['\"]", docstring)[:20],
    ]
    texts = [
        text.decode("latin-1") if isinstance(text, bytes) else text
        for text in constants
        if isinstance(text, str | bytes)
    ]
    names = _names_in(differing)
    texts += ["__doc__", "__class__"] * _AIMED * bool(names & {"getattr", "hasattr"})  # which any object has
    functions = {callee_of(f): f for module in compared.modules[0].values() for f in module.functions.values()}
    functions |= {callee_of(function): function for function in compared.shared.values()}
    return Hints(
        [number for number in constants if type(number) in (int, float) and abs(number) < 1e30] or [1],
        [text for text in texts if 0 < len(text) <= _LONGEST_TEXT] or ["a"],
        [text for text in texts if _PATTERN.search(text) and " a " not in text],
        names,
        any(constant is None for constant in aimed),
        _signed(compared, differing),
        {f"{callee}:{name}": values for callee, f in functions.items() for name, values in _offered(f) if values},
        docstring,
    )


def _names_in(nodes: list[ast.AST]) -> set[str]:
    return {last_name(part) for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name | ast.Attribute)}


def _signed(compared: Compared, differing: list[ast.AST]) -> set[str]:
    """Where the sign of a local variable is looked at, it may come from any parameter."""
    if not (minding := [node for node in differing if _SIGN.search(ast.unparse(node))]):
        return set()
    every = {parameter.arg for function in compared.shared.values() for parameter in parameters(function.syntax)}
    return every & _names_in(minding) or every


def _parts_of(compared: Compared, version: int) -> Iterator[tuple[str, ast.AST]]:
    """Each simple statement and each condition, of the functions and of the module's definitions that they name."""
    for _, module, function in compared.located(version):
        pending: list[ast.AST] = [*statements(function.syntax), *_named_by(function, module)]
        while pending:
            node = pending.pop()
            if hasattr(node, "body") and isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case):
                pending += ast.iter_child_nodes(node)
            elif not isinstance(node, ast.Raise | ast.arguments) and not _is_docstring(node):  # a message is no input
                yield ast.dump(node), node


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _named_by(function: Function, module: Module) -> Iterator[ast.stmt]:
    used = _names_in([function.syntax])
    for node in (*module.syntax.body, *(member for owner in function.classes for member in owner.body)):
        match node:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) if name in used:
                yield node
            case ast.FunctionDef(name) if name in used and name.startswith("_") and name != function.syntax.name:
                yield node


def _constants(nodes: list[ast.AST]) -> list[Any]:
    found = (part.value for node in nodes for part in ast.walk(node) if isinstance(part, ast.Constant))
    return list({(type(value), value): value for value in found}.values())


def _offered(function: Function) -> Iterator[tuple[str, list[Any]]]:
    usual, given = defaults(function.syntax), function.syntax.args
    for parameter in parameters(function.syntax):
        if parameter not in (given.vararg, given.kwarg):
            default = [default.value] if isinstance(default := usual.get(parameter.arg), ast.Constant) else []
            yield parameter.arg, [*default, *_allowed_by(parameter.annotation)]


def _allowed_by(annotation: ast.expr | None) -> Iterator[Any]:
    """A few values of that type."""
    match annotation:
        case ast.Constant(None):
            yield None
        case ast.Constant(str(text)):
            yield from (value for name, value in _SAMPLES.items() if name in text.replace(" ", "").split("|"))
        case ast.BinOp(left, ast.BitOr(), right):
            yield from (*_allowed_by(left), *_allowed_by(right))
        case ast.Subscript(kind, inside):
            members = inside.elts if isinstance(inside, ast.Tuple) else [inside]
            values = [value for member in members for value in _allowed_by(member)]
            if last_name(kind) == "Literal":
                yield from (member.value for member in members if isinstance(member, ast.Constant))
            elif last_name(kind) in ("Optional", "Union"):
                yield from (*values, *[None] * (last_name(kind) == "Optional"))
            elif last_name(kind).lower() in ("list", "sequence", "iterable") and values:
                yield values
        case ast.Name() | ast.Attribute():
            name = last_name(annotation)
            yield from _SAMPLES.values() if name in ("Any", "object") else [_SAMPLES[name]] if name in _SAMPLES else ()
