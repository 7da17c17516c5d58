"""Values of the types that annotations declare, written as code. No constructor is run here."""

from __future__ import annotations

import ast
import collections.abc
import datetime
import decimal
import enum
import fractions
import inspect
import itertools
import pathlib
import sys
import types
import typing
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..parsing import parse
from . import kinds
from .messages import ANY_TYPE, Declared, Sample
from .writing import SourceWriter

_MOST_SAMPLES = 16
_MAX_DEPTH = 4
_NONE = type(None)
_UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))  # Python 3.9 has no `|` for types
_STANDARD_VALUES = (
    *(None, True, False, 2, 1.5, "ab", b"ab", bytearray(b"ab"), decimal.Decimal("1.5"), fractions.Fraction(1, 3)),
    *(datetime.date(2024, 1, 31), datetime.datetime(2024, 1, 31, 23, 30), datetime.time(23, 30)),
    *(datetime.timedelta(days=1, seconds=90), uuid.UUID(int=1), pathlib.Path("a/b.txt")),
)
# Each type of collection, with the code that makes one of some items. An abstract type gets every one that fits it.
_COLLECTIONS: dict[type, str] = {
    list: "[{}]",
    tuple: "({},)",
    set: "{{{}}}",
    frozenset: "frozenset([{}])",
    type(iter([])): "iter([{}])",
}
_ANY_ITEM = [Sample(code="2", imports=[], is_guess=True)]
_ANY_KEY = [Sample(code="'ab'", imports=[], is_guess=True)]


class Annotations:
    def __init__(self, own_classes: Mapping[str, type]) -> None:
        """A name that a module imports only for type checkers is looked up among `own_classes` and the usual ones."""
        usual = {type(value).__name__: type(value) for value in _STANDARD_VALUES} | {"Path": pathlib.Path}
        self._elsewhere = {**vars(typing), **vars(collections.abc), **usual, **own_classes}

    def declared(self, annotation: object, module: str) -> Declared:
        names = [_name_of(member) for member in self._members(annotation, module)]
        return Declared(types=list(dict.fromkeys(names)), samples=self._samples(annotation, module, 0))

    def _members(self, annotation: Any, module: str, depth: int = 0) -> Iterator[Any]:
        """The alternatives of a union, each without its quotes, aliases and other wrappers."""
        origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
        inside: Sequence[Any]
        if isinstance(annotation, (str, typing.ForwardRef)):
            inside = self._evaluated(annotation if isinstance(annotation, str) else annotation.__forward_arg__, module)
        elif origin in _UNIONS:
            inside = arguments
        elif origin is typing.Annotated or _name_of_form(origin) in ("Required", "NotRequired", "ReadOnly"):
            inside = arguments[:1]
        elif hasattr(annotation, "__supertype__"):  # a NewType
            inside = [annotation.__supertype__]
        elif type(annotation).__name__ == "TypeAliasType":
            inside = [annotation.__value__]
        else:
            yield _NONE if annotation is None else annotation
            return
        for member in inside:
            yield from self._members(member, module, depth + 1) if depth < 2 * _MAX_DEPTH else [Any]

    def _evaluated(self, text: str, module: str) -> list[Any]:
        """A union is taken apart first, so that one unknown name does not lose the others."""
        try:
            node = parse(text).body[0].value  # type: ignore[attr-defined]
            if isinstance(node, ast.BinOp):
                return [ast.unparse(node.left), ast.unparse(node.right)]
            return [eval(text, {**self._elsewhere, **vars(sys.modules[module])})]
        except Exception:  # an annotation may be any text, since Python never has to run it
            return [Any]

    def _samples(self, annotation: object, module: str, depth: int) -> list[Sample]:
        """The most ordinary comes first, and None last."""
        if depth > _MAX_DEPTH:
            return []
        members = sorted(self._members(annotation, module), key=lambda member: member is _NONE)
        rows = itertools.zip_longest(*(list(self._of_one_type(member, module, depth + 1)) for member in members))
        by_code = {sample["code"]: sample for row in rows for sample in row if sample}
        return list(by_code.values())[:_MOST_SAMPLES]

    def _of_one_type(self, annotation: Any, module: str, depth: int) -> Iterable[Sample]:
        kind, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
        if kind is typing.Literal:
            return _written(arguments)
        if _name_of(annotation) == ANY_TYPE:
            return [*_ANY_ITEM, *_ANY_KEY]
        if issubclass(kind, enum.Enum):
            return _written(list(kind))
        if issubclass(kind, dict) and hasattr(kind, "__total__"):
            return self._of_typed_dict(kind, depth)
        if kinds.own_classes(kind):
            return self._of_own_class(kind, depth)
        if kind is type:
            return _written(member for argument in arguments for member in self._members(argument, module))
        parts = [self._samples(part, module, depth) for part in arguments if part is not ...]
        if kind is collections.abc.Callable:
            return [_filled("lambda *given: {}", [result]) for result in (parts[-1] if parts else _ANY_ITEM)[:2]]
        if issubclass(dict, kind) and issubclass(kind, collections.abc.Mapping):
            keys, values = parts if len(parts) == 2 else (_ANY_KEY, _ANY_ITEM)
            return [*(_filled("{{{}: {}}}", pair) for pair in _varied([keys, values])), _filled("{{}}", [])]
        if kind is tuple and parts and ... not in arguments:
            return [_filled(f"({'{}, ' * len(parts)})", row) for row in _varied(parts)]
        standard = (value for value in _STANDARD_VALUES if type(value) is kind or _is_path(kind, value))
        return _written(standard) or _collections_of(kind, parts[0] if parts else _ANY_ITEM)

    def _of_typed_dict(self, kind: Any, depth: int) -> Iterator[Sample]:
        fields = {key: self._samples(inside, kind.__module__, depth) for key, inside in kind.__annotations__.items()}
        required = [key for key in fields if key in kind.__required_keys__]
        for keys in ([key for key in fields if fields[key] or key in required], required):
            template = "{{" + ", ".join(["{}: {}"] * len(keys)) + "}}"
            columns = [column for key in keys for column in (_written((key,)), fields[key])]
            rows = list(_varied(columns))
            yield from (_filled(template, row) for row in rows[: _MOST_SAMPLES - 1])

    def _of_own_class(self, kind: type, depth: int) -> Iterator[Sample]:
        """A call with only what the constructor requires. The search adds the rest, as it does to any call."""
        if inspect.isabstract(kind):
            subclasses: list[type] = type.__subclasses__(kind)
            yield from (sample for subclass in subclasses for sample in self._of_own_class(subclass, depth))
            return
        parameters = constructor_parameters(kind)
        required = [parameter for parameter in parameters if parameter.default is parameter.empty]
        required = [each for each in required if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        if any(parameter.annotation is parameter.empty for parameter in required):
            return
        given = ("{}" if each.kind is each.POSITIONAL_ONLY else f"{each.name}={{}}" for each in required)
        columns = [self._samples(parameter.annotation, kind.__module__, depth)[:1] for parameter in required]
        template = f"{{}}({', '.join(given)})"
        yield from (_filled(template, row) for row in _varied([_written((kind,)), *columns]))


def constructor_parameters(kind: type) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(kind).parameters.values())
    except Exception:  # it is written in C, or its metaclass refuses
        return []


