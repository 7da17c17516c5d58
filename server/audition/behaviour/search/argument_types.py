"""Whether a caller could give a trial's values, going by their types."""

import ast
import builtins
import collections.abc
import functools
import numbers
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from enum import IntEnum
from pathlib import Path
from typing import Any

from audition.behaviour.compared import Compared
from audition.behaviour.search.call_sites import CallSites
from audition.behaviour.search.mocks import Mocks
from audition.behaviour.search.places import NOT_LITERAL, Converted, Place, Places, callee_of, sample_value
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import ANY_TYPE, Declared, Outcome, Signature
from audition.python.nodes import FunctionNode, last_name

_NONE = type(None)
_ITERATOR: type = type(iter([]))
# By the name of what a variation may wrap a value in.
_MADE: dict[str, type] = {kind.__name__: kind for kind in (list, tuple, set, dict, bytearray, Decimal, Path)}
_MADE |= dict.fromkeys(("iter", "iterator"), _ITERATOR)
# Where nothing is declared, code that takes one of these is commonly given the others.
_KIN: tuple[set[type], ...] = ({bool, int, float, Decimal}, {list, tuple, set, _ITERATOR}, {bytes, bytearray})
_TYPE_TESTS = {"isinstance", "type", "hasattr", "callable"}
_CONVERSIONS = {"str", "int", "float", "repr", "fspath", "open", *_MADE}
_FROM_MISUSE = {"TypeError", "AttributeError", "Exception", "BaseException"}
_KEPT_OF_A_TYPE = 20
_MANY_TYPES = 3  # a place that is given so many unrelated types takes anything


class Fit(IntEnum):
    KNOWN = 0  # a caller, an annotation, a default or the code itself has such a type in mind
    GUESSED = 1  # nothing says which types are meant
    NONSENSE = 2  # other types are meant


