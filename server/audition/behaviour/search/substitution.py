"""Change a trial so that an operand in the compared code gets another value, wherever that operand may come from."""

import ast
import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from audition.behaviour import steps as program
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.places import MAX_LITERAL, Place, Places, written
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import attribute
from audition.python.nodes import last_name
from audition.python.text import parse

_SIZED = (str, bytes, list, tuple, set, dict)
_ONE_ITEM: dict[type, Any] = {str: "a", bytes: b"a", list: [1], tuple: (1,)}


class Code(NamedTuple):
    """A value that no literal has, such as a member of an enum or a date."""

    text: str
    imports: tuple[str, ...]

    def __repr__(self) -> str:
        return self.text


class Slot(NamedTuple):
    """An operand, as one trial gave it."""

    value: Any
    name: str  # of the variable, the attribute or the key that the code reads it from
    is_key: bool = False
    is_length: bool = False  # of what has that name


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


class Substitutions:
    def __init__(self, places: Places, test_files: Iterable[str]) -> None:
        self._places, self._test_files = places, test_files

    def of(self, entry: Entry, slot: Slot, wanted: Any) -> Iterator[Steps]:
        """The likeliest first. A number that stands nowhere in the trial may have been computed from one that does."""
        steps = entry.trial.steps
        imports = tuple(line for line in wanted.imports if line not in steps) if isinstance(wanted, Code) else ()
        with contextlib.suppress(SyntaxError):  # an earlier variation put something where it cannot stand
            direct = [*self._in_literals(steps, slot, wanted), *self._by_name(entry, slot, wanted)]
            yield from ((*imports, *changed) for changed in direct)
            if is_number(slot.value) and is_number(wanted):
                yield from _repeating(entry, wanted - slot.value)
                if not direct:
                    yield from self._shifted(steps, slot.value, wanted)

    def _in_literals(self, steps: Steps, slot: Slot, wanted: Any) -> Iterator[Steps]:
        found = self._places.of_trial(steps)
        for number, place in sorted(found, key=lambda each: not _is_named(each[1], slot.name)):
            values: Iterable[Any] = ()
            if place.is_literal:
                values = itertools.islice(_with_operand(place.value, slot, wanted), 2)
            if not slot.is_length and (_is_named(place, slot.name) or _is_written_as(place, slot.value)):
                values = list(values) or ([] if isinstance(wanted, list) else [wanted])
            for code in map(written, values):
                yield self._with(steps, number, place, code)
                if sum(other.code == place.code for _, other in found) > 1:  # a key means something where it recurs
                    yield self._places.with_equals_replaced(steps, place, code)

    def _by_name(self, entry: Entry, slot: Slot, wanted: Any) -> Iterator[Steps]:
        """As an option that a call lacks, or else as an attribute of an object."""
        steps = entry.trial.steps
        if slot.is_length:
            item = next((place.value for _, place in reversed(self._places.of_trial(steps)) if place.is_literal), 1)
            if (wanted := _resized([item], wanted)) is None:
                return
        code = written(wanted)
        yield from list(self._as_option(steps, slot, code)) or self._as_attribute(entry, slot.name, code)

    def _as_attribute(self, entry: Entry, name: str, code: str) -> Iterator[Steps]:
        steps, at = entry.trial.steps, _last_reaching(entry)
        bound_later = {variable for step in steps[at:] for variable in program.names_in(step).bound}
        for variable, view in entry.outcome_to_copy.items():
            is_at_hand = variable.replace(".", "_").isidentifier() and variable not in bound_later
            if is_at_hand and _has_attribute(view, name) and name in self._assignable:
                yield (*steps[:at], f"{variable}.{name} = {code}", *steps[at:])

    def _as_option(self, steps: Steps, slot: Slot, code: str) -> Iterator[Steps]:
        for number, step in enumerate(steps):
            for index, node in enumerate(ast.walk(program.parsed(step))):
                if isinstance(node, ast.Call) and (name := self._option_for(node, slot)):
                    statement = program.freshly_parsed(step)
                    call = list(ast.walk(statement))[index]
                    assert isinstance(call, ast.Call)
                    call.keywords.append(ast.keyword(name, ast.Name(code)))
                    yield (*steps[:number], program.unparsed(statement, like=step), *steps[number + 1 :])

    def _option_for(self, call: ast.Call, slot: Slot) -> str | None:
        if not (signature := self._places.signatures.get(last_name(call))):
            return None
        given = {*(keyword.arg for keyword in call.keywords), *signature["in_order"][: len(call.args)]}
        options = {name: default for name, default in signature["options"].items() if name not in given}
        if (name := slot.name.lstrip("_")) in options:
            return name
        if slot.is_key and signature["takes_any_name"] and slot.name.isidentifier() and slot.name not in given:
            return slot.name
        alike = (name for name, default in options.items() if default is not None and _is_same(default, slot.value))
        return None if slot.is_length else next(alike, None)

    def _shifted(self, steps: Steps, value: float, wanted: float) -> Iterator[Steps]:
        """As if the operand went with one of the trial's numbers or lengths: by a sum, a difference or a product."""
        for number, place in self._places.of_trial(steps):
            if place.is_literal:
                for changed in itertools.islice(_shifts(place.value, value, wanted), 6):
                    yield self._with(steps, number, place, written(changed))

    @functools.cached_property
    def _assignable(self) -> set[str]:
        return _assignable(self._places, self._test_files)

    def _with(self, steps: Steps, number: int, place: Place, code: str) -> Steps:
        return (*steps[:number], self._places.replaced(steps[number], place, code), *steps[number + 1 :])


