"""Ways to put, in place of a class, a function or a method, another that callers use in the same way."""

import ast
import random
from collections.abc import Mapping, Sequence

from audition.behaviour import steps as program
from audition.behaviour.search.borrowing import Site, pick
from audition.behaviour.search.places import Places
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import Relative, Signature


class Siblings:
    def __init__(
        self, relatives: Mapping[str, Mapping[str, Sequence[Relative]]], places: Places, chance: random.Random
    ) -> None:
        self._relatives, self._places, self._chance = relatives, places, chance
        alike: dict[tuple[object, ...], list[str]] = {}
        for key, signature in places.signatures.items():
            kind, _, method = key.partition(".")
            if method and not method.startswith("_"):
                alike.setdefault((kind, *_shape(signature)), []).append(method)
        self._methods: dict[str, list[str]] = {}  # by name, the others of its class that take the same arguments
        for methods in alike.values():
            for method in methods:
                self._methods.setdefault(method, []).extend(other for other in methods if other != method)

    def other_class_or_function(self, steps: Steps, home: str) -> Steps | None:
        relatives = self._relatives.get(home, {})
        found = [
            (number, code)
            for number, step in enumerate(steps)
            if not program.is_import(step)
            for code in relatives
            if code in step and _nodes_of(code, program.parsed(step))
        ]
        if not found:
            return None
        number, code = self._chance.choice(found)
        others = relatives[code]
        # The nearest come first.
        other, statement = others[min(self._chance.randrange(len(others)) for _ in range(2))]
        site = Site(steps, number, program.freshly_parsed(steps[number]))
        site.replace(self._chance.choice(_nodes_of(code, site.statement)), ast.Name(other))
        return site.written([statement] if statement else [])

    def other_method(self, steps: Steps) -> Steps | None:
        match pick(steps, ast.Call, self._places, self._chance):
            case site, ast.Call(ast.Attribute() as method) if self._methods.get(method.attr):
                method.attr = self._chance.choice(self._methods[method.attr])
                return site.written([])
        return None


def _shape(signature: Signature) -> tuple[object, ...]:
    required = [name for name in signature["in_order"] if name not in signature["options"]]
    return *required, signature["takes_more"], signature["takes_any_name"]


def _nodes_of(code: str, statement: ast.stmt) -> list[ast.expr]:
    last = code.rpartition(".")[2]
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name | ast.Attribute))
    named = (node for node in names if (node.id if isinstance(node, ast.Name) else node.attr) == last)
    return [node for node in named if isinstance(node.ctx, ast.Load) and ast.unparse(node) == code]
