"""What the versions' own code suggests trying. Whatever only some of them have counts several times over."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from audition.behaviour.compared import Compared, parameters
from audition.behaviour.search.places import NOT_LITERAL, Converted, sample_value
from audition.guest.audition_guest.behaviour.messages import Signature
from audition.python.locate import Function, Module
from audition.python.nodes import last_name, statements

_AIMED = 4  # a constant from the statements that differ is this many times likelier to be tried
_LONGEST_TEXT = 40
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
    offered: dict[str, list[Any]]  # by place, the literals that a parameter's annotation allows
    docstring: str


def hints_from(compared: Compared, signatures: Mapping[str, Signature]) -> Hints:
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
    return Hints(
        [number for number in constants if type(number) in (int, float) and abs(number) < 1e30] or [1],
        [text for text in texts if 0 < len(text) <= _LONGEST_TEXT] or ["a"],
        [text for text in texts if _PATTERN.search(text) and " a " not in text],
        names,
        any(constant is None for constant in aimed),
        _signed(compared, differing),
        dict(_offered(signatures)),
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


def _offered(signatures: Mapping[str, Signature]) -> Iterator[tuple[str, list[Any]]]:
    for callee, signature in signatures.items():
        for name, declared in signature["declared"].items():
            values = (sample_value(sample["code"]) for sample in declared["samples"] if not sample["is_guess"])
            if literals := [value for value in values if value is not NOT_LITERAL and not isinstance(value, Converted)]:
                yield f"{callee}:{name}", literals