def _with_operand(literal: Any, slot: Slot, wanted: Any) -> Iterator[Any]:
    """The literal, with the wanted value at each place in it where the operand's stands."""
    kind, value = type(literal), slot.value
    has_that_length = type(value) is int and kind in _SIZED and len(literal) == value and (slot.is_length or value > 1)
    if has_that_length and (resized := _resized(literal, wanted)) is not None:
        yield resized
    if not slot.is_length:
        yield from _in_place_of(literal, value, wanted)
    if kind is dict and slot.is_key and not slot.is_length and slot.name not in literal and value is None:
        yield {**literal, slot.name: wanted}
    if kind is dict and not slot.is_length and not isinstance(wanted, list):
        for renamed in (key for key in literal if _is_same(key, value)):
            yield {wanted if key == renamed else key: part for key, part in literal.items()}
    for key, part in sorted(_parts(literal), key=lambda each: each[0] != slot.name):
        yield from (_with_part(literal, key, changed) for changed in _with_operand(part, slot, wanted))


def _in_place_of(literal: Any, value: Any, wanted: Any) -> Iterator[Any]:
    if isinstance(value, list) and isinstance(wanted, list) and type(literal) in (list, tuple, set, dict):
        if len(literal) >= len(value) and all(item in literal for item in value if not isinstance(item, list)):
            if not isinstance(literal, dict):
                with contextlib.suppress(TypeError):  # a set cannot hold it
                    yield type(literal)(wanted)
            elif wanted:
                yield {**literal, wanted[-1]: next(iter(literal.values()), 1)}
    elif _is_same(literal, value):
        yield wanted
    elif isinstance(literal, str) and isinstance(value, str) and isinstance(wanted, str) and value:
        for found in re.finditer(re.escape(value), literal, re.IGNORECASE):
            yield literal[: found.start()] + wanted + literal[found.end() :]
    elif isinstance(literal, str) and is_number(value) and is_number(wanted):
        for found in re.finditer(r"[0-9]{1,30}" if isinstance(value, int) else r"[0-9]{1,30}(\.[0-9]+)?", literal):
            if float(found[0]) == value:
                yield f"{literal[: found.start()]}{wanted}{literal[found.end() :]}"


