"""Calls of a function that no test calls, made from what the project says of its parameters.

A value is certain if an annotation declares it, a caller gives it, or it is a test's object of the declared class.
It is a guess if it only has the parameter's name in some test, or suits what the function does with it.
"""

import ast
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from audition.behaviour.compared import Compared, decorators, defaults, parameters, takes_receiver
from audition.behaviour.search.calling import steps_calling, variable_for
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.handles import RESULT, handles_in
from audition.behaviour.search.nearby import Nearby
from audition.behaviour.search.places import NOT_LITERAL, callee_of, sample_value, value_of
from audition.behaviour.search.suited import suited_value
from audition.behaviour.variables import with_helpers
from audition.guest.audition_guest.behaviour.messages import END_OF_BLOCK, MASK, Outcome, Ready, Sample, Signature
from audition.model.agreement import Trial
from audition.model.code import Target
from audition.model.turns import in_turns
from audition.python.locate import Function, Module
from audition.python.nodes import last_name

_BUILT_IN_METHODS = {name for kind in (str, list, dict, set) for name in dir(kind)}
_MOST_CALLERS = 3
_MOST_VALUES = 6  # for one parameter
_MAX_DEPTH = 2  # of constructors within constructors
_SHORTEST_TELLING_NAME = 3  # `x` means something else in every function


class FirstCall(NamedTuple):
    trial: Trial
    is_guess: bool


class FirstCalls:
    def __init__(self, compared: Compared, ready: Ready, nearby: Nearby) -> None:
        self._compared, self._nearby = compared, nearby
        self._signatures, self._imports = ready["signatures"], ready["imports"]

    def made(self, tests: Sequence[Entry]) -> Iterator[FirstCall]:
        """By themselves, and at the end of each of these tests, which have been run, with the objects that it has."""
        for target, module, function in self._compared.located(0):
            for entry_point in _entry_points(module, function):
                yield from self._calls(entry_point, Trial((), target.path), {})
                for test in (test for test in tests if len(test.first) > 1 and not test.hangs):
                    yield from islice(self._calls(entry_point, test.trial, test.outcome_to_copy), _MOST_VALUES)

    def _calls(self, function: Function, before: Trial, at_hand: Outcome) -> Iterator[FirstCall]:
        """With the first value for each parameter, and then with one other value at a time."""
        imports = self._imports.get(function.module.path, {})
        choices = self._choices(function, imports, at_hand)
        if not (all(choices.values()) and (imported := imports.get(function.name.partition(".")[0]))):
            return
        steps = list(before.steps)
        while steps and steps[-1] == END_OF_BLOCK:  # such as a session, which is of use only while it is open
            steps.pop()
        first = {name: values[0] for name, values in choices.items()}
        others = in_turns([{**first, name: value} for value in values[1:]] for name, values in choices.items())
        for given in (first, *others):
            needed = sorted({imported, *(line for value in given.values() for line in value["imports"])})
            call = steps_calling(function, {name: value["code"] for name, value in given.items()})
            trial = Trial((*needed, *steps, *call), before.home, before.in_test)
            yield FirstCall(trial, any(value["is_guess"] for value in given.values()))

    def _choices(self, function: Function, imports: dict[str, str], at_hand: Outcome) -> dict[str, list[Sample]]:
        """For each parameter that needs a value, some to try. The search gives values to the others."""
        node, choices = function.syntax, dict[str, list[Sample]]()
        optional = {*defaults(node), *(starred.arg for starred in (node.args.vararg, node.args.kwarg) if starred)}
        names = [parameter.arg for parameter in parameters(node) if parameter.arg not in optional]
        if takes_receiver(function) and names:
            choices[names.pop(0)] = self._receivers(function, imports, at_hand)
        key = f"{function.classes[-1].name}.{node.name}" if function.classes else node.name
        for name in names:
            found = self._values(callee_of(function), self._signatures.get(key), name, imports, at_hand, depth=0)
            choices[name] = _best([*found, *_guessed(suited_value(node, name))])
        return choices

    def _receivers(self, function: Function, imports: dict[str, str], at_hand: Outcome) -> list[Sample]:
        owner = ".".join(each.name for each in function.classes)
        if function.syntax.name in ("__init__", "__new__") or "classmethod" in decorators(function):
            return [_certain(owner)]
        # A subclass that inherits the method has its signature too.
        kinds = {key.partition(".")[0] for key in self._signatures if key.endswith(f".{function.syntax.name}")}
        objects = _objects_in(at_hand, {owner, *kinds})
        return _best([*objects, *self._constructions(owner, function.module, imports, depth=0)])

    def _constructions(self, kind: str, module: Module | None, imports: dict[str, str], depth: int) -> Iterator[Sample]:
        """As the project's own code makes such an object, and as its constructor's parameters suggest."""
        for call in self._calls_of(kind):
            yield from _standing_alone(ast.Call(ast.Name(kind), call.args, call.keywords), imports)
        signature = self._signatures.get(kind)
        constructor = module.functions.get(f"{kind}.__init__") if module else None
        required = [name for name in signature["in_order"] if name not in signature["options"]] if signature else []
        arguments = []
        for name in required:
            suited = suited_value(constructor.syntax, name) if constructor else None
            values = _best([*self._values(kind, signature, name, imports, {}, depth + 1), *_guessed(suited)])
            if not values:
                return
            arguments.append(values[0])
        if imported := imports.get(kind.partition(".")[0]):
            yield Sample(
                code=f"{kind}({', '.join(argument['code'] for argument in arguments)})",
                imports=[imported, *(line for argument in arguments for line in argument["imports"])],
                is_guess=any(argument["is_guess"] for argument in arguments),
            )

    def _values(
        self, callee: str, signature: Signature | None, name: str, imports: dict[str, str], at_hand: Outcome, depth: int
    ) -> Iterator[Sample]:
        declared = signature["declared"].get(name) if signature else None
        if declared:
            yield from _objects_in(at_hand, set(declared["types"]))
        for call in self._calls_of(callee):
            if argument := _argument_of(call, signature, name):
                yield from _standing_alone(argument, imports)
        if declared and declared["samples"]:
            yield from declared["samples"]
        elif declared and depth < _MAX_DEPTH:
            own = (kind for kind in declared["types"] if kind in self._signatures)
            yield from (value for kind in own for value in self._constructions(kind, None, imports, depth + 1))
        if len(name) >= _SHORTEST_TELLING_NAME and not (declared and declared["samples"]):
            yield from self._namesakes(name, at_hand)

    def _namesakes(self, name: str, at_hand: Outcome) -> Iterator[Sample]:
        """What goes by the parameter's name in the tests: a variable, an object's class, or another parameter."""
        for variable in (name, f"self.{name}"):
            yield from _guessed(variable if variable in at_hand else None)
        objects = (handle for handle in handles_in(at_hand) if variable_for(f"{handle.kind}()") == name)
        yield from (guess for handle in objects if handle.code != RESULT for guess in _guessed(handle.code))
        calls = (node for test in self._nearby.tests for node in ast.walk(test.node) if isinstance(node, ast.Call))
        given = (_argument_of(call, self._signatures.get(last_name(call)), name) for call in calls)
        literals = [ast.unparse(node) for node in given if node and value_of(node) not in (NOT_LITERAL, None)]
        if len({type(sample_value(code)) for code in literals}) == 1:
            yield from (guess for code in literals for guess in _guessed(code))

    def _calls_of(self, name: str) -> list[ast.Call]:
        """Among methods of one name, the text does not tell whose is called. So that name must be one class's alone."""
        is_shared = sum(key.endswith(f".{name}") for key in self._signatures) > 1 or name in _BUILT_IN_METHODS
        return [] if is_shared else self._nearby.call_sites.of(name)


