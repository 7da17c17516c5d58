"""The inputs that the search thinks of when it is given one version, and the plainest form of each."""

import itertools
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from audition.behaviour.search.explorer import Explorer
from audition.behaviour.search.places import Places
from audition.behaviour.search.shrinking import effort
from audition.behaviour.search.variations import BATCH_SECONDS
from audition.behaviour.search.witnesses import uses_a_private_name
from audition.guest.audition_guest.behaviour.messages import Attempt, Batch, Reply, Seen
from audition.model.agreement import Trial

_Cost = tuple[bool, float, int, float]
_ROUNDS, _FORMS_AT_ONCE = 6, 40
_SPREAD = re.compile(r"(\(|, )\*\*?[\w\[{(]")
_LEAST_SECONDS = 0.02
_BATCH_SECONDS = 2  # by the clock


class Hosts(Protocol):
    """The three processes in which trials run."""

    async def plain(self, batch: Batch) -> Sequence[Reply]:
        """The code as it is, with marks."""

    async def switched(self, batch: Batch) -> Sequence[Reply]:
        """The code with its mutants, of which each attempt names one or none."""

    async def twin(self, batch: Batch) -> Sequence[Reply]:
        """As `plain`, in a process that shares no noise with the others."""


class Input(NamedTuple):
    trial: Trial
    seen: Seen

    @property
    def marks(self) -> int:
        return int(self.seen["marks"], 16)

    @property
    def seconds(self) -> float:
        """How long a variation of it may take."""
        return max(_LEAST_SECONDS, 10 * self.seen["seconds"])

    def up_to(self, step: int) -> Trial:
        return replace(self.trial, steps=self.trial.steps[: step + 1])


class Alone:
    """Stands for two versions that never differ, at the cost of one, and keeps what it is given."""

    def __init__(self, hosts: Hosts) -> None:
        self._hosts, self._new = hosts, dict[Trial, Input]()
        self.last_batch: Batch

    async def run(self, batch: Batch, with_twin: bool = False) -> Sequence[Sequence[Reply]]:
        self.last_batch, replies = batch, await self._hosts.plain(batch)
        for attempt, seen in zip(batch["attempts"], replies, strict=True):
            if seen and seen["reaching"]:
                trial = Trial(attempt["steps"], attempt["home"], attempt["in_test"])
                self._new[trial] = Input(trial, seen)
        return [[seen] * (2 + with_twin) for seen in replies]

    def take(self) -> list[Input]:
        """Those that have reached the code since the last time."""
        inputs, self._new = list(self._new.values()), {}
        return inputs


class Trying:
    """What the search for crashes and the search for survivors have in common."""

    def __init__(self, hosts: Hosts, alone: Alone, explorer: Explorer, places: Places) -> None:
        self.hosts, self.explorer, self.places, self._alone = hosts, explorer, places, alone
        self._usual: set[tuple[str, str]] = set()

    def begin_with(self, seeds: Sequence[Input]) -> None:
        self._usual = {literal for each in seeds for literal in self._literals_in(each.trial)}

    def batch(self, due: Sequence[tuple[Trial, float, int]], is_isolated: bool = False) -> Batch:
        """Each trial comes with its seconds and its mutant."""
        attempts = [
            Attempt(
                steps=t.steps, home=t.home, in_test=t.in_test, is_invented=True, seed=0, seconds=seconds, mutant=mutant
            )
            for t, seconds, mutant in due
        ]
        return {**self._alone.last_batch, "attempts": attempts, "seconds": _BATCH_SECONDS, "is_isolated": is_isolated}

    async def run(self, trials: Sequence[Trial], seconds: float, is_isolated: bool = False) -> list[Input]:
        """Those that reach the code."""
        replies = await self.hosts.plain(self.batch([(trial, seconds, 0) for trial in trials], is_isolated))
        return [Input(trial, seen) for trial, seen in zip(trials, replies, strict=True) if seen and seen["reaching"]]

    def oddity(self, trial: Trial) -> float | None:
        """0 for one that is like the tests' own. None if no caller is known to give values of its types."""
        distance = self.explorer.distance(trial.steps)
        # Nothing says which parameter gets which part of `*arguments`. The same call is also tried written out.
        if any(map(_SPREAD.search, trial.steps)) and self._literals_in(trial) - self._usual:
            return None
        return None if distance.has_other_types or distance.is_guessed else distance.implausibility

    def cost(self, trial: Trial) -> _Cost:
        """The lowest is the plainest. A value that a test gives already is more convincing than a shorter one."""
        oddity, invented = self.explorer.distance(trial.steps).implausibility, self._literals_in(trial) - self._usual
        to_read = effort(trial.steps, self.places) + 10 * trial.in_test
        return uses_a_private_name(trial.steps), oddity, len(invented), to_read

    async def plainest(
        self, trial: Trial, like: Input, showing: Callable[[Sequence[Input]], Awaitable[Sequence[Trial]]]
    ) -> Trial:
        """`showing` gives, of some inputs, those that still show what `trial` does."""
        at_once = min(_FORMS_AT_ONCE, 3 + int(BATCH_SECONDS / (like.seen["seconds"] + 1e-4)))
        for _ in range(_ROUNDS):
            cost = self.cost(trial)
            forms = (form for form in self.explorer.smaller_forms(trial) if form.steps and self._is_below(form, cost))
            inputs = await self.run(list(dict.fromkeys(itertools.islice(forms, at_once))), like.seconds)
            if not (better := await showing(inputs)):
                break
            trial = min(better, key=self.cost)
        return trial

    def _literals_in(self, trial: Trial) -> set[tuple[str, str]]:
        return {(place.where, repr(place.value)) for _, place in self.places.of_trial(trial.steps) if place.is_literal}

    def _is_below(self, trial: Trial, cost: _Cost) -> bool:
        try:
            return self.cost(trial) < cost
        except SyntaxError:  # something was put where it cannot stand
            return False
