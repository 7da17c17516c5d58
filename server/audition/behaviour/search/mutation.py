"""New trials from known ones, by one to three changes."""

import contextlib
import functools
import random
import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from audition.behaviour.differences import kind_of
from audition.behaviour.search.argument_changes import ArgumentChanges
from audition.behaviour.search.borrowing import Borrowing
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.fitting import DoesNotFit
from audition.behaviour.search.handles import Handle
from audition.behaviour.search.hints import Hints
from audition.behaviour.search.places import Places
from audition.behaviour.search.siblings import Siblings
from audition.behaviour.search.step_changes import StepChanges
from audition.behaviour.search.values import Values
from audition.behaviour.search.vocabulary import Vocabulary
from audition.behaviour.steps import Steps
from audition.model.agreement import Trial
from audition.model.test_id import TestId

_MAX_STEPS = 60
_ATTEMPTS = 24  # at changing one trial. Most ways have nothing to change in most trials
_LEAST_WORTH, _LEARNING_RATE = 0.1, 0.1
_GAIN_FROM_THE_KNOWN = 0.3  # against 1 from an outcome that no other input had
_CALLED = re.compile(r"(?<![\w.])\w+(?=[(.])")


class Mutator:
    def __init__(
        self,
        places: Places,
        hints: Hints,
        vocabulary: Vocabulary,
        borrowing: Borrowing,
        siblings: Siblings,
        chance: random.Random,
    ) -> None:
        # With no current function to say which inputs it handles, only those like the tests' own can count.
        self._tries_unusual, self._chance, self._imports = places.compared.has_current, chance, vocabulary.imports
        values = Values(vocabulary.literals, hints, chance, self._tries_unusual)
        self._arguments = ArgumentChanges(places, hints, vocabulary, values, chance, self._tries_unusual)
        self._steps = StepChanges(self._arguments, chance)
        self._borrowing, self._siblings = borrowing, siblings
        self._worth: dict[str, float] = {}  # by way of varying
        self._made_by: dict[Trial, tuple[list[str], list[str]]] = {}  # the ways and the places
        self._outcomes: set[int] = set()

    def learn(self, entry: Entry) -> None:
        """The ways and the places are chosen more often, the more often they have made the code do something new.

        So a name that only breaks the trial when it is changed is soon left alone, as is an option with no effect.
        """
        gain = self._gain_from(entry)
        ways, places = self._made_by.pop(entry.trial, ((), ()))
        for worth, names in ((self._worth, ways), (self._arguments.worth, places)):
            for name in names:
                worth[name] = max(_LEAST_WORTH, (1 - _LEARNING_RATE) * worth.get(name, 1) + _LEARNING_RATE * gain)

    def _gain_from(self, entry: Entry) -> float:
        if not entry.reaches or entry.crash:
            return 0
        seen = entry.first[0]
        views = [view for subject, view in seen["outcome"].items() if subject.isdecimal()]
        # An error's message mostly repeats the input, so it would always look new.
        errors = [kind for kind in map(kind_of, views) if kind.startswith("raises")]
        outcome = hash((entry.path, repr(errors or [views[step] for step in seen["reaching"][-1:]])))
        is_new = outcome not in self._outcomes
        self._outcomes.add(outcome)
        return 1 if is_new else _GAIN_FROM_THE_KNOWN

    def varied(self, trial: Trial, handles: Sequence[Handle]) -> Trial:
        ways, used = self._ways(trial, handles), list[str]()
        self._arguments.changed.clear()
        steps, changes = trial.steps, self._chance.choice((1, 1, 1, 2, 2, 3))
        for name in self._chance.choices(list(ways), [self._worth.get(name, 1) ** 2 for name in ways], k=_ATTEMPTS):
            # An earlier change may have put something where it cannot stand, and borrowed code may be very deep.
            with contextlib.suppress(SyntaxError, DoesNotFit, RecursionError):
                changed = ways[name](steps) if len(used) < changes else None
                if changed and changed != steps and len(changed) <= _MAX_STEPS:
                    steps = changed
                    used.append(name)
        before, after = ({*_CALLED.findall("\n".join(own))} for own in (trial.steps, steps))
        imports = (self._imports[name] for name in sorted((after - before) & self._imports.keys()))
        varied = replace(trial, steps=(*imports, *steps))
        self._made_by[varied] = used, list(self._arguments.changed)
        return varied

    def _ways(self, trial: Trial, handles: Sequence[Handle]) -> dict[str, Callable[[Steps], Steps | None]]:
        ways: dict[str, Callable[[Steps], Steps | None]] = {
            "value": self._arguments.other_value,
            "expression": self._arguments.other_expression,
            "options": self._arguments.other_options,
            "index": self._arguments.other_index,
            "order": self._steps.other_order,
            "step": functools.partial(self._steps.one_more_step, handles=handles),
        }
        if self._tries_unusual:
            home = TestId.of(trial.home).file
            ways |= {
                "type": self._arguments.other_type,
                "borrowed argument": functools.partial(self._borrowing.argument, home=home),
                "use of the result": functools.partial(self._borrowing.use_of_result, home=home),
                "link in a chain": functools.partial(self._borrowing.link_in_chain, home=home),
                "further method": functools.partial(self._borrowing.further_method, home=home),
                "member": functools.partial(self._borrowing.member, home=home),
                "sibling": functools.partial(self._siblings.other_class_or_function, home=home),
                "sibling method": self._siblings.other_method,
            }
        return ways
