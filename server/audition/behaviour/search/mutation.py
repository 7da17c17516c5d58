"""New trials from known ones, by one to three changes."""

import contextlib
import functools
import random
import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from audition.behaviour.search.argument_changes import ArgumentChanges
from audition.behaviour.search.borrowing import Borrowing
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
_LEAST_WORTH = 0.1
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
        self._changed: dict[Trial, list[str]] = {}

    def learn(self, trial: Trial, reaches: bool) -> None:
        """A place that mostly breaks the trial when it is changed, such as a file's name, is changed less often."""
        worth = self._arguments.worth
        for where in self._changed.pop(trial, ()):
            worth[where] = max(_LEAST_WORTH, 0.8 * worth.get(where, 1) + 0.2 * reaches)

    def varied(self, trial: Trial, handles: Sequence[Handle]) -> Trial:
        weights: dict[Callable[[Steps], Steps | None], float] = {
            self._arguments.other_value: 10,
            self._arguments.other_type: 1.5 * self._tries_unusual,
            self._arguments.other_expression: 1.5,
            self._arguments.other_options: 3,
            self._arguments.other_index: 1.5,
            self._steps.other_order: 1.5,
            functools.partial(self._steps.one_more_step, handles=handles): 7,
        }
        if self._tries_unusual:
            home = TestId.of(trial.home).file
            weights |= {
                functools.partial(self._borrowing.argument, home=home): 8,
                functools.partial(self._borrowing.use_of_result, home=home): 8,
                functools.partial(self._borrowing.link_in_chain, home=home): 3,
                functools.partial(self._borrowing.further_method, home=home): 6,
                functools.partial(self._borrowing.member, home=home): 6,
                functools.partial(self._siblings.other_class_or_function, home=home): 5,
                self._siblings.other_method: 2,
            }
        self._arguments.changed.clear()
        steps, changes = trial.steps, self._chance.choice((1, 1, 1, 2, 2, 3))
        for way in self._chance.choices(list(weights), list(weights.values()), k=12):
            # An earlier change may have put something where it cannot stand.
            with contextlib.suppress(SyntaxError, DoesNotFit):
                changed = way(steps) if changes else None
                if changed and changed != steps and len(changed) <= _MAX_STEPS:
                    steps, changes = changed, changes - 1
        before, after = ({*_CALLED.findall("\n".join(own))} for own in (trial.steps, steps))
        imports = (self._imports[name] for name in sorted((after - before) & self._imports.keys()))
        self._changed[varied := replace(trial, steps=(*imports, *steps))] = list(self._arguments.changed)
        return varied
