"""Decide what to try next: the seeds, then variations of whatever reaches the compared code, and smaller witnesses."""

import asyncio
import itertools
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from audition.behaviour import findings
from audition.behaviour import steps as program
from audition.behaviour.compared import Compared
from audition.behaviour.differences import kind_of, parted_pairs
from audition.behaviour.search import witnesses
from audition.behaviour.search.examiner import Entry, Examiner
from audition.behaviour.search.hints import hints_from
from audition.behaviour.search.mutation import Mutator, Types
from audition.behaviour.search.panel import Panel
from audition.behaviour.search.places import Places
from audition.behaviour.search.plausibility import Plausibility
from audition.behaviour.search.seeds import Seeds
from audition.behaviour.search.shrinking import smaller
from audition.behaviour.search.witnesses import Source, Witness
from audition.guest.audition_guest.behaviour.messages import EFFECT, PRINTED
from audition.model.agreement import Finding, Trial

_SEED_SECONDS = 2.0  # by the clock, for each pass over the seeds
_BATCH_SECONDS = 0.12  # of the processor's time, in one version
_MAX_BATCH = 150
_LEAST_SECONDS = 0.02  # that a trial may take. Beyond that, it may take ten times as long as the one that it came from
_SHRINKING_SECONDS = 1.0  # after the search has ended
_SHRUNK = 5  # of the best witnesses
_SHRINKS_AT_ONCE = 60
_KEPT_PER_PATH = 40


class _Known(NamedTuple):
    trial: Trial
    types: Types
    seconds: float


