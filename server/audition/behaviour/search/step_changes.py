"""Ways to change which steps a trial takes. An object only ever changes through what its class offers to callers."""

import random
import re
from collections.abc import Sequence

from audition.behaviour import steps as program
from audition.behaviour.compared import SPECIAL_METHODS
from audition.behaviour.search.argument_changes import ArgumentChanges
from audition.behaviour.search.handles import RESULT, Handle
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import END_OF_BLOCK

# What any mapping or sequence offers, whether or not its class defines it itself.
_ON_MAPPINGS = (
    "del {0}[{key}]",
    "{0}[{key}] = {value}",
    "{0}[{new}] = {value}",
    "{0}.pop({key})",
    "{0}[{key}]",
    "{0}.clear()",
)
_ON_SEQUENCES = (
    "del {0}[{key}]",
    "{0}.append({value})",
    "{0}.insert({new}, {value})",
    "{0}.pop()",
    "{0}[{key}]",
    "{0}.clear()",
)


class StepChanges:
    def __init__(self, arguments: ArgumentChanges, chance: random.Random) -> None:
        self._arguments, self._chance, self._places = arguments, chance, arguments.places
        self._methods: dict[str, list[str]] = {}  # by class, the public ones
        for kind, _, name in (key.partition(".") for key in self._places.signatures):
            if name and (name[0] != "_" or name in (*SPECIAL_METHODS, "__call__")):
                self._methods.setdefault(kind, []).append(name)

    def other_order(self, steps: Steps) -> Steps | None:
        """Drop, repeat or move a step."""
        simple = [
            at
            for at, step in enumerate(steps)
            if not (program.opens_block(step) or program.is_import(step) or step == END_OF_BLOCK)
        ]
        if len(simple) < 2:
            return None
        (source, target), way = self._chance.sample(simple, 2), self._chance.choice(("drop", "repeat", "move"))
        changed = steps if way == "drop" else (*steps[: target + 1], steps[source], *steps[target + 1 :])
        changed = (
            changed if way == "repeat" else program.without(changed, [source + (way == "move" and source > target)])
        )
        return changed if program.free_names(changed) <= program.free_names(steps) else None

    def one_more_step(self, steps: Steps, handles: Sequence[Handle]) -> Steps | None:
        if not handles:
            return None
        aimed = [handle for handle in handles if self._places.callees & {*self._methods.get(handle.kind, ())}]
        handle = self._chance.choice([*handles, *aimed])
        if (new := self._use_of(handle, steps, handles)) is None:
            return None
        variable = handle.code.partition("[")[0]
        binding = [at for at, step in enumerate(steps) if variable in program.names_in(step).bound]
        if variable == RESULT and not binding:
            return (*steps[:-1], f"{RESULT} = {steps[-1]}", new) if program.is_expression(steps[-1]) else None
        at = self._chance.choice((len(steps), max(len(steps) - 1, 1), self._chance.randint(0, len(steps))))
        at = max([at, *(place + 1 for place in binding)])
        return (*steps[:at], new, *steps[at:])

    def _use_of(self, handle: Handle, steps: Steps, handles: Sequence[Handle]) -> str | None:
        """A step that uses the object: as a test uses one of its class, through a method, or as a container."""
        uses, methods = self._arguments.vocabulary.uses.get(handle.kind, []), self._methods.get(handle.kind, [])
        aimed = [name for name in methods if name in self._places.callees]
        is_container = handle.keys is not None or handle.length is not None
        weights = {"test": bool(uses), "aimed": 2 * bool(aimed), "method": bool(methods), "container": 2 * is_container}
        match self._chance.choices(list(weights), list(weights.values()))[0] if any(weights.values()) else None:
            case "test":
                step, variable = self._chance.choice(uses)
                return re.sub(rf"(?<![\w.'\"]){re.escape(variable)}\b(?!['\"])", lambda _: handle.code, step)
            case "container":
                is_mapping = handle.keys is not None
                new = (
                    self._arguments.argument_for("[]:index", steps)
                    if is_mapping
                    else self._arguments.position(handle.length or 0)
                )
                value = self._arguments.argument_for("[]:value", steps)
                template = self._chance.choice(_ON_MAPPINGS if is_mapping else _ON_SEQUENCES)
                return template.format(handle.code, key=self._key(handle, steps), new=new, value=value)
            case "aimed" | "method" as way:
                return self._call(handle, self._chance.choice(aimed if way == "aimed" else methods), steps, handles)
        return None

    def _key(self, handle: Handle, steps: Steps) -> str:
        if handle.keys and self._chance.random() < 0.8:
            return self._chance.choice(handle.keys)
        return (
            self._arguments.argument_for("[]:index", steps)
            if handle.length is None
            else self._arguments.index(handle.length)
        )

    def _call(self, handle: Handle, name: str, steps: Steps, handles: Sequence[Handle]) -> str:
        signature = self._places.signatures[f"{handle.kind}.{name}"]

        def given(parameter: str) -> str:
            roll = self._chance.random()
            if name.endswith("item__"):
                is_key = parameter in signature["in_order"][:1]  # one that takes only `*args` has none
                return self._key(handle, steps) if is_key else self._arguments.argument_for("[]:value", steps)
            if roll < 0.5 and parameter == "other":
                return self._chance.choice(handles).code
            if roll < 0.5 and handle.keys and "key" in parameter:
                return self._chance.choice(handle.keys)
            if roll < 0.6 and handle.length is not None and re.match(r"i$|idx|index|pos|start|stop", parameter):
                return str(self._arguments.position(handle.length))
            return self._arguments.argument_for(
                "operator:operand" if parameter == "other" else f"{name}:{parameter}", steps
            )

        values = [given(parameter) for parameter in signature["in_order"] if parameter not in signature["options"]]
        if name in SPECIAL_METHODS and SPECIAL_METHODS[name].count("{") == 1 + len(values):
            return SPECIAL_METHODS[name].format(handle.code, *values)
        values += [given("0") for _ in range(self._chance.randint(0, 2) * signature["takes_more"])]
        values += [f"{option}={given(option)}" for option in signature["options"] if self._chance.random() < 0.35]
        return f"{handle.code}{'' if name == '__call__' else f'.{name}'}({', '.join(values)})"
