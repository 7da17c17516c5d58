"""The inputs that callers are known to give, against which an invented one is held."""

import functools
from collections.abc import Sequence

from audition.behaviour.search.argument_types import ArgumentTypes
from audition.behaviour.search.call_sites import CallSites
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.hints import Hints, hints_from
from audition.behaviour.search.places import Places
from audition.behaviour.search.plausibility import Distance, Plausibility
from audition.behaviour.steps import Steps


class UsualInputs:
    """Its parts are made at their first use, which must come after `begin_with`."""

    def __init__(self, places: Places, call_sites: CallSites) -> None:
        self._places, self._call_sites = places, call_sites
        self.entries: list[Entry] = []  # the seeds that reach the compared code
        self._projects_own: list[Steps] = []  # the steps of those among them that the project gives
        self._is_predicate = False

    def begin_with(self, entries: Sequence[Entry], is_predicate: bool) -> None:
        self.entries = [entry for entry in entries if entry.reaches]
        self._projects_own = [entry.trial.steps for entry in self.entries]
        self._is_predicate = is_predicate

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)
        self.types.learn_from(entry.trial.steps, entry.outcome_to_copy)

    def allow(self, steps: Steps) -> None:
        self._plausibility.allow(steps)

    def distance(self, steps: Steps) -> Distance:
        return self._plausibility.distance(steps)

    @functools.cached_property
    def hints(self) -> Hints:
        return hints_from(self._places.compared, self._places.signatures)

    @functools.cached_property
    def types(self) -> ArgumentTypes:
        types = ArgumentTypes(self._places, self._call_sites)
        for entry in self.entries:
            types.learn_from(entry.trial.steps, entry.outcome_to_copy)
        return types

    @functools.cached_property
    def _plausibility(self) -> Plausibility:
        return Plausibility(
            self.hints, self._projects_own, self._places, self.types, self._call_sites, self._is_predicate
        )