class Explorer:
    def __init__(self, compared: Compared, panel: Panel, seeds: Seeds, may_invent: bool, chance: random.Random) -> None:
        self._compared, self._seeds, self._may_invent, self._random = compared, seeds, may_invent, chance
        self._places, self._hints = Places(compared), hints_from(compared)
        self._examiner = Examiner(panel, self._places, seeds.readers)
        self._tried: set[Trial] = set()
        self._first: list[tuple[Trial, Types]] = []  # the seeds
        self._pool: dict[tuple[str, ...], list[_Known]] = {}  # by the statements that they run
        self._shrinking: dict[tuple[object, ...], tuple[Witness, Iterator[Trial]]] = {}
        self._mutator: Mutator | None = None

    @property
    def inputs(self) -> int:
        return self._examiner.inputs

    @property
    def can_vary(self) -> bool:
        return bool(self._pool)

    async def start(self, recorded: bytes) -> None:
        """Run the tests' code as it is. Where inputs may be invented, run the other seeds too."""
        seeds = self._seeds
        tests = await self._run(seeds.of_tests, Source.TESTS, is_invented=None)
        # What looked as if it needed no fixture may need one that pytest supplies unasked.
        failed = [
            e
            for e in tests
            if not e.trial.in_test and (not e.reaches or (_raises(e) and not seeds.expects_errors(e.trial)))
        ]
        tests = [entry for entry in tests if entry not in failed]
        tests += await self._run([replace(e.trial, in_test=True) for e in failed], Source.TESTS, is_invented=None)
        calls = await self._run(seeds.of_calls(recorded), Source.TESTS) if self._may_invent else []
        examples = await self._run(seeds.of_docstrings, Source.SEARCH)
        wholes = [entry for entry in (*tests, *examples) if entry.reaches] * self._may_invent
        parts = (
            part for e in wholes for part in seeds.parts_of(e.trial, max((s["reaching"] for s in e.first), key=len))
        )
        entries = [*tests, *calls, *examples, *await self._run(parts, Source.SEARCH)]
        self._first = [(entry.trial, entry.first[-1]["types"]) for entry in entries if entry.reaches]
        self._examiner.plausibility = Plausibility(self._hints, (trial.steps for trial, _ in self._first), self._places)
        for entry in entries:
            self._keep(entry, is_seed=True)
        await self._examiner.judge(entries, _SEED_SECONDS)

    async def try_these(self, trials: Iterable[Trial], source: Source) -> list[Entry]:
        """What the user gives runs as it is, wherever it runs. Whatever else reaches the code is varied from then on."""
        entries = await self._run(trials, source, is_invented=source is not Source.USER, again=True)
        for entry in entries:
            self._keep(entry, is_seed=True)
        await self._examiner.judge(entries, _SEED_SECONDS)
        return entries

    async def explore(self, deadline: float, between_batches: Callable[[], Iterable[Trial]]) -> None:
        """Until `time.monotonic` reaches the deadline, or nothing more is to be learned."""
        while self._pool and time.monotonic() < deadline and not self._is_settled():
            if suggested := list(between_batches()):
                await self.try_these(suggested, Source.SEARCH)
            if not (entries := await asyncio.to_thread(self._varied)):
                break
            await self._examine(entries, deadline)
            await self._examine(self._smaller(), deadline)
        deadline = time.monotonic() + _SHRINKING_SECONDS
        while time.monotonic() < deadline and (entries := self._smaller()):
            await self._examine(entries, deadline)

    def findings(self) -> list[Finding]:
        """The most worth asking about first. An odd one that only repeats what those before it show is left out."""
        found, shown = list[Finding](), set[tuple[int, int]]()
        for witness in self._in_order():
            pairs = parted_pairs(witness.parting.sides)
            if pairs - shown or witness.source is Source.USER or (witness.implausibility < 1 and len(found) < _SHRUNK):
                shown |= pairs
                frame = self._seeds.frame_for(witness.trial, witness.shown_steps)
                found.append(
                    replace(
                        findings.finding(witness.shown_steps, witness.parting, frame, witness.raising),
                        trial=witness.trial,
                    )
                )
        return found

    def _in_order(self) -> list[Witness]:
        return witnesses.in_order(list(self._examiner.best.values()), self._compared.has_current)

    def _is_settled(self) -> bool:
        """Whether every two versions are parted by a witness that no other could much improve on."""
        convincing = (witness for witness in self._examiner.best.values() if witness.is_convincing)
        parted = {pair for witness in convincing for pair in parted_pairs(witness.parting.sides)}
        return len(parted) == len(list(itertools.combinations(self._compared.modules, 2)))

    async def _run(
        self, trials: Iterable[Trial], source: Source, is_invented: bool | None = True, again: bool = False
    ) -> list[Entry]:
        """With None, only a trial that runs outside its test is invented."""
        new = [trial for trial in dict.fromkeys(trials) if trial.steps and (again or trial not in self._tried)]
        self._tried.update(new)
        entries = [
            Entry(trial, source, is_invented=not trial.in_test if is_invented is None else is_invented) for trial in new
        ]
        await self._examiner.run(entries, _SEED_SECONDS * (10 if source is Source.USER else 1))
        return entries

    async def _examine(self, entries: Sequence[Entry], deadline: float) -> None:
        await self._examiner.run(entries, max(deadline - time.monotonic(), 0.1))
        for entry in entries:
            self._keep(entry)
        await self._examiner.judge(entries, _SEED_SECONDS)

    def _keep(self, entry: Entry, is_seed: bool = False) -> None:
        """A trial that takes a new path is varied further, and now and then one that merely works."""
        if (
            not entry.reaches
            or len(entry.first) < 2
            or any(kind_of(v) == "hangs" for s in entry.first for v in s["outcome"].values())
        ):
            return
        known = _Known(entry.trial, entry.first[-1]["types"], max(seen["seconds"] for seen in entry.first))
        alike = self._pool.setdefault(tuple(seen["marks"] for seen in entry.first), [])
        if (
            is_seed
            or not alike
            or (len(alike) < _KEPT_PER_PATH and self._random.random() < 0.15 and not _raises(entry))
        ):
            alike.append(known)

    def _varied(self) -> list[Entry]:
        self._mutator = self._mutator or Mutator(self._first, self._places, self._hints, self._random)
        entries, seconds, paths = list[Entry](), 0.0, list(self._pool.values())
        for _ in range(10 * _MAX_BATCH):
            # Of two, the quicker: a short trial is also easier to read.
            one, other = self._random.choices(self._random.choice(paths), k=2)
            known = one if one.seconds < 2 * other.seconds else other
            if self._random.random() * known.seconds > 20 * min(alike[0].seconds for alike in paths[:50]):
                continue
            if self._is_worth_running(trial := self._mutator.varied(known.trial, known.types)):
                entries.append(Entry(trial, Source.SEARCH, max(_LEAST_SECONDS, 10 * known.seconds)))
                if (seconds := seconds + known.seconds) > _BATCH_SECONDS or len(entries) == _MAX_BATCH:
                    break
        return entries

    def _is_worth_running(self, trial: Trial) -> bool:
        if trial in self._tried or not trial.steps:
            return False
        self._tried.add(trial)
        assert self._examiner.plausibility
        is_bold = self._compared.has_current
        return (
            is_bold or self._examiner.plausibility.distance(trial.steps).implausibility <= witnesses.MOST_IMPLAUSIBILITY
        )

    def _smaller(self) -> list[Entry]:
        entries = []
        for witness in [w for w in self._in_order() if w.source is not Source.USER][:_SHRUNK]:
            if self._shrinking.get(witness.key, (None,))[0] is not witness:
                self._shrinking[witness.key] = witness, filter(self._is_worth_running, self._shrinks(witness))
            trials = itertools.islice(
                self._shrinking[witness.key][1], _SHRINKS_AT_ONCE // (1 + 3 * witness.trial.in_test)
            )
            entries += [Entry(trial, Source.SEARCH, 5 * _LEAST_SECONDS) for trial in trials]
        return entries

    def _shrinks(self, witness: Witness) -> Iterator[Trial]:
        trial, subject = witness.trial, witness.parting.subject
        if not witness.is_by_step and subject != PRINTED:  # a step that reads it shows it in every version
            reading = [line for line in subject.removeprefix(EFFECT).split("\n") if not program.is_description(line)]
            yield replace(trial, steps=(*trial.steps, *reading))
        yield replace(trial, in_test=False)
        yield from (replace(trial, steps=steps) for steps in smaller(trial.steps, self._places))


def _raises(entry: Entry) -> bool:
    return any(
        kind_of(view).startswith("raises")
        for subject, view in entry.first[-1]["outcome"].items()
        if subject.isdecimal()
    )
