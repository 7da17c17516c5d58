"""New trials from known ones: other values, options that no test gives, and other steps."""

import ast
import contextlib
import random
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from audition.behaviour import steps as program
from audition.behaviour.compared import call_of, defaults, parameters
from audition.behaviour.search.hints import Hints
from audition.behaviour.search.places import CONVERSIONS, NOT_LITERAL, Converted, Place, Places, callee_of, written
from audition.behaviour.search.values import Values
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import END_OF_BLOCK
from audition.model.agreement import Trial
from audition.python.locate import Function, last_name

Types = Mapping[str, Sequence[str]]  # each variable's classes
_MAX_STEPS = 60


class Mutator:
    def __init__(
        self, seeds: Sequence[tuple[Trial, Types]], places: Places, hints: Hints, chance: random.Random
    ) -> None:
        self._places, self._hints, self._random = places, hints, chance
        # With no current function to say which inputs it handles, only those like the tests' own can count.
        self._is_bold = places.compared.has_current
        self._callees = {callee_of(function) for function in places.compared.shared.values()}
        self._imports = {name: step for name, step in CONVERSIONS.items() if step}
        self._expressions: dict[str, list[str]] = {}  # by place, what is given there that is no literal
        self._keywords: dict[str, dict[str, None]] = {}  # by callee, the names that it is given
        self._uses: dict[str, list[tuple[str, str]]] = {}  # by class, steps that use such an object, and its variable
        known = [(place.where, place.value) for trial, types in seeds for place in self._learn(trial, types)]
        self._values = Values(known, hints, chance, self._is_bold)
        self._ways: dict[Callable[[Steps, Types], Steps | None], float] = {
            self._other_value: 10,
            self._other_type: 1.5 * self._is_bold,
            self._other_expression: 1.5,
            self._other_arguments: 3,
            self._other_index: 2,
            self._other_order: 2,
            self._one_more_step: 5,
        }

    def varied(self, trial: Trial, types: Types) -> Trial:
        steps, changes = trial.steps, self._random.choice((1, 1, 1, 2, 2, 3))
        for way in self._random.choices(list(self._ways), list(self._ways.values()), k=12):
            with contextlib.suppress(SyntaxError):  # what was put in cannot stand there
                if changes and (changed := way(steps, types)) and changed != steps and len(changed) <= _MAX_STEPS:
                    program.free_names(changed)
                    steps, changes = changed, changes - 1
        missing = (program.free_names(steps) - program.free_names(trial.steps)) & self._imports.keys()
        return Trial((*(self._imports[name] for name in sorted(missing)), *steps), trial.home, trial.in_test)

    def _learn(self, trial: Trial, types: Types) -> list[Place]:
        variables = {
            name for step in trial.steps if not program.is_import(step) for name in program.names_in(step).bound
        }
        for step in trial.steps:
            read, bound = program.names_in(step)
            self._imports |= dict.fromkeys(bound if program.is_import(step) else (), step)
            if len(used := read & (variables | types.keys())) == 1 and not (bound or program.opens_block(step)):
                for kind in types.get(variable := min(used), ()):
                    self._uses.setdefault(kind, []).append((step, variable))
            for call in _calls_in(program.parsed(step)):
                self._keywords.setdefault(last_name(call), {}).update({k.arg: None for k in call.keywords if k.arg})
        found = [place for _, place in self._places.of_trial(trial.steps)]
        for place in found:
            is_code = place.value is NOT_LITERAL and not place.where.startswith("[]:index")
            if is_code and variables.isdisjoint(re.findall(r"[\w.]+|\w+", place.code.replace(".", " "))):
                self._expressions.setdefault(place.where, []).append(place.code)
        return [place for place in found if _is_literal(place)]

    def _pick(self, steps: Steps, is_wanted: Callable[[Place], bool]) -> tuple[int, Place, Any] | None:
        """A place, with its step and a literal from elsewhere. One that leads into a compared function is likelier."""
        everything = list(self._places.of_trial(steps))
        if not (found := [(number, place) for number, place in everything if is_wanted(place)]):
            return None
        weights = [self._weight(place.where) * (1 + (number == len(steps) - 1)) for number, place in found]
        number, place = self._random.choices(found, weights)[0]
        others = [other.value for at, other in everything if _is_literal(other) and (at, other) != (number, place)]
        return number, place, self._random.choice(others or [None])

    def _weight(self, where: str) -> float:
        callee, _, parameter = where.partition(":")
        return 1 + (callee in self._callees) + 2 * (parameter.rstrip("[]") in self._hints.names)

    def _with(self, steps: Steps, number: int, place: Place, code: str) -> Steps:
        return (*steps[:number], self._places.replaced(steps[number], place.number, code), *steps[number + 1 :])

    def _other_value(self, steps: Steps, _: Types) -> Steps | None:
        if not (picked := self._pick(steps, _is_literal)):
            return None
        number, place, nearby = picked
        code = written(self._values.varied(place.value, place.where, nearby))
        if self._random.random() < 0.7:
            return self._with(steps, number, place, code)
        for at, twin in self._places.of_trial(steps):  # a name or a key means something only where it recurs
            steps = self._with(steps, at, twin, code) if twin.code == place.code else steps
        return steps

    def _other_type(self, steps: Steps, _: Types) -> Steps | None:
        if not (picked := self._pick(steps, lambda place: not place.where.startswith("[]:index"))):
            return None
        number, place, _nearby = picked
        code, value = place.code, place.value
        codes = ["None", *self._as_other_types(code, value)]
        aimed = [each for each in codes if any(name.startswith(each[:4]) for name in self._hints.names)]
        return self._with(steps, number, place, self._random.choice(codes + 2 * aimed))

    def _as_other_types(self, code: str, value: Any) -> list[str]:
        match value:
            case bool() | None:
                return ["0", "1"]
            case int() | float() if abs(value) < 1e300:
                as_other = repr(int(value) if isinstance(value, float) else float(value))
                unbounded = ["float('nan')", "float('inf')"]
                return [
                    as_other,
                    as_other,
                    repr(value + 0.5),
                    repr(code),
                    f"Decimal({code!r})",
                    "True",
                    "False",
                    *unbounded,
                ]
            case str():
                return [
                    repr(value.encode(errors="replace")),
                    f"Path({code})",
                    f"[{code}]",
                    "1",
                    *[value] * value.isdecimal(),
                ]
            case bytes():
                return [repr(value.decode("latin-1")), f"bytearray({code})"]
            case dict():
                return [written(list(value.items())), f"iter({written(list(value.items()))})"]
            case list() | set():
                return [
                    f"iter({code})",
                    f"iter({code})",
                    written(tuple(value)),
                    f"set({code})",
                    *map(written, list(value)[:1]),
                ]
            case tuple() if not isinstance(value, Converted):
                return [f"iter({code})", written(list(value))]
        return [f"iter({code})", f"list({code})", f"dict({code})", f"str({code})", f"Path({code})"]

    def _other_expression(self, steps: Steps, _: Types) -> Steps | None:
        """What another test gives there, or another of the trial's variables, or one item more or less."""
        if not (
            picked := self._pick(steps, lambda place: place.where in self._expressions or place.value is NOT_LITERAL)
        ):
            return None
        number, place, _nearby = picked
        codes = self._random.sample(known := self._expressions.get(place.where, []), min(len(known), 2))
        if place.value is NOT_LITERAL:
            variables = sorted(name for step in steps[:number] for name in program.names_in(step).bound)
            codes += self._random.sample(variables, min(len(variables), 1))
            codes += [written(self._values.invented(place.where))] * self._is_bold
        if (
            place.code.startswith("[")
            and isinstance(node := ast.parse(place.code, mode="eval").body, ast.List)
            and node.elts
        ):
            items = [*node.elts, self._random.choice(node.elts)]
            codes.append(ast.unparse(ast.List(self._random.sample(items, self._random.randint(1, len(items))))))
        return self._with(steps, number, place, self._random.choice(codes)) if codes else None

    def _other_arguments(self, steps: Steps, _: Types) -> Steps | None:
        """Give a call an option that it lacks, or take one away."""
        calls = [
            (at, index, last_name(call))
            for at, step in enumerate(steps)
            for index, call in enumerate(_calls_in(program.parsed(step)))
        ]
        if not (calls := [call for call in calls if self._places.signature(call[2]) or self._keywords.get(call[2])]):
            return None
        number, index, callee = self._random.choices(calls, [1 + 3 * (call[2] in self._callees) for call in calls])[0]
        call, signature = (
            _calls_in(statement := program.freshly_parsed(steps[number]))[index],
            self._places.signature(callee),
        )
        given = {keyword.arg for keyword in call.keywords} | set(
            signature.in_order[: len(call.args)] if signature else ()
        )
        names = [*self._keywords.get(callee, ()), *(signature.options if signature else ())]
        if signature and signature.takes_any_name and self._is_bold:
            names += [text for text in ("a", self._random.choice(self._hints.texts)) if text.isidentifier()]
        names = [name for name in names if name not in given for _ in range(1 + 3 * (name in self._hints.names))]
        if signature and signature.takes_more and call.args and self._random.random() < 0.4:
            call.args.append(self._random.choice(call.args))
        elif names and self._random.random() < 0.85:
            name = self._random.choice(names)
            call.keywords.append(ast.keyword(name, ast.Name(self._argument(f"{callee}:{name}", steps))))
        elif call.keywords or call.args:
            (call.keywords or call.args).pop(self._random.randrange(len(call.keywords)) if call.keywords else -1)
        return (*steps[:number], program.unparsed(statement, like=steps[number]), *steps[number + 1 :])

    def _argument(self, where: str, steps: Steps) -> str:
        if where in self._expressions and self._random.random() < 0.5:
            return self._random.choice(self._expressions[where])
        literals = [place.value for _, place in self._places.of_trial(steps) if _is_literal(place)]
        return written(self._values.invented(where, self._random.choice(literals or [None])))

    def _other_index(self, steps: Steps, _: Types) -> Steps | None:
        picked = self._pick(steps, lambda place: place.where == "[]:index" and not isinstance(place.value, str))
        return picked and self._with(steps, picked[0], picked[1], self._index())

    def _index(self) -> str:
        def bound() -> str:
            return str(
                self._random.choice(("", "", 0, 1, -1, self._random.randint(-6, 12), self._random.randint(2, 100)))
            )

        step = self._random.choice(("", "", "", ":2", ":-1"))
        return f"{bound()}:{bound()}{step}" if self._random.random() < 0.6 else bound() or "0"

    def _other_order(self, steps: Steps, _: Types) -> Steps | None:
        """Drop, repeat or move a step."""
        simple = [
            at
            for at, step in enumerate(steps)
            if not (program.opens_block(step) or program.is_import(step) or step == END_OF_BLOCK)
        ]
        if len(simple) < 2:
            return None
        source, target, way = *self._random.sample(simple, 2), self._random.randrange(3)
        changed = [*steps[: target + 1], *[steps[source]] * (way > 0), *steps[target + 1 :]]
        return tuple(changed) if way == 1 else program.without(changed, [source + (way > 0 and source > target)])

    def _one_more_step(self, steps: Steps, types: Types) -> Steps | None:
        """Use one of the trial's objects as some test uses its like, or through any of its class's public methods."""
        if not (variables := [name for name, kinds in types.items() if kinds]):
            return None
        variable = self._random.choice(variables)
        uses = [use for kind in types[variable] for use in self._uses.get(kind, ())]
        methods = [method for method in self._places.methods if method.classes[-1].name in types[variable]]
        aimed = [method for method in methods if method in self._places.compared.shared.values()]
        if uses and (not methods or self._random.random() < 0.4):
            step, own = self._random.choice(uses)
            new = [re.sub(rf"(?<![\w.'\"]){re.escape(own)}\b(?!['\"])", variable, step)]
        elif methods:
            new = self._call(
                self._random.choice(aimed if aimed and self._random.random() < 0.5 else methods), variable, steps, types
            )
        else:
            return None
        bound_at = max((at for at, step in enumerate(steps) if variable in program.names_in(step).bound), default=-1)
        at = self._random.choice((len(steps), self._random.randint(bound_at + 1, len(steps))))
        return (*steps[:at], *new, *steps[at:])

    def _call(self, method: Function, variable: str, steps: Steps, types: Types) -> list[str]:
        name, given = method.node.name, method.node.args
        receiver, *others = (parameter.arg for parameter in parameters(method.node) if parameter is not given.kwarg)
        arguments, is_item = {receiver: variable}, name.endswith("item__")
        for number, parameter in enumerate(others):
            where = ("[]:index", "[]:value")[min(number, 1)] if is_item else f"{name}:{parameter}"
            if parameter == "other" and self._random.random() < 0.6:
                arguments[parameter] = self._random.choice(list(types))
            elif where == "[]:index" and self._random.random() < 0.4:
                arguments[parameter] = self._index()
            elif given.vararg and parameter == given.vararg.arg:
                items = (self._argument(f"{name}:0", steps) for _ in range(self._random.randint(1, 2)))
                arguments[parameter] = f"({', '.join(items)},)"
            elif parameter not in defaults(method.node) or self._random.random() < 0.4:
                arguments[parameter] = self._argument("operator:operand" if parameter == "other" else where, steps)
        return call_of(method, arguments)


def _is_literal(place: Place) -> bool:
    return place.value is not NOT_LITERAL and not isinstance(place.value, Converted)


def _calls_in(statement: ast.stmt) -> list[ast.Call]:
    return [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
