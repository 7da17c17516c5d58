"""Whether a caller could give a trial's values, going by their types."""

import ast
import builtins
import collections.abc
import numbers
from collections.abc import Iterable, Iterator
from decimal import Decimal
from enum import IntEnum
from pathlib import Path
from typing import Any

from audition.behaviour.compared import Compared
from audition.behaviour.search.places import NOT_LITERAL, Converted, Places, callee_of, sample_value
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import ANY_TYPE, Declared
from audition.python.nodes import last_name

_NONE = type(None)
_ITERATOR: type = type(iter([]))
_CONVERTED: dict[str, type] = {"iter": _ITERATOR, "Decimal": Decimal, "Path": Path}
# Where nothing is declared, code that takes one of these is commonly given the others.
_KIN: tuple[set[type], ...] = (
    {bool, int, float, Decimal},
    {list, tuple, set, _ITERATOR},
    {bytes, bytearray},
    {str, Path},
)
_TYPE_TESTS = {"isinstance", "type", "hasattr", "callable"}
_CONVERSIONS = {"str", "int", "float", "list", "tuple", "set", "dict", "iter", "repr", "Decimal", "Path", "fspath"}
_MANY_TYPES = 3  # a place that the tests give so many unrelated types takes anything


class Fit(IntEnum):
    KNOWN = 0  # a test, an annotation, a default or the code itself has such a type in mind
    GUESSED = 1  # nothing says which types are meant
    NONSENSE = 2  # other types are meant


class ArgumentTypes:
    def __init__(self, places: Places, seeds: Iterable[Steps], are_seeds_guessed: bool) -> None:
        self._places, self._least = places, Fit.GUESSED if are_seeds_guessed else Fit.KNOWN
        self._uses = _Uses(places.compared)
        self._seen: dict[str, set[type]] = {}  # by place. `object` stands for all that is no literal
        self._by_parameter: dict[str, set[type]] = {}
        self._values: dict[str, list[Any]] = {}  # by place
        for steps in seeds:
            self.allow(steps)

    def allow(self, steps: Steps) -> None:
        for where, value in self._given(steps):
            self._seen.setdefault(where, set()).add(_type_of(value))
            self._by_parameter.setdefault(where.partition(":")[2], set()).add(_type_of(value))
            self._values.setdefault(where, []).append(value)
        for _, place in self._places.of_trial(steps):
            if place.value is NOT_LITERAL and place.where not in self._seen:
                self._seen[place.where] = {object}

    def fit(self, steps: Steps) -> Fit:
        """That of the value which fits worst."""
        return max((self._least, *(self._fit(where, value) for where, value in self._given(steps))))

    def _given(self, steps: Steps) -> Iterator[tuple[str, Any]]:
        """Each value whose type can be read off the steps, with its place. A variable counts wherever it is used."""
        variables: dict[str, Any] = {}
        for step in steps:
            for place in self._places.of(step):
                value = variables.get(place.code, place.value)
                if place.where.startswith("="):
                    is_object = value is NOT_LITERAL and place.code[0].isupper() and place.code.endswith(")")
                    variables[place.where[1:]] = Converted("object") if is_object else value
                elif value is not NOT_LITERAL:
                    yield place.where, value

    def _fit(self, where: str, value: Any) -> Fit:
        callee, _, parameter = where.partition(":")
        kind, seen, uses = _type_of(value), self._seen.get(where, set()), self._uses
        signature = self._places.signatures.get(callee)
        declared = signature["declared"].get(parameter.rstrip("[]")) if signature else None
        if parameter in uses.type_tested or uses.names_type_of(kind, parameter):
            return Fit.KNOWN
        if declared and ANY_TYPE not in declared["types"]:
            if parameter.endswith("[]"):  # an item among others that are no literals
                is_declared = kind in seen or any(repr(value) in sample["code"] for sample in declared["samples"])
            else:
                is_declared = _is_declared(value, declared, self._values.get(where, []))
            return Fit.KNOWN if is_declared else Fit.NONSENSE
        if kind in seen or (kind is object and _is_for_any_object(where)):
            return Fit.KNOWN
        default = signature["options"].get(parameter) if signature else None
        meant = {*seen, type(default)} - {_NONE}
        if declared or parameter in uses.converted or len(set(map(_kin_of, meant))) >= _MANY_TYPES:
            return Fit.KNOWN
        if kind is _NONE:  # which often stands for "no value" where nothing is declared
            return Fit.NONSENSE if self._least is Fit.GUESSED else Fit.KNOWN
        if not all(hasattr(kind, name) for name in uses.attributes.get(where, ())) and kind is not object:
            return Fit.NONSENSE
        if meant and signature:
            return Fit.KNOWN if _is_kin(kind, meant, parameter) else Fit.NONSENSE
        return Fit.KNOWN if _is_kin(kind, meant or self._by_parameter.get(parameter, set()), parameter) else Fit.GUESSED


