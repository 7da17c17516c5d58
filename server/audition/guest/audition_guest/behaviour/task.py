"""The job that compares programs. It runs once pytest has collected, so the project is set up as for its tests."""

from __future__ import annotations

import ast
import base64
import contextlib
import functools
import json
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import channel
from ..own_tests import import_target
from . import findings
from .copies import Case, thaw
from .findings import Document
from .limits import Guard, supervise
from .normal_forms import alike
from .programs import Programs
from .search import Witness, WitnessSearch
from .traits import Plausibility
from .trials import Behaviour, Trials, behaviour, partition
from .variation import Variation, allowed_by

_SECONDS = 8
_EXAMPLES = 40
_FINDINGS = 16
_FUEL = 200_000
_MISTAKES = (NameError, TypeError, AttributeError, ImportError)


def run(session: object, target: Path) -> bool:
    task, module = channel.read("given"), import_target(target)

    def answer(document: Document) -> None:
        Path(channel.FOLDER, "answer").write_bytes(json.dumps(document, ensure_ascii=False).encode(errors="replace"))

    supervise(functools.partial(observe, module, task, answer), _SECONDS)
    return True


def observe(module: ModuleType, task: Document, answer: Callable[[Document], None], guard: Guard) -> None:
    random.seed(0)
    programs = guard.attempt(lambda: Programs(module, task, guard), 5)
    if programs is None:
        answer({"obstacle": "its versions cannot be loaded side by side"})
    elif task["calls"]:
        answer({"findings": [found for call in task["calls"] if (found := _evaluated(programs, call, guard))]})
    else:
        answer(_compared(programs, task, guard))


def _evaluated(programs: Programs, call: str, guard: Guard) -> Document | None:
    """These programs are untested, so one that hangs or is plainly broken is just left out."""

    def steady(place: int) -> Behaviour | None:
        programs.fuel = _FUEL
        first, second = (behaviour(programs.evaluate(place, call), {}) for _ in range(2))
        is_broken = first.ending.is_accident and isinstance(first.ending.error, _MISTAKES)
        return first if alike(first[2:], second[2:]) and not is_broken else None

    tried = {place: guard.attempt(functools.partial(steady, place), 0.5) for place in range(len(programs))}
    seen = {place: each for place, each in tried.items() if each}
    return guard.attempt(lambda: findings.of_expression(programs, call, seen), 1) if seen else None


def _compared(programs: Programs, task: Document, guard: Guard) -> Document:
    frozen = sorted(set(map(base64.b64decode, task["recorded"].split())), key=lambda case: (len(case), case))
    if len(frozen) > _EXAMPLES:  # the smallest, and a spread of the others
        frozen = frozen[: _EXAMPLES // 2] + random.sample(frozen[_EXAMPLES // 2 :], _EXAMPLES // 2)
    thawed = (guard.attempt(functools.partial(thaw, case), 2) for case in frozen)
    examples = [*(case for case in thawed if case is not None), *_mentioned(programs, task["mentioned"])]
    if not examples:
        return {"obstacle": "the tests give it arguments that cannot be copied"}
    text = task["docstring"]
    constants = [
        *programs.constants,
        *map(int, re.findall(r"\b\d{1,9}\b", text)),
        *re.findall(r"['\"](.+?)['\"]", text),
    ]
    offered = {name: list(_offered(programs, name)) for name in programs.parameters}
    trials = Trials(programs, guard)
    plausibility = guard.attempt(
        lambda: Plausibility(text, [*examples, {**examples[0], **programs.defaults}]), 2
    ) or Plausibility(text, ())
    search = WitnessSearch(trials, guard, plausibility, task["has_current"])
    if variation := guard.attempt(lambda: Variation(examples, constants, offered), 2):
        search.explore(examples, variation)
    search.shrink()
    if not search.inputs:
        return {"obstacle": "no call gave a result that can be compared"}

    def described(witness: Witness) -> Document:
        return findings.of_witness(programs, witness, trials.unguarded(witness.frozen))

    witnesses = search.witnesses()
    found = [guard.attempt(functools.partial(described, witness), 1) for witness in witnesses[:_FINDINGS]]
    classes = partition([[witness.sides[place] for witness in witnesses] for place in range(len(programs))])
    return {"inputs": search.inputs, "findings": list(filter(None, found)), "classes": classes}


def _mentioned(programs: Programs, calls: list[str]) -> Iterator[Case]:
    for text in () if programs.classes else calls:
        with contextlib.suppress(Exception):  # its arguments are not literals, or do not fit
            call: Any = ast.parse(text, mode="eval").body
            named = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
            bound = programs.signature.bind(*map(ast.literal_eval, call.args), **named)
            bound.apply_defaults()
            yield dict(bound.arguments)


def _offered(programs: Programs, name: str) -> list[Any]:
    """The values that a parameter's annotation and default suggest."""
    parameter = programs.signature.parameters[name]
    values = [programs.defaults[name]] if name in programs.defaults else []
    if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        with contextlib.suppress(Exception):  # it names something that only a type checker can see
            values += allowed_by(programs.annotation(name))
    return values