def _name_of(annotation: Any) -> str:
    """ANY_TYPE for whatever says too little to rule a value out, as a protocol or a type variable does."""
    kind = typing.get_origin(annotation) or annotation
    if kind is typing.Literal:
        return "Literal"
    is_open = kind in (Any, object) or not isinstance(kind, type) or getattr(kind, "_is_protocol", False)
    return ANY_TYPE if is_open else str(kind.__name__)


def _name_of_form(form: object) -> str:
    """`typing` and `typing_extensions` each have their own, and older Pythons none."""
    return str(form).rpartition(".")[2]


def _is_path(kind: type, value: object) -> bool:
    return isinstance(value, pathlib.Path) and hasattr(kind, "__fspath__")


def _collections_of(kind: type, items: Sequence[Sample]) -> list[Sample]:
    makers = [code for made, code in _COLLECTIONS.items() if issubclass(made, kind)]
    if not (makers and items):
        return []
    pair, usual = _filled("{}, {}", [items[0], items[-1]]), makers[0]
    singles = [_filled(usual, [item]) for item in items]
    empty = [_filled("[]", [])] if issubclass(list, kind) else []
    return [singles[0], *(_filled(maker, [pair]) for maker in makers), *empty, *singles[1:]]


def _varied(columns: Sequence[Sequence[Sample]]) -> Iterator[list[Sample]]:
    """The first of each column, and then that row with one other value at a time. Nothing if a column is empty."""
    if not all(columns):
        return
    first = [column[0] for column in columns]
    yield first
    for at, column in enumerate(columns):
        yield from ([*first[:at], other, *first[at + 1 :]] for other in column[1:])


def _filled(template: str, parts: Sequence[Sample]) -> Sample:
    imports = sorted({line for part in parts for line in part["imports"]})
    code = template.format(*(part["code"] for part in parts))
    return Sample(code=code, imports=imports, is_guess=any(part["is_guess"] for part in parts))


def _written(values: Iterable[object]) -> list[Sample]:
    samples = []
    for value in values:
        writer = SourceWriter({}, may_build=False)
        code = writer.value(value)
        if writer.is_exact:
            samples.append(Sample(code=code, imports=sorted(writer.imports), is_guess=False))
    return samples