def _entry_points(module: Module, function: Function) -> list[Function]:
    """The function and its callers, as far as they are public. A private one may change with its callers."""
    callers = (
        other
        for other in module.functions.values()
        if other is not function and function in with_helpers(module, other)
    )
    public = (each for each in (function, *callers) if not Target(module.path, each.name).is_private)
    return list(islice(public, 1 + _MOST_CALLERS))


def _argument_of(call: ast.Call, signature: Signature | None, name: str) -> ast.expr | None:
    is_spread = any(isinstance(argument, ast.Starred) for argument in call.args)
    in_order = dict(zip(signature["in_order"], call.args, strict=False)) if signature and not is_spread else {}
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), in_order.get(name))


def _standing_alone(node: ast.expr, imports: dict[str, str]) -> Iterator[Sample]:
    """The expression, if it is made of literals and of the compared module's classes and constants."""
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    code = ast.unparse(node)
    if all(name in imports and name[0].isupper() for name in names) and MASK not in code:
        yield Sample(code=code, imports=sorted(imports[name] for name in names), is_guess=False)


def _objects_in(at_hand: Outcome, kinds: set[str]) -> list[Sample]:
    return [
        _certain(each.code) for each in handles_in(at_hand) if each.kind in kinds and not each.code.startswith(RESULT)
    ]


def _certain(code: str) -> Sample:
    return Sample(code=code, imports=[], is_guess=False)


def _guessed(code: str | None) -> list[Sample]:
    return [Sample(code=code, imports=[], is_guess=True)] if code and MASK not in code else []


def _best(values: Sequence[Sample]) -> list[Sample]:
    """Guesses only where there is nothing certain."""
    chosen = [value for value in values if not value["is_guess"]] or values
    return list({value["code"]: value for value in chosen}.values())[:_MOST_VALUES]
