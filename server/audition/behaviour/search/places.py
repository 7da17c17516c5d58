"""The places in a step where a value is given, each named for what it is given to."""

import ast
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from audition.behaviour import steps as program
from audition.behaviour.compared import Compared, decorators, defaults, is_public_method, parameters, takes_receiver
from audition.python.locate import Function, last_name

NOT_LITERAL = object()
# A call of one of these only changes the type of a value that is meant for the call around it.
CONVERSIONS = {"iter": "", "Decimal": "from decimal import Decimal", "Path": "from pathlib import Path"}
_MAX_LITERAL = 3_000


class Converted(NamedTuple):
    """Stands for a value of a type that no literal has."""

    name: str


class Place(NamedTuple):
    number: int  # among the places of its step
    where: str  # `callee:parameter`, or `=variable`
    code: str
    value: Any  # NOT_LITERAL unless it is one


@dataclass(frozen=True)
class Signature:
    in_order: tuple[str, ...]  # the parameters that can be given by position, without `self`
    options: tuple[str, ...]  # those that have a default and can be given by name
    takes_more: bool = False  # `*args`
    takes_any_name: bool = False  # `**kwargs`


@dataclass(eq=False)
class Places:
    """Knows the parameters of whatever the compared modules define, so that `f(1)` and `f(n=1)` are the same place."""

    compared: Compared
    functions: dict[str, Function] = field(default_factory=dict)  # by the name that calls it: a class's is `__init__`

    def __post_init__(self) -> None:
        everything = [
            function for module in self.compared.modules[0].values() for function in module.functions.values()
        ]
        for function in (*everything, *self.compared.shared.values()):
            self.functions[callee_of(function)] = function
        self.methods = list(filter(is_public_method, everything))
        self.of = functools.lru_cache(maxsize=8192)(self._of)
        self.signature = functools.cache(self._signature)

    def of_trial(self, steps: Sequence[str]) -> Iterator[tuple[int, Place]]:
        """With the step of each. A variable's value is named for the first call that it is passed to."""
        found = [(number, place) for number, step in enumerate(steps) for place in self.of(step)]
        passed = {place.code: place.where for _, place in reversed(found) if ":" in place.where}
        for number, place in found:
            yield (
                number,
                place._replace(where=passed.get(place.where[1:], place.where)) if place.where[0] == "=" else place,
            )

    def replaced(self, step: str, number: int, code: str) -> str:
        """Raises SyntaxError if the code cannot stand there."""
        statement = program.freshly_parsed(step)
        old = [node for node, _ in self._nodes(statement, "")][number]
        new = ast.Name(code)  # which is unparsed as it stands, so the whole step is read again to tidy it
        statement = program.freshly_parsed(program.unparsed(_Replacing(old, new).visit(statement), like=step))
        return program.unparsed(statement, like=step)

    def _of(self, step: str) -> tuple[Place, ...]:
        nodes = enumerate(self._nodes(program.parsed(step), ""))
        return tuple(Place(number, where, ast.unparse(node), _value_of(node)) for number, (node, where) in nodes)

    def _signature(self, callee: str) -> Signature | None:
        if (function := self.functions.get(callee)) is None or "property" in decorators(function):
            return None
        given = function.node.args
        in_order = [parameter.arg for parameter in (*given.posonlyargs, *given.args)][takes_receiver(function) :]
        options = [
            p.arg for p in parameters(function.node) if p.arg in defaults(function.node) and p not in given.posonlyargs
        ]
        bases = function.classes[-1].bases if given.kwarg and function.node.name == "__init__" else ()
        inherited = (self.signature(name) for name in map(last_name, bases) if name != callee)
        options += (name for base in inherited if base for name in base.options)
        return Signature(tuple(in_order), tuple(dict.fromkeys(options)), bool(given.vararg), bool(given.kwarg))

    def _nodes(self, node: ast.AST, where: str) -> Iterator[tuple[ast.expr, str]]:
        if where and isinstance(node, ast.expr) and not isinstance(node, ast.Starred):
            yield node, where
        if isinstance(node, ast.JoinedStr) or (
            where and _value_of(node) is not NOT_LITERAL and not isinstance(node, ast.Call)
        ):
            return
        named = dict(self._children(node, where))
        for child in ast.iter_child_nodes(node):
            yield from self._nodes(child, named.get(child, ""))

    def _children(self, node: ast.AST, where: str) -> Iterator[tuple[ast.AST, str]]:
        match node:
            case ast.Call(ast.Name(name), [argument]) if name in CONVERSIONS and where:
                yield argument, where
            case ast.Call(callee, arguments, keywords):
                name = "__call__" if isinstance(callee, ast.Call) else last_name(callee)
                known = signature.in_order if (signature := self.signature(name)) else ()
                yield from ((a, f"{name}:{known[at] if at < len(known) else at}") for at, a in enumerate(arguments))
                yield from ((keyword, f"{name}:{keyword.arg or '**'}") for keyword in keywords)
            case ast.keyword(_, value) | ast.Starred(value) | ast.Await(value):
                yield value, where
            case (
                ast.Assign([target, *_], value)
                | ast.AugAssign(target, _, value)
                | ast.AnnAssign(target, _, ast.expr() as value)
            ):
                yield value, "[]:value" if isinstance(target, ast.Subscript) else f"={ast.unparse(target)}"
            case ast.Subscript(_, index):
                yield index, "[]:index"
            case ast.Slice():
                yield from ((part, "[]:bound") for part in ast.iter_child_nodes(node))
            case ast.BinOp() | ast.Compare():
                yield from ((part, "operator:operand") for part in ast.iter_child_nodes(node))
            case ast.List(items, ast.Load()) | ast.Tuple(items, ast.Load()) | ast.Set(items) | ast.Dict(_, items):
                yield from ((item, f"{where or 'list:'}[]") for item in items)
            case ast.Attribute(ast.Constant() as value) | ast.comprehension(_, value) | ast.For(_, value):
                yield value, "loop:items"
            case ast.Return(ast.expr() as value) | ast.Lambda(_, value):
                yield value, "callback:result"


def callee_of(function: Function) -> str:
    return function.classes[-1].name if function.classes and function.node.name == "__init__" else function.node.name


def written(value: Any) -> str:
    """A literal's value as code."""
    return (
        ast.unparse(ast.Constant(value))
        if type(value) is not set
        else f"{{{', '.join(sorted(map(written, value)))}}}"
        if value
        else "set()"
    )


def _value_of(node: ast.AST) -> Any:
    if isinstance(node, ast.Call):
        return (
            Converted(node.func.id) if isinstance(node.func, ast.Name) and node.func.id in CONVERSIONS else NOT_LITERAL
        )
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError):
        return NOT_LITERAL
    return value if value is not ... and len(repr(value)) <= _MAX_LITERAL else Converted("large")


class _Replacing(ast.NodeTransformer):
    def __init__(self, old: ast.expr, new: ast.expr) -> None:
        self._old, self._new = old, new

    def visit(self, node: ast.AST) -> Any:
        return self._new if node is self._old else self.generic_visit(node)
