"""Invent trials from those that have run: variations, what their comparisons suggest, and smaller witnesses."""

import contextlib
import functools
import itertools
import random
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from audition.behaviour.search import witnesses
from audition.behaviour.search.argument_types import Fit
from audition.behaviour.search.borrowing import Borrowing
from audition.behaviour.search.choices import Choices
from audition.behaviour.search.edges import edge_cases
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.feedback import Feedback
from audition.behaviour.search.mutation import Mutator
from audition.behaviour.search.nearby import Nearby
from audition.behaviour.search.places import Places
from audition.behaviour.search.pool import Pool
from audition.behaviour.search.seeds import Seeds
from audition.behaviour.search.shrinking import smaller
from audition.behaviour.search.siblings import Siblings
from audition.behaviour.search.stay import Stay
from audition.behaviour.search.usual_inputs import UsualInputs
from audition.behaviour.search.vocabulary import Vocabulary
from audition.behaviour.search.witnesses import Source, Witness
from audition.behaviour.steps import gives_none_in_a_set
from audition.guest.audition_guest.behaviour.subjects import TIME
from audition.model.agreement import Trial
from audition.model.turns import in_turns

BATCH_SECONDS = 0.12  # of the processor's time, in one version
BEST_FEW = 5  # how many of the best witnesses are made smaller
_MAX_BATCH = 150
_LEAST_SECONDS = 0.02  # a trial may take this long, or ten times as long as the trial that it came from
_EDGE_SEEDS = 6
_SHRINKS_AT_ONCE = 60


class Variations:
    def __init__(
        self,
        places: Places,
        seeds: Seeds,
        nearby: Nearby,
        usual: UsualInputs,
        feedback: Feedback,
        chance: random.Random,
    ) -> None:
        self._places, self._seeds, self._nearby, self._usual = places, seeds, nearby, usual
        self._feedback, self._random = feedback, chance
        self.pool, self.stay = Pool(chance), Stay()
        self.tried: set[Trial] = set()
        self.tests_with_a_database: set[str] = set()
        self._choices, self._repairs = Choices(chance), list[Trial]()
        self._shrinking: dict[Witness, Iterator[Trial]] = {}

    def learn(self, entry: Entry) -> None:
        self.pool.offer(entry)
        if entry.first and (steps := self._choices.repaired(entry.trial.steps, entry.first[0]["outcome"])):
            self._repairs.append(replace(entry.trial, steps=steps))
        self._mutator.learn(entry)

    def add_late_seed(self, entry: Entry) -> None:
        """Its edge cases take turns with those of the first seeds."""
        self.pool.offer(entry, is_seed=True)
        its_own = edge_cases(self.pool.seeds[-1:], self._places, self._usual.hints)
        self._edge_cases[:] = in_turns((its_own, self._edge_cases[:]))

    def guided(self) -> list[Entry]:
        """What the comparisons in earlier trials suggest. None is made ahead, since each may lead to the next."""
        return self._batch_of(self._feedback.trials(self.stay.test))

    def varied(self) -> list[Entry]:
        return self._batch_of(self._drawn())

    def _drawn(self) -> Iterator[tuple[Trial, float]]:
        for number, drawn in enumerate(self.pool.draws(10 * _MAX_BATCH)):
            known = self.pool.draw_from(self.stay.test) if self.stay.test else drawn
            edge = self._next_edge_case() if number % 3 == 0 else None
            repair = self._repairs.pop() if self._repairs and number % 3 == 1 else None
            trial = edge or repair or self._mutator.varied(known.trial, known.handles)
            self.stay.count(trial)
            yield trial, known.seconds

    def _batch_of(self, trials: Iterable[tuple[Trial, float]]) -> list[Entry]:
        """Each trial comes with the seconds that its source took."""
        entries, seconds = list[Entry](), 0.0
        for trial, took in trials:
            if self._is_worth_running(trial):
                entries.append(_invented(trial, took))
                seconds += self.stay.seconds_of_a_trial() or took
                if seconds > BATCH_SECONDS or len(entries) == _MAX_BATCH:
                    break
        return entries

    def smaller_than(self, best_first: Iterable[Witness]) -> list[Entry]:
        """For the first few witnesses that may still be made smaller."""
        entries, begun = list[Entry](), 0
        for witness in best_first:
            if witness.source is Source.USER or witness.parting.subject == TIME or begun == BEST_FEW:
                continue
            if witness not in self._shrinking:
                self._shrinking[witness] = filter(self._is_worth_running, self.shrinks(witness.trial))
            most = min(_SHRINKS_AT_ONCE, 3 + int(BATCH_SECONDS / (witness.seconds + 1e-4)))
            if trials := list(itertools.islice(self._shrinking[witness], most)):
                entries += [_invented(trial, witness.seconds) for trial in trials]
                begun += 1
        return entries

    def shrinks(self, trial: Trial) -> Iterator[Trial]:
        if trial.home not in self.tests_with_a_database:
            yield replace(trial, in_test=False)
        yield from self._seeds.parts_of(trial, [len(trial.steps) - 1])
        yield from (replace(trial, steps=steps) for steps in smaller(trial.steps, self._places))

    def _is_worth_running(self, trial: Trial) -> bool:
        if trial in self.tried or not trial.steps:
            return False
        self.tried.add(trial)
        with contextlib.suppress(SyntaxError):  # a variation put something where it cannot stand
            if self._usual.types.fit(trial.steps) is Fit.NONSENSE or any(map(gives_none_in_a_set, trial.steps)):
                return False
            has_current = self._places.compared.has_current
            return has_current or self._usual.distance(trial.steps).implausibility <= witnesses.MOST_IMPLAUSIBILITY
        return False

    def _next_edge_case(self) -> Trial | None:
        for place, trial in enumerate(self._edge_cases):
            if self.stay.test is None or (trial.in_test and trial.home == self.stay.test):
                return self._edge_cases.pop(place)
        return None

    @functools.cached_property
    def _edge_cases(self) -> list[Trial]:
        """Those that are still to be tried."""
        return list(edge_cases(self.pool.simplest(_EDGE_SEEDS), self._places, self._usual.hints))

    @functools.cached_property
    def _mutator(self) -> Mutator:
        seeds = [(known.trial.steps, known.handles) for known in self.pool.seeds]
        return Mutator(
            self._places,
            self._usual.hints,
            Vocabulary(self._places, seeds, self._seeds.test_files.values(), self._choices),
            Borrowing(self._nearby.usage, self._places, self._random),
            Siblings(self._seeds.ready["relatives"], self._places, self._random),
            self._random,
        )


def _invented(trial: Trial, seconds_of_its_source: float) -> Entry:
    return Entry(trial, Source.SEARCH, max(_LEAST_SECONDS, 10 * seconds_of_its_source))