class _Uses:
    """What the code does with its parameters, in any version."""

    def __init__(self, compared: Compared) -> None:
        self.type_tested: set[str] = set()  # by name, as are the next two
        self.converted: set[str] = set()
        self._may_be_none: set[str] = set()
        self._classes: list[type] = []  # that it tests anything against
        self.attributes: dict[str, set[str]] = {}  # by place, those that the first version reads
        for version in range(len(compared.modules)):
            for function in compared.functions(version).values():
                for node in ast.walk(function.syntax):
                    self._note(node)
        for function in (f for module in compared.modules[0].values() for f in module.functions.values()):
            nodes = list(ast.walk(function.syntax))
            rebound = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
            for node in nodes:
                match node:
                    case ast.Attribute(ast.Name(name)) | ast.Call(ast.Name(name)) if name not in rebound:
                        needed = node.attr if isinstance(node, ast.Attribute) else "__call__"
                        self.attributes.setdefault(f"{callee_of(function)}:{name}", set()).add(needed)

    def names_type_of(self, kind: type, parameter: str) -> bool:
        return parameter in self._may_be_none if kind is _NONE else issubclass(kind, tuple(self._classes))

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Call(_, [first, *others]) if last_name(node) in _TYPE_TESTS:
                self.type_tested.add(last_name(first))
                names = [last_name(part) for other in others for part in ast.walk(other)]
                known = (getattr(home, name, None) for name in names for home in (builtins, collections.abc, numbers))
                self._classes += (kind for kind in known if isinstance(kind, type))
            case ast.Call(_, [first]) if last_name(node) in _CONVERSIONS:
                self.converted.add(last_name(first))
            case ast.Match(subject):
                self.type_tested.add(last_name(subject))
            case ast.Compare(left, _, [ast.Constant(None)]):
                self._may_be_none.add(last_name(left))


def _is_declared(value: Any, declared: Declared, tested: list[Any]) -> bool:
    """Whether it is like a sample of the declared types, or like a value that a test gives all the same."""
    examples = [*(sample_value(sample["code"]) for sample in declared["samples"]), *tested]
    if "Literal" in declared["types"]:
        return value in examples or type(value).__name__ in declared["types"]
    if _type_of(value) is object:
        return not examples or any(_type_of(example) is object for example in examples)
    if any(sample["is_guess"] for sample in declared["samples"]):  # it says nothing of what a collection holds
        return _type_of(value) in map(_type_of, examples)
    return _is_like(value, examples)


def _is_like(value: Any, examples: list[Any]) -> bool:
    """Whether some example has its type, and those examples have the types of all that it holds."""
    kind = _type_of(value)
    alike = [each for each in examples if _type_of(each) is kind or (kind is int and type(each) is float)]
    if not (alike and kind in (list, tuple, set, dict)):
        return bool(alike)
    parts = [part for each in alike for part in (each.values() if kind is dict else each)]
    return all(_is_like(part, parts) for part in (value.values() if kind is dict else value))


def _type_of(value: Any) -> type:
    if isinstance(value, Converted):
        return _CONVERTED.get(value.name, object)
    return object if value is NOT_LITERAL else type(value)


def _is_for_any_object(where: str) -> bool:
    return where.startswith(("operator:", "[]:"))


def _kin_of(kind: type) -> frozenset[type]:
    return next((frozenset(kin) for kin in _KIN if kind in kin), frozenset({kind}))


def _is_kin(kind: type, meant: set[type], parameter: str) -> bool:
    if kind is Path and not any(word in parameter for word in ("path", "file", "dir", "folder")):
        return Path in meant
    return not _kin_of(kind).isdisjoint(meant)
