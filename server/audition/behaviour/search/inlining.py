"""Bring into a trial's own steps whatever its test takes from elsewhere, since only what stands there can be varied."""

import ast
import contextlib
import functools
import re
from collections.abc import Collection, Iterable, Iterator

from audition.behaviour import steps as program
from audition.behaviour.compared import parameters
from audition.behaviour.literals import is_plain, shown
from audition.behaviour.search.places import MAX_LITERAL
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import Outcome
from audition.python.nodes import FunctionNode, statements
from audition.python.text import parse, parse_statement

_LOADS = re.compile(r"\.read(_text|_bytes)?\(\)|dedent\(")
_LONGEST_HELPER = 800  # characters


def with_loads_named(test: FunctionNode) -> Iterator[ast.stmt]:
    """The test's statements. Where one passes `fixture("name")` to a call, that is first put into a variable."""
    fixtures = {parameter.arg for parameter in parameters(test)}
    for number, statement in enumerate(test.body):
        is_simple = isinstance(statement, ast.Assign | ast.Expr | ast.Assert)
        for call in [node for node in ast.walk(statement) if isinstance(node, ast.Call)] if is_simple else ():
            match call.args:
                case [ast.Call(ast.Name(name), [ast.Constant()], []) as load, *_] if name in fixtures:
                    yield parse_statement(f"{name}_{number} = {ast.unparse(load)}")
                    call.args[0] = ast.Name(f"{name}_{number}")
                    break
        yield statement


def with_data(steps: Steps, outcome: Outcome, fixtures: Collection[str]) -> Steps:
    """The steps with a literal for each plain value that came from a fixture or a file, as `outcome` saw it."""
    data = {name: shown(view) for name, view in outcome.items() if view and is_plain(view, False)}
    data = {name: code for name, code in data.items() if name.isidentifier() and len(code) <= MAX_LITERAL}
    found = [f"{name} = {data[name]}" for name in sorted(program.free_names(steps) & data.keys()) if name in fixtures]
    names = list(map(program.names_in, steps))
    for step, (read, bound) in zip(steps, names, strict=True):
        name = min(bound, default="")
        is_loaded = step.startswith(f"{name} = ") and (not read.isdisjoint(fixtures) or _LOADS.search(step))
        is_known = name in data and sum(name in own.bound for own in names) == 1
        found.append(f"{name} = {data[name]}" if is_loaded and is_known else step)
    return tuple(found)


@functools.lru_cache(maxsize=32)
def definitions_in(file: str) -> dict[str, str]:
    """By name, as a step, each short helper function and each constant of a test file."""
    found = {}
    with contextlib.suppress(SyntaxError):  # it is written for a newer Python than Audition's
        for node in parse(file).body:
            match node:
                case ast.FunctionDef(name, decorator_list=[]) if not name.startswith("test") and statements(node):
                    node.body = statements(node)
                    found[name] = ast.unparse(node)
                case ast.Assign([ast.Name(name)], ast.Constant() | ast.List() | ast.Dict() | ast.Tuple()):
                    found[name] = ast.unparse(node)
    return {name: step for name, step in found.items() if len(step) <= _LONGEST_HELPER}


@functools.lru_cache(maxsize=32)
def shared_objects_in(file: str) -> frozenset[str]:
    """The test file's variables that are made by a call, as a web client is, or that a set-up declares `global`."""
    found: set[str] = set()
    with contextlib.suppress(SyntaxError):  # it is written for a newer Python than Audition's
        module = parse(file)
        found.update(name for node in ast.walk(module) if isinstance(node, ast.Global) for name in node.names)
        for node in module.body:
            match node:
                case ast.Assign([ast.Name(name)], ast.Call()) if not name.isupper():
                    found.add(name)
    return frozenset(found)


def with_definitions(steps: Iterable[str], definitions: dict[str, str]) -> Steps:
    steps = tuple(steps)
    return (*(definitions[name] for name in sorted(program.free_names(steps) & definitions.keys())), *steps)