class ArgumentTypes:
    def __init__(self, places: Places, call_sites: CallSites) -> None:
        self.are_seeds_guessed = False
        self._places, self._call_sites, self._handling = places, call_sites, _Handling(places.compared)
        self._given: dict[str, list[Any]] = {}  # by place
        self._looked_up: set[str] = set()  # the callees whose call sites are in `_given`
        self._classes_given: set[tuple[str, str]] = set()  # a place, and a class of which a call site makes one there
        self._mocks = Mocks()
        self._needs = functools.cache(self._needed_at)
        self._variables: dict[str, Any] = {}  # a value like each one's; NOT_LITERAL where the seeds disagree

    @property
    def is_any_type_meant(self) -> bool:
        """Whether the change is about the errors that wrong types lead to, so that such an input is to the point."""
        return self._handling.catches_otherwise

    def learn_from(self, steps: Steps, outcome: Outcome) -> None:
        variables = dict(_variables_in(outcome))
        disputed = [
            name
            for name, value in variables.items()
            if _type_of(self._variables.get(name, value)) is not _type_of(value)
        ]
        self._variables = {**variables, **self._variables, **dict.fromkeys(disputed, NOT_LITERAL)}
        self.allow(steps)

    def allow(self, steps: Steps) -> None:
        self._mocks.learn_from(steps)
        for where, value in self._values_in(steps, _likely_value_at):
            self._note(where, value)

    def _note(self, where: str, value: Any) -> None:
        """A few values of each type are enough, and every trial is held against them all."""
        known = self._given.setdefault(where, [])
        alike = [each for each in known if type(each) is type(value)]
        if value not in alike and len(alike) < _KEPT_OF_A_TYPE:
            known.append(value)

    def fit(self, steps: Steps) -> Fit:
        """That of the value which fits worst."""
        if not self._mocks.are_as_tested(steps):
            return Fit.NONSENSE
        values = self._values_in(steps, _value_at)
        fits = (self._fit(where, value) for where, value in values if value is not NOT_LITERAL)
        return max((Fit.GUESSED if self.are_seeds_guessed else Fit.KNOWN, *fits))

    def gives_a_stray_object(self, steps: Steps) -> bool:
        """Any object may act as another. But it is odd where no caller gives its like, and others are meant."""
        values = self._values_in(steps, _class_or_value_at)
        return any(self._is_stray(where, value) for where, value in values if _type_of(value) is object)

    def _is_stray(self, where: str, value: Any) -> bool:
        if not self._places.is_a_parameter(where):
            return False
        callee, _, parameter = where.partition(":")
        if declared := self._places.signatures[callee]["declared"].get(parameter):
            is_a_known_class = isinstance(value, Converted) and value.name in self._places.signatures
            return (
                is_a_known_class
                and {value.name, ANY_TYPE}.isdisjoint(declared["types"])
                and not self._is_given(where, value)
            )
        self._look_up(callee)
        given = self._given.get(where, [])
        return bool(given) and object not in map(_type_of, given)

    def _is_given(self, where: str, made: Converted) -> bool:
        """Whether some call in the project makes an object of that class there, as it may of a subclass."""
        self._look_up(where.partition(":")[0])
        return (where, made.name) in self._classes_given

    def _values_in(self, steps: Steps, value_at: Callable[[Place], Any]) -> Iterator[tuple[str, Any]]:
        """Each with its place. A variable's value counts wherever the variable is given."""
        variables = dict(self._variables)
        for place in (place for step in steps for place in self._places.of(step)):
            value, variable = variables.get(place.code, value_at(place)), place.where.removeprefix("=")
            if not (place.where.startswith("=") and variable.removeprefix("self.").isidentifier()):
                yield place.where, value
            elif value is not NOT_LITERAL:
                variables[variable] = value

    def _fit(self, where: str, value: Any) -> Fit:
        if (fit := self._fit_among_known(where, value)) is Fit.KNOWN:
            return fit
        self._look_up(where.partition(":")[0])
        return self._fit_among_known(where, value)

    def _look_up(self, callee: str) -> None:
        if callee in self._looked_up:
            return
        self._looked_up.add(callee)
        for place in (place for call in self._call_sites.as_steps(callee) for place in self._places.of(call)):
            self._note(place.where, _likely_value_at(place))
            if isinstance(made := _class_or_value_at(place), Converted):
                self._classes_given.add((place.where, made.name))

    def _fit_among_known(self, where: str, value: Any) -> Fit:
        callee, _, parameter = where.partition(":")
        kind, given = _type_of(value), self._given.get(where, [])
        if (signature := self._places.signatures.get(callee)) is None:
            # Nothing is known of what a library takes. But an attribute that the tests set keeps its type.
            is_other = where.startswith("=") and given and kind is not _NONE and not _is_kin(kind, given)
            return Fit.NONSENSE if is_other else Fit.KNOWN
        known_types = {*map(_type_of, given), type(signature["options"].get(parameter))}
        declared = signature["declared"].get(parameter.rstrip("[]"))
        is_for_numbers = bool not in known_types and not known_types.isdisjoint((int, float))
        if (
            kind is bool
            and is_for_numbers
            and not self._handling.minds_bool
            and not (declared and "bool" in declared["types"])
        ):
            return Fit.NONSENSE  # it passes for a number, but nobody gives it as one
        if self._handling.has_in_mind(kind, parameter):
            return Fit.KNOWN
        if declared is None:
            return self._fit_if_undeclared(where, kind, signature)
        if ANY_TYPE in declared["types"]:
            return Fit.KNOWN
        if parameter.endswith("[]"):  # an item among others that are no literals
            is_sampled = any(repr(value) in sample["code"] for sample in declared["samples"])
            return Fit.KNOWN if is_sampled or kind in map(_type_of, given) else Fit.NONSENSE
        return Fit.KNOWN if _is_declared(value, declared, given) else Fit.NONSENSE

    def _fit_if_undeclared(self, where: str, kind: type, signature: Signature) -> Fit:
        parameter = where.partition(":")[2]
        known = [*self._given.get(where, ()), signature["options"].get(parameter)]
        if kind is _NONE:  # which often stands for "no value"
            return Fit.NONSENSE if self.are_seeds_guessed and parameter not in signature["options"] else Fit.KNOWN
        known = [value for value in known if value is not None]
        is_open = len({_kin_of(_type_of(value)) for value in known}) >= _MANY_TYPES
        if _is_kin(kind, known) or is_open or parameter in self._handling.converted:
            return Fit.KNOWN
        needs = self._needs(where)
        if any(value is not NOT_LITERAL for value in known):
            return Fit.NONSENSE
        if needs and kind is not object:
            return Fit.KNOWN if all(name in dir(kind) for name in needs) else Fit.NONSENSE
        is_plain = kind in (bool, int, float, str)
        return Fit.KNOWN if is_plain and not known else Fit.GUESSED

    def _needed_at(self, where: str) -> set[str]:
        """The attributes that the first version's code needs of what it is given there."""
        callee, _, parameter = where.partition(":")
        functions = (f for module in self._places.compared.modules[0].values() for f in module.functions.values())
        return {name for f in functions if callee_of(f) == callee for name in _attributes_needed(f.syntax, parameter)}


