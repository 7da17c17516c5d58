"""The places in a step where a value is given, each named for what it is given to."""

import ast
import functools
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from audition.behaviour import steps as program
from audition.behaviour.compared import Compared
from audition.guest.audition_guest.behaviour.messages import Signature
from audition.python.locate import Function
from audition.python.nodes import last_name
from audition.python.text import parse

NOT_LITERAL = object()
# A call of one of these only changes the type of a value that is meant for the call around it.
CONVERSIONS = {"iter": "", "Decimal": "from decimal import Decimal", "Path": "from pathlib import Path"}
MAX_LITERAL = 3_000
_SPELLED_OUT = 12  # equal items. More are written as a product


class Converted(NamedTuple):
    """Stands for a value of a type that no literal has."""

    name: str


class Place(NamedTuple):
    start: int  # in the text of its step
    where: str  # `callee:parameter`, or `=variable`
    code: str
    value: Any  # NOT_LITERAL unless it is one

    @property
    def is_literal(self) -> bool:
        return self.value is not NOT_LITERAL and not isinstance(self.value, Converted)


class Places:
    """Knows the parameters of what the project defines, so that `f(1)` and `f(n=1)` are the same place."""

    def __init__(self, compared: Compared, signatures: dict[str, Signature]) -> None:
        self.compared, self.signatures = compared, dict(signatures)
        self.callees = {callee_of(function) for function in compared.shared.values()}
        for function in compared.shared.values():  # where several methods share a name, the compared one has it
            if function.classes and (own := signatures.get(f"{function.classes[-1].name}.{function.syntax.name}")):
                self.signatures[callee_of(function)] = own
        self.of = functools.lru_cache(maxsize=8192)(self._of)
        self._of_trial = functools.lru_cache(maxsize=1024)(self._named_for_their_use)

    def of_trial(self, steps: Sequence[str]) -> list[tuple[int, Place]]:
        """Every place, with its step's number. A variable's value is named for the first call that gets it."""
        return self._of_trial(tuple(steps))

    def is_a_parameter(self, where: str) -> bool:
        """Whether a known signature names it. Any other name is the caller's own choice."""
        callee, _, name = where.partition(":")
        signature = self.signatures.get(callee)
        return signature is not None and name.rstrip("[]") in (*signature["in_order"], *signature["options"])

    def replaced(self, step: str, place: Place, code: str) -> str:
        before, after = step[: place.start], step[place.start + len(place.code) :]
        is_loose = place.where == "operator:operand" and not re.fullmatch(r"[\w.]+|'[^']*'", code)
        has_brackets = before.endswith("(") and after.startswith(")")
        # A generator that is a call's only argument has the call's brackets for its own.
        takes_the_calls = place.code.startswith("(") and re.search(r"[\w)\]]$", before)
        return (
            f"{before}({code}){after}" if takes_the_calls or (is_loose and not has_brackets) else before + code + after
        )

    def with_equals_replaced(self, steps: Sequence[str], place: Place, code: str) -> program.Steps:
        """The steps with `code` at every place that holds the same code as `place`."""
        changed = list(steps)
        # The last first, since a value of another length moves the places after it.
        equals = [(number, other) for number, other in self.of_trial(steps) if other.code == place.code]
        for number, other in sorted(equals, key=lambda found: -found[1].start):
            changed[number] = self.replaced(changed[number], other, code)
        return tuple(changed)

    def _named_for_their_use(self, steps: program.Steps) -> list[tuple[int, Place]]:
        found = [(number, place) for number, step in enumerate(steps) for place in self.of(step)]
        passed = {f"={place.code}": place.where for _, place in reversed(found) if ":" in place.where}
        return [
            (number, place._replace(where=passed[place.where]) if place.where in passed else place)
            for number, place in found
        ]

    def _of(self, step: str) -> tuple[Place, ...]:
        if program.asks_for_a_fixture(step):
            return ()
        lines, places = step.encode(errors="surrogatepass").split(b"\n"), []

        def offset(line: int, column: int) -> int:
            """A tree counts columns in bytes."""
            return len(b"\n".join((*lines[: line - 1], lines[line - 1][:column])).decode(errors="surrogatepass"))

        for node, where, value in self._nodes(program.parsed(step), ""):
            start, end = offset(node.lineno, node.col_offset), offset(node.end_lineno or 1, node.end_col_offset or 0)
            places.append(Place(start, where, step[start:end], value))
        return tuple(places)

    def _nodes(self, node: ast.AST, where: str) -> Iterator[tuple[ast.expr, str, Any]]:
        value = value_of(node) if where else NOT_LITERAL
        if where and isinstance(node, ast.expr) and not isinstance(node, ast.Starred):
            yield node, where, value
        is_whole = value is not NOT_LITERAL and not (isinstance(value, Converted) and isinstance(node, ast.Call))
        if is_whole or isinstance(node, (ast.JoinedStr, ast.Name)):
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
                known = signature["in_order"] if (signature := self.signatures.get(name)) else ()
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
    return (
        function.classes[-1].name if function.classes and function.syntax.name == "__init__" else function.syntax.name
    )


def written(value: Any) -> str:
    """A literal's value as code."""
    match value:
        case float() if not math.isfinite(value):
            return f"float('{value}')"
        case list() | str() if len(value) > _SPELLED_OUT and value == value[:1] * len(value):
            return f"{written(value[:1])} * {len(value)}"
        case list():
            return f"[{', '.join(map(written, value))}]"
        case dict():
            return f"{{{', '.join(f'{written(key)}: {written(part)}' for key, part in value.items())}}}"
        case set() if value:
            return f"{{{', '.join(sorted(map(written, value)))}}}"
    return repr(value)


def sample_value(code: str) -> Any:
    return value_of(parse(f"({code})").body[0].value)  # type: ignore[attr-defined]


def value_of(node: ast.AST) -> Any:
    match node:
        case ast.Call(ast.Name("float"), [ast.Constant("nan" | "inf" | "-inf" as text)]):
            return float(text)
        case ast.Call(ast.Name(name)) if name in CONVERSIONS:
            return Converted(name)
        case ast.Name(name) if name in CONVERSIONS:  # a variation took the imported name for a variable
            return Converted("class")
        case ast.BinOp(ast.List([_]) | ast.Constant(str()) as once, ast.Mult(), ast.Constant(int(times))):
            value = value_of(once)
            if type(value) in (list, str) and len(value) == 1 and _SPELLED_OUT < times <= MAX_LITERAL:
                return value * times
        case ast.List([ast.BinOp() as item]) if type(value := value_of(item)) in (list, str):
            return [value]
        case ast.Name() | ast.Attribute() | ast.Subscript() | ast.Call():
            return NOT_LITERAL
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError):
        return NOT_LITERAL
    return value if value is not ... and len(repr(value)) <= MAX_LITERAL else Converted("large")
