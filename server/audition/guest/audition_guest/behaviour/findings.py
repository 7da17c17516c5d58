"""What the programs did on one input, as words to read and as tests to keep."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Sequence
from typing import Any

from .copies import Case, thaw
from .normal_forms import ITEMS, alike, normal_form, tabular
from .programs import CallResult, Programs
from .search import Witness
from .shrinking import is_default
from .trials import Behaviour, Partition, partition
from .writing import SourceWriter

Document = dict[str, Any]
_MAX_SHOWN = 300
_MAX_TEST = 3_000
# Behind any other decorator, a caller may not get what the function itself returns.
_TRANSPARENT = {"staticmethod", "classmethod", "cache", "lru_cache", "override", "final", "abstractmethod"}
_PROPERTIES = {"property", "cached_property"}


def of_witness(programs: Programs, witness: Witness, seen: Sequence[Behaviour]) -> Document:
    before = thaw(witness.frozen)
    changed = [name for name in before if witness.by_effects and any(_changes(each, before, name) for each in seen)]

    def call(writer: SourceWriter, watched: Sequence[str]) -> tuple[str, dict[str, str]]:
        variables = {}
        for name in watched:
            is_self = programs.classes and name == programs.parameters[0]
            variable = "subject" if is_self or name == programs.name else name
            variables[name] = writer.bind(variable, writer.value(before[name]))
        return _call(programs, before, variables, writer), variables

    return _finding(programs, call, changed, witness.by_effects, seen, witness.sides, witness.unstable)


def of_expression(programs: Programs, text: str, by_place: dict[int, Behaviour]) -> Document:
    def call(writer: SourceWriter, _: Sequence[str]) -> tuple[str, dict[str, str]]:
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Name) and node.id in vars(programs.module):
                writer.member(programs.module.__name__, node.id)
        return text, {}

    places, seen = list(by_place), list(by_place.values())
    found = _finding(programs, call, [], True, seen, partition([each[2:] for each in seen]), frozenset())
    for result in found["results"]:
        result["programs"] = [places[index] for index in result["programs"]]
    return found


def _finding(
    programs: Programs,
    call: Callable[[SourceWriter, Sequence[str]], tuple[str, dict[str, str]]],
    changed: list[str],
    by_effects: bool,
    seen: Sequence[Behaviour],
    sides: Partition,
    unstable: frozenset[int],
) -> Document:
    endings = [each.ending for each in seen]
    prints = by_effects and any(ending.printed and ending.value is None for ending in endings)
    results: list[Document] = []
    for first in dict.fromkeys(sides):
        writer = SourceWriter(programs.named, statements=True)
        text, variables = call(writer, changed)
        lines = _assertions(_finished(text, endings, writer), seen[first], variables, prints, writer)
        body = "\n".join((*writer.setup, *lines))
        is_usable = writer.exact and first not in unstable and len(body) <= _MAX_TEST
        shown = "varies from call to call" if first in unstable else _shown(programs, seen[first], changed, prints)
        shown = shown if len(shown) <= _MAX_SHOWN else f"{shown[:_MAX_SHOWN]}..."
        if twins := sum(
            result["shown"].startswith(shown) and result["shown"][len(shown) :][:2] in ("", " (") for result in results
        ):
            shown += f" (variant {twins + 1})"
        results.append(
            {
                "shown": shown,
                "programs": [place for place, side in enumerate(sides) if side == first],
                "check": {"body": body, "imports": sorted(writer.imports)} if is_usable else None,
            }
        )
    writer = SourceWriter(programs.named)
    return {"call": _finished(call(writer, ())[0], endings, writer)[:_MAX_TEST], "results": results}


def _changes(seen: Behaviour, before: Case, name: str) -> bool:
    return seen.effects is not None and not alike(normal_form(seen.after[name]), normal_form(before[name]))


def _call(programs: Programs, case: Case, variables: dict[str, str], writer: SourceWriter) -> str:
    def written(name: str) -> str:
        return variables.get(name) or writer.value(case[name])

    decorators = {text.partition("(")[0].rpartition(".")[2] for text in programs.decorators}
    writer.exact &= decorators <= _TRANSPARENT | _PROPERTIES
    parameters = list(programs.signature.parameters.values())
    if programs.classes and "staticmethod" not in decorators and parameters:
        callee = f"{written(parameters.pop(0).name)}.{programs.attribute_name}"
    else:
        callee = writer.member(programs.module.__name__, ".".join((*programs.classes, programs.attribute_name)))
    if decorators & _PROPERTIES:
        return callee
    in_order = any(p.kind is p.VAR_POSITIONAL and case[p.name] for p in parameters)
    arguments: list[str] = []
    for parameter in parameters:
        name, value, kind = parameter.name, case[parameter.name], parameter.kind
        if kind is parameter.VAR_POSITIONAL:
            arguments += [f"*{variables[name]}"] if name in variables else map(writer.value, value)
        elif kind is parameter.VAR_KEYWORD:
            arguments += [f"**{written(name)}"] if value else []
        elif kind is parameter.POSITIONAL_ONLY or (
            kind is not parameter.KEYWORD_ONLY and (in_order or parameter.default is parameter.empty)
        ):
            arguments.append(written(name))
        elif name in variables or not is_default(name, case, programs.defaults):
            arguments.append(f"{name}={written(name)}")
    return f"{callee}({', '.join(arguments)})"


def _finished(call: str, endings: Sequence[CallResult], writer: SourceWriter) -> str:
    """The call, with what it takes to get a value from it."""
    kinds = {ending.listed for ending in endings}
    if any(ending.awaited for ending in endings):
        writer.imports.add("import asyncio")
        call = f"asyncio.run({call})"
    if "async" in kinds:
        writer.imports.add("import asyncio")
        writer.setup.append("async def listed(items):\n    return [item async for item in items]")
        writer.exact &= all(len(ending.value or ()) < ITEMS for ending in endings)
        return f"asyncio.run(listed({call}))"
    if any(ending.listed and len(ending.value or ()) == ITEMS for ending in endings):
        writer.imports.add("from itertools import islice")
        call = f"islice({call}, {ITEMS})"
    return f"list({call})" if "iterator" in kinds else call


def _shown(programs: Programs, seen: Behaviour, changed: Sequence[str], prints: bool) -> str:
    if seen.ending.error is not None:
        return f"raises {type(seen.ending.error).__name__}"
    writer = SourceWriter(programs.named)
    effects = [f"leaving {name} as {writer.value(seen.after[name])}" for name in changed]
    return ", ".join((writer.value(seen.ending.value), *effects, *[f"printing {seen.ending.printed!r}"] * prints))


def _assertions(call: str, seen: Behaviour, variables: dict[str, str], prints: bool, writer: SourceWriter) -> list[str]:
    if (error := seen.ending.error) is not None:
        writer.imports.add("import pytest")
        # A class that only a candidate defines cannot be imported while another stands in its place.
        public = next(kind for kind in type(error).__mro__ if _is_importable(kind))
        return [f"with pytest.raises({writer.name(public)}):\n    {call}"]
    lines = [_equality(call, seen.ending.value, writer)]
    lines += [_equality(variable, seen.after[name], writer) for name, variable in variables.items()]
    return lines + [f"assert capsys.readouterr().out == {seen.ending.printed!r}"] * prints


def _is_importable(kind: type) -> bool:
    writer = SourceWriter({})
    writer.name(kind)
    return writer.exact


def _equality(subject: str, value: Any, writer: SourceWriter) -> str:
    if value is None:
        return f"assert {subject} is None"
    if table := tabular(value):
        subject, value = subject if table[0] == "item()" else f"{subject}.{table[0]}", table[1]
    elif not _has_equality(value) and getattr(value, "__dict__", None):
        subject, value = f"vars({subject})", vars(value)
    parts = list(value.values()) if type(value) is dict else value if type(value) in (list, tuple) else [value]
    is_flat = not any(isinstance(part, (list, tuple, dict, set)) for part in parts)
    if is_flat and any(type(part) is float and float(f"{part:.6g}") != part for part in parts):
        writer.exact &= all(type(part) is float or _has_equality(part) for part in parts)
        writer.imports.add("import pytest")
        nan = ", nan_ok=True" * any(part != part for part in parts)
        return f"assert {subject} == pytest.approx({writer.value(value)}, rel=1e-9, abs=1e-9{nan})"
    writer.exact &= _has_equality(value)
    return f"assert {subject} == {writer.value(value)}"


def _has_equality(value: Any) -> bool:
    if type(value) in (list, tuple, set, dict):
        return all(map(_has_equality, value.values() if type(value) is dict else value))
    if isinstance(value, float):
        return not math.isnan(value)
    is_by_content = any("__eq__" in vars(base) for base in type(value).__mro__[:-1]) and tabular(value) is None
    return is_by_content or value is None or hasattr(value, "__qualname__") or hasattr(type(value), "__members__")