class _Handling:
    """Where the compared code, in any version, deals with types itself."""

    def __init__(self, compared: Compared) -> None:
        self.converted: set[str] = set()  # variables, as are the next two
        self._tested: set[str] = set()
        self._may_be_none: set[str] = set()
        self._classes: list[type] = []  # that it tests anything against
        catches = []
        for version in range(len(compared.modules)):
            nodes = [node for function in compared.functions(version).values() for node in ast.walk(function.syntax)]
            catches.append(sum(map(_catches_misuse, nodes)))
            for node in nodes:
                self._note(node)
        self.catches_otherwise = compared.has_current and len(set(catches)) > 1

    @property
    def minds_bool(self) -> bool:
        return bool in self._classes

    def has_in_mind(self, kind: type, parameter: str) -> bool:
        is_named = parameter in self._may_be_none if kind is _NONE else issubclass(kind, tuple(self._classes))
        return is_named or parameter in self._tested or self.catches_otherwise

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Call(_, [first, *others]) if last_name(node) in _TYPE_TESTS:
                self._tested.add(last_name(first))
                names = [last_name(part) for other in others for part in ast.walk(other)]
                known = (getattr(home, name, None) for name in names for home in (builtins, collections.abc, numbers))
                self._classes += (kind for kind in known if isinstance(kind, type))
            case ast.Call(_, [first, *_]) if last_name(node) in _CONVERSIONS:
                self.converted.add(last_name(first))
            case ast.MatchClass(kind):
                self._note(ast.Call(ast.Name("isinstance"), [ast.Name(""), kind], []))
            case ast.Compare(left, _, [ast.Constant(None)]):
                self._may_be_none.add(last_name(left))


def _catches_misuse(node: ast.AST) -> bool:
    """Whether it is a handler that an argument of the wrong type leads to."""
    if not isinstance(node, ast.ExceptHandler):
        return False
    return node.type is None or any(last_name(part) in _FROM_MISUSE for part in ast.walk(node.type))


def _attributes_needed(function: FunctionNode, parameter: str) -> Iterator[str]:
    for node in ast.walk(function):
        match node:
            case ast.Attribute(ast.Name(name), attribute) if name == parameter:
                yield attribute
            case ast.Call(ast.Name(name)) | ast.keyword("key", ast.Name(name)) if name == parameter:
                yield "__call__"
            case (
                ast.For(_, ast.Name(name))
                | ast.comprehension(_, ast.Name(name))
                | ast.Compare(_, [ast.In() | ast.NotIn()], [ast.Name(name)])
            ) if name == parameter:
                yield "__iter__"


def _is_declared(value: Any, declared: Declared, given: list[Any]) -> bool:
    """Whether it is like a sample of the declared types, or like a value that a caller gives all the same."""
    examples = [*(_sampled(sample["code"]) for sample in declared["samples"]), *given]
    if "Literal" in declared["types"]:
        return value in examples or type(value).__name__ in declared["types"]
    if _type_of(value) is object:
        return (
            not declared["samples"] or object in map(_type_of, examples[: len(declared["samples"])]) or value in given
        )
    if isinstance(value, Converted) or any(sample["is_guess"] for sample in declared["samples"]):
        return _type_of(value) in map(_type_of, examples)  # nothing is known of what it holds, or is to hold
    return _is_like(value, examples)


def _is_like(value: Any, examples: list[Any]) -> bool:
    """Whether some example has its type, and those examples have the types of all that it holds."""
    kind = type(value)
    alike = [each for each in examples if type(each) is kind or (kind is int and type(each) is float)]
    if not (alike and kind in (list, tuple, set, dict)):
        return bool(alike)
    parts = [part for each in alike for part in (each.values() if kind is dict else each)]
    return all(_is_like(part, parts) for part in (value.values() if kind is dict else value))


_sampled = functools.lru_cache(maxsize=4096)(sample_value)


def _value_at(place: Place) -> Any:
    maker = place.code.partition("(")[0]
    return Converted(maker) if place.value is NOT_LITERAL and maker in _MADE and maker != place.code else place.value


def _likely_value_at(place: Place) -> Any:
    """For a caller's own code. A variation's is not judged by its looks, since any object may act as another."""
    if (value := _value_at(place)) is not NOT_LITERAL:
        return value
    if re.fullmatch(r"(\w+\.)*[A-Z]\w*\(.*\)|lambda\b.*", place.code):
        return Converted("object")
    return Converted("list") if re.fullmatch(r"\[.*\]", place.code) else NOT_LITERAL


def _class_or_value_at(place: Place) -> Any:
    made = re.fullmatch(r"([A-Z]\w*)\(.*\)", place.code) if place.value is NOT_LITERAL else None
    return Converted(made[1]) if made else _likely_value_at(place)


def _variables_in(outcome: Outcome) -> Iterator[tuple[str, Any]]:
    """Each variable and fixture, with a value of its type."""
    for name, view in outcome.items():
        if name.removeprefix("self.").isidentifier() and view is not None:
            yield name, Converted(view[1] if view[0] in ("items", "dict") else "object") if type(view) is list else view


def _type_of(value: Any) -> type:
    if isinstance(value, Converted):
        return _MADE.get(value.name, object)
    return object if value is NOT_LITERAL else type(value)


def _kin_of(kind: type) -> frozenset[type]:
    return next((frozenset(kin) for kin in _KIN if kind in kin), frozenset({kind}))


def _is_kin(kind: type, values: list[Any]) -> bool:
    return not _kin_of(kind).isdisjoint(map(_type_of, values))