def _shifts(literal: Any, value: float, wanted: float) -> Iterator[Any]:
    if is_number(literal):
        scaled = [literal * wanted / value] if value else []
        for number in (literal + wanted - value, *scaled, literal - wanted + value):
            if is_number(number):
                yield round(number, None if isinstance(literal, int) else 6)
        return
    if type(literal) in _SIZED and (resized := _resized(literal, len(literal) + wanted - value)) is not None:
        yield resized
    for key, part in _parts(literal):
        yield from (_with_part(literal, key, changed) for changed in _shifts(part, value, wanted))


def _repeating(entry: Entry, times: float) -> Iterator[Steps]:
    """A count may be of the calls that came before, as with the items of a cart or the attempts to log in."""
    steps = entry.trial.steps
    if isinstance(times, int) and 0 < times <= MAX_LITERAL:
        for at, step in enumerate(steps[: _last_reaching(entry) + 1]):
            match program.parsed(step):
                case ast.Expr(ast.Call(ast.Attribute(ast.Name() | ast.Attribute()))):
                    yield (*steps[:at], f"for _ in range({times}):\n    {program.indented(step)}", *steps[at:])


def _resized(literal: Any, length: Any) -> Any:
    """None if it cannot be."""
    if type(length) is not int or not 0 <= length <= MAX_LITERAL:
        return None
    if isinstance(literal, dict | set):
        like = min(literal, key=repr, default="a")
        more = (f"{like}{number}" if isinstance(like, str) else number for number in itertools.count())
        keys = list(dict.fromkeys((*sorted(literal, key=repr), *itertools.islice(more, 2 * length))))[:length]
        if isinstance(literal, set):
            return set(keys)
        return {key: literal.get(key, literal.get(like, 1)) for key in keys}
    filled = literal or _ONE_ITEM[type(literal)]
    return (filled + filled[-1:] * length)[:length]


def _parts(literal: Any) -> list[tuple[Any, Any]]:
    """By key or by position."""
    if type(literal) is dict:
        return list(literal.items())
    return list(enumerate(literal[:20])) if type(literal) in (list, tuple) else []


def _with_part(literal: Any, key: Any, part: Any) -> Any:
    if isinstance(literal, dict):
        return {**literal, key: part}
    return type(literal)((*literal[:key], part, *literal[key + 1 :]))


def _is_same(one: Any, other: Any) -> bool:
    return (type(one) is type(other) or (is_number(one) and is_number(other))) and bool(one == other)


def _is_named(place: Place, name: str) -> bool:
    return bool(name) and re.split(r"[:=.]", place.where)[-1] == name.lstrip("_")


def _is_written_as(place: Place, value: Any) -> bool:
    return isinstance(value, Code) and place.code.endswith(value.text)


def _last_reaching(entry: Entry) -> int:
    return max(step for seen in entry.first for step in seen["reaching"])


def _has_attribute(view: Any, name: str) -> bool:
    match view:
        case ["object", _, *parts]:
            return any(attribute(name) in each for each in parts if isinstance(each, dict))
    return False


def _assignable(places: Places, test_files: Iterable[str]) -> set[str]:
    """The public attributes that a caller may set, without leaving the object at odds with itself.

    Those are the ones that tests set, and the ones that the code itself only ever gives one constant.
    """
    in_code: dict[str, list[ast.expr | None]] = {}
    for module in places.compared.modules[0].values():
        for name, value in _assignments(module.syntax):
            in_code.setdefault(name, []).append(value)
    names = {name for name, values in in_code.items() if len(values) == 1 and isinstance(values[0], ast.Constant)}
    for text in test_files:
        with contextlib.suppress(SyntaxError):  # it is written for a newer Python than Audition's
            names.update(name for name, _ in _assignments(parse(text)))
    return {name for name in names if not name.startswith("_")}


def _assignments(tree: ast.AST) -> Iterator[tuple[str, ast.expr | None]]:
    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Attribute(attr=name)], value) | ast.AnnAssign(ast.Attribute(attr=name), _, value):
                yield name, value
            case ast.AugAssign(ast.Attribute(attr=name)):
                yield name, None
