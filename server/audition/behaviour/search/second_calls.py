"""A call made again. That shows what the first left behind: a mutable default, a shared list, a spent generator."""

import ast
import re
from collections.abc import Iterator
from itertools import islice

from audition.behaviour import steps as program
from audition.behaviour.search.handles import RESULT
from audition.behaviour.search.hosts import Host
from audition.guest.audition_guest.behaviour.messages import View
from audition.model.agreement import Trial

_MOST_CHANGES = 3  # of a result, and of the arguments
_MAX_DEPTH = 2
_FILLING = {"list": "{}.append(1)", "set": "{}.add(1)", "dict": "{}['key'] = 1"}


def repeated(host: Host) -> Iterator[Trial]:
    """On the same objects, and on new ones."""
    if not program.opens_block(last := host.steps[-1]):
        yield host.with_steps(*host.steps, last)
        again = (step for step in host.steps if not (program.is_import(step) or program.asks_for_a_fixture(step)))
        yield host.with_steps(*host.steps, *again)


def after_changes(host: Host) -> Iterator[Trial]:
    """After the caller has changed the result or an argument, which shows where a copy is missing."""
    *before, last = host.steps
    match program.parsed(last):
        case ast.Expr():
            result, view, first, again = RESULT, host.results[0], f"{RESULT} = {last}", last
        case ast.Assign([ast.Name(result)], value):
            view, first, again = host.outcome.get(result), last, ast.unparse(value)
        case _:
            return
    for change in islice(_changes(result, view), _MOST_CHANGES):
        yield host.with_steps(*before, first, change, again)
    arguments = sorted(program.names_in(last).read & host.outcome.keys() - {result})
    plain = (name for name in arguments if _container_in(host.outcome[name]))
    for change in islice((change for name in plain for change in _changes(name, host.outcome[name])), _MOST_CHANGES):
        yield host.with_steps(*before, first, change, again)


def _changes(code: str, view: View, depth: int = 0) -> Iterator[str]:
    """For each list, set or dict that a caller can get to from `code`, a step that changes it."""
    if container := _container_in(view):
        yield f"{code}.clear()" if view[2] else _FILLING[container].format(code)
    for part, inside in _parts(code, view) if depth < _MAX_DEPTH else ():
        yield from _changes(part, inside, depth + 1)


def _container_in(view: View) -> str | None:
    match view:
        case ["items" | "dict", str(kind), _] if kind in _FILLING:
            return kind
    return None


def _parts(code: str, view: View) -> Iterator[tuple[str, View]]:
    match view:
        case ["items", "list" | "tuple", [first, *_]]:
            yield f"{code}[0]", first
        case ["dict", _, dict(parts)]:
            yield from ((f"{code}[{key}]", part) for key, part in parts.items() if re.fullmatch(r"'\w*'|\d+", key))
        case ["object", _, dict(parts), *_]:
            yield from ((how.format(code), part) for how, part in parts.items() if re.fullmatch(r"\{\}\.\w+", how))
