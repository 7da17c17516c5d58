"""Smaller trials, which are easier to judge."""

import ast
import contextlib
import math
from collections.abc import Iterator
from typing import Any

from audition.behaviour import steps as program
from audition.behaviour.search.places import Places, written
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import END_OF_BLOCK


def effort(steps: Steps, places: Places) -> float:
    """Roughly how much there is to read."""
    literals = [place for _, place in places.of_trial(steps) if place.is_literal]
    code = sum(map(len, steps)) - sum(len(place.code) for place in literals)
    return code / 4 + 5 * len(steps) + sum(size(place.value) for place in literals)


def smaller(steps: Steps, places: Places) -> Iterator[Steps]:
    """Smaller forms of a trial. The ones that remove most come first."""
    earlier = [place for place, step in enumerate(steps) if step != END_OF_BLOCK]
    yield from (program.without(steps, set(earlier) - set(kept)) for kept in _shorter(earlier) if kept)
    for number, step in enumerate(steps):
        if program.asks_for_a_fixture(step):
            continue
        yield from _inlined(steps, number)
        yield from ((*steps[:number], plainer, *steps[number + 1 :]) for plainer in _plainer(step))
    found = [(number, place) for number, place in places.of_trial(steps) if place.is_literal]
    for number, place in found:
        equals = [(at, other) for at, other in found if other.code == place.code]
        for code in map(written, simpler(place.value)):
            yield (*steps[:number], places.replaced(steps[number], place, code), *steps[number + 1 :])
            if len(equals) > 1 and equals[0] == (number, place):  # values that must stay equal can only shrink together
                yield places.with_equals_replaced(steps, place, code)


def _inlined(steps: Steps, number: int) -> Iterator[Steps]:
    """With a variable that is used at most once replaced by its value."""
    match program.parsed(steps[number]):
        case ast.Assign([ast.Name(name)], value):
            later = [at for at in range(number + 1, len(steps)) if name in program.names_in(steps[at]).read]
            if not later:
                yield (*steps[:number], ast.unparse(value), *steps[number + 1 :])
            elif len(later) == 1 or isinstance(value, ast.Constant):
                changed = list(steps)
                for at in later:
                    statement = _Substituting(name, value).visit(program.freshly_parsed(steps[at]))
                    changed[at] = program.unparsed(statement, like=steps[at])
                yield program.without(changed, [number])


class _Substituting(ast.NodeTransformer):
    def __init__(self, name: str, value: ast.expr) -> None:
        self._name, self._value = name, value

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._value if node.id == self._name and isinstance(node.ctx, ast.Load) else node


def _plainer(step: str) -> Iterator[str]:
    """With an argument, an item or a member of a class left out, or only an inner part of an expression."""
    match program.parsed(step):
        case ast.Expr(
            ast.Call() | ast.Attribute() | ast.Subscript() | ast.Compare() | ast.BinOp() | ast.Tuple() as whole
        ):
            inner = (
                part for part in ast.walk(whole) if isinstance(part, ast.Call | ast.Subscript) and part is not whole
            )
            yield from map(ast.unparse, inner)
    for position, node in enumerate(ast.walk(program.parsed(step))):
        for field in ("keywords", "args", "elts", "body"):
            parts = getattr(node, field, None)
            for index in (
                range(len(parts))
                if isinstance(parts, list) and isinstance(node, ast.Call | ast.List | ast.ClassDef)
                else ()
            ):
                statement = program.freshly_parsed(step)
                del getattr(list(ast.walk(statement))[position], field)[index]
                with contextlib.suppress(SyntaxError):
                    program.parsed(shorter := program.unparsed(statement, like=step))
                    yield shorter


def size(value: Any) -> float:
    kind = type(value)
    if kind in (int, float):
        digits = len(repr(value)) / 2 if kind is float else 0
        return 1 + math.log10(1 + abs(value)) + digits + (value < 0) if abs(value) < 1e300 else 300
    if kind in (str, bytes):
        return 1 + len(value)
    if kind in (list, tuple, set, dict):
        return 1 + sum(2 + size(part) for part in ((*value, *value.values()) if kind is dict else value))
    return 2 if kind is bool else 1


def simpler(value: Any) -> Iterator[Any]:
    kind = type(value)
    if kind is bool:
        yield int(value)
    elif kind in (int, float) and abs(value) < 1e300:
        near = (0, 1, 2, 3, -1, -value, int(value / 10), int(value / 2), int(value), value - math.copysign(1, value))
        steps = (*near, round(value, 1), round(value, 2), value % 1 and 0.5)
        yield from (step for step in dict.fromkeys(map(kind, steps)) if size(step) < size(value))
    elif kind in (str, bytes):
        for gap in ("\n", " ") if kind is str else ():
            yield from map(gap.join, _shorter(value.split(gap))) if value.count(gap) > 1 else ()
        yield from _shorter(value)
    elif kind in (list, tuple, set):
        items = sorted(value, key=repr) if kind is set else list(value)
        yield from map(kind, _shorter(items))
        for at, item in enumerate(items):
            yield from (kind([*items[:at], step, *items[at + 1 :]]) for step in simpler(item))
    elif kind is dict:
        yield from map(dict, _shorter(list(value.items())))
        for key, part in value.items():
            yield from ({**value, key: step} for step in simpler(part))


def _shorter(items: Any) -> Iterator[Any]:
    width = (len(items) + 1) // 2
    while width:
        yield from (items[:start] + items[start + width :] for start in range(0, len(items), width))
        width //= 2
