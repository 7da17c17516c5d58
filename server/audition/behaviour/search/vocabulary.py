"""What the project's tests show of how its code is used. Variations are put together from this."""

import ast
import contextlib
import functools
import random
import re
from collections.abc import Iterable, Sequence
from typing import Any

from audition.behaviour import steps as program
from audition.behaviour.search.choices import Choices
from audition.behaviour.search.handles import Handle
from audition.behaviour.search.places import CONVERSIONS, NOT_LITERAL, Place, Places
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import Sample
from audition.python.nodes import last_name
from audition.python.text import parse

_LONGEST_TEXT = 1_000


class Vocabulary:
    def __init__(
        self, places: Places, seeds: Iterable[tuple[Steps, Sequence[Handle]]], files: Iterable[str], choices: Choices
    ) -> None:
        """`files` are the seeds' test files, whose other tests give values too."""
        self.choices = choices
        self.imports = {name: step for name, step in CONVERSIONS.items() if step}
        self.literals: list[tuple[str, Any]] = []  # each with its place
        self.texts: list[str] = []  # wherever they stand
        self.expressions: dict[str, list[str]] = {}  # by place, what is given there that is no literal
        self.keywords: dict[str, dict[str, None]] = {}  # by callee, the names that it is given
        self.uses: dict[str, list[tuple[str, str]]] = {}  # by class, steps that use such an object, and its variable
        self._places = places
        for steps, handles in seeds:
            self._learn_from_seed(steps, handles)
        for text in files:
            with contextlib.suppress(SyntaxError):  # it is written for a newer Python than Audition's
                self._learn_from_file(_texts_and_calls(text))
        for callee, signature in places.signatures.items():
            defaults = signature["options"].items()
            self.literals += ((f"{callee}:{name}", value) for name, value in defaults if value is not None)
            for name, declared in signature["declared"].items():
                self._learn_declared(f"{callee}:{name}", declared["samples"])

    def text_like(self, text: str, chance: random.Random) -> str:
        """From a sample of the tests' texts, the one whose shape is most like this text's."""
        shape = _shape(text)
        others = [other for other in chance.choices(self.texts or [""], k=25) if other != text] or [""]
        return max(others, key=lambda other: len(shape & _shape(other)) / (1 + len(shape | _shape(other))))

    def _learn_declared(self, where: str, samples: Sequence[Sample]) -> None:
        """Those that are no literals, such as an enum's members, and so need imports."""
        for sample in (sample for sample in samples if sample["imports"] and not sample["is_guess"]):
            self.expressions.setdefault(where, []).append(sample["code"])
            self.imports |= {name: step for step in sample["imports"] for name in program.names_in(step).bound}

    def _learn_from_seed(self, steps: Steps, handles: Sequence[Handle]) -> None:
        kinds = {handle.code: handle.kind for handle in handles}
        variables = {name for step in steps if not program.is_import(step) for name in program.names_in(step).bound}
        for step in steps:
            read, bound = program.names_in(step)
            self.imports |= dict.fromkeys(bound if program.is_import(step) else (), step)
            used = read & (variables | kinds.keys())
            if len(used) == 1 and (variable := min(used)) in kinds and not (bound or program.opens_block(step)):
                self.uses.setdefault(kinds[variable], []).append((step, variable))
            self._learn_keywords(ast.walk(program.parsed(step)))
        for _, place in self._places.of_trial(steps):
            if place.is_literal:
                self.literals.append((place.where, place.value))
            elif _stands_alone(place, variables):
                self.expressions.setdefault(place.where, []).append(place.code)

    def _learn_from_file(self, nodes: Sequence[ast.AST]) -> None:
        self._learn_keywords(nodes)
        for node in nodes:
            match node:
                case ast.Constant(str(text)) if len(text) <= _LONGEST_TEXT:
                    self.texts.append(text)
                case ast.Call(_, _, keywords):
                    given = ((keyword.arg, keyword.value) for keyword in keywords)
                    constants = ((name, value.value) for name, value in given if isinstance(value, ast.Constant))
                    self.literals += ((f"{last_name(node)}:{name}", value) for name, value in constants)

    def _learn_keywords(self, nodes: Iterable[ast.AST]) -> None:
        for call in (node for node in nodes if isinstance(node, ast.Call) and node.keywords):
            self.keywords.setdefault(last_name(call), {}).update({k.arg: None for k in call.keywords if k.arg})


@functools.lru_cache(maxsize=32)
def _texts_and_calls(file: str) -> list[ast.AST]:
    """The functions of a wide change share their test files."""
    return [node for node in ast.walk(parse(file)) if isinstance(node, ast.Constant | ast.Call)]


def _stands_alone(place: Place, variables: set[str]) -> bool:
    is_code = place.value is NOT_LITERAL and not place.where.startswith("[]:index")
    return is_code and variables.isdisjoint(re.findall(r"\w+", place.code))


def _shape(text: str) -> set[str]:
    """The text's runs of three characters, with all digits as one and all letters as one."""
    plain = re.sub(r"[^\W\d]+", "a", re.sub(r"\d", "0", text[:60]))
    return {f"^{plain}"[at : at + 3] for at in range(len(plain))}
