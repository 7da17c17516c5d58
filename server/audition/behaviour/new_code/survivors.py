"""For each mutant that passes the tests, look for a call that tells it from the code. With none, it is not shown."""

import dataclasses
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from audition.behaviour.differences import at, differ, kind_of
from audition.behaviour.harm import harm_of
from audition.behaviour.new_code.inputs import Hosts, Input, Trying
from audition.behaviour.partings import Parting, partings
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.examiner import Examiner
from audition.behaviour.search.places import Places
from audition.behaviour.search.ways import Ways
from audition.behaviour.search.witnesses import Source, Witness, is_handled, steps_before
from audition.guest.audition_guest.behaviour.messages import HANGS, Batch, Reply, Seen
from audition.guest.audition_guest.behaviour.subjects import view_in
from audition.model.agreement import Finding, Kind, Trial

_MOST_ODDITY = 2.5
_FIRST_INPUTS = 16  # the plainest. Each further batch has twice as many
_MOST_ATTEMPTS = 400  # in one batch
_RESERVES = 5  # inputs that are confirmed beside the plainest, since that may differ only by noise
_MOST_FALSE_STARTS = 3
_CONFIRMING_SECONDS = 1.0


class Told(NamedTuple):
    """One missing test."""

    mutant: int
    finding: Finding  # its first result is the code's, and its second the mutant's
    others: list[int]  # the further mutants that the same test would notice


class Survivors:
    def __init__(self, trying: Trying, readers: Sequence[str], marks: Mapping[int, int]) -> None:
        """`marks` has, by mutant, the mark of its statement. The first of those that one call tells apart is shown."""
        self.told: list[Told] = []
        self.left = dict(marks)
        self._trying, self._readers, self._false_starts = trying, readers, Counter[int]()
        # The code is to its mutant what a base is to a change.
        self._places = Places(dataclasses.replace(trying.places.compared, has_current=True), trying.places.signatures)

    async def try_on(self, inputs: Sequence[Input], deadline: float) -> None:
        due, count = sorted(self._usable(inputs), key=lambda each: self._trying.cost(each.trial)), _FIRST_INPUTS
        while due and self.left and time.monotonic() < deadline:
            count = min(count, _MOST_ATTEMPTS // len(self.left) + 1)
            differing = await self._differing(due[:count], list(self.left))
            for mutant in list(self.left):
                if mutant in self.left and differing[mutant] and time.monotonic() < deadline:
                    await self._tell(mutant, differing[mutant])
            due, count = due[count:], 2 * count

    def _usable(self, inputs: Sequence[Input]) -> Iterator[Input]:
        for each in inputs:
            is_telling = any(each.marks & mark for mark in self.left.values())
            oddity = self._trying.oddity(each.trial) if is_telling else None
            if oddity is not None and oddity <= _MOST_ODDITY and HANGS not in each.seen["outcome"].values():
                yield each

    async def _differing(self, inputs: Sequence[Input], mutants: Sequence[int]) -> dict[int, dict[Trial, Input]]:
        """By mutant, each trial on which it seems to differ, cut after the step that shows it."""
        by_home = sorted(inputs, key=lambda each: each.trial.home)  # moving to another test can be slow
        pairs = [(each, mutant) for each in by_home for mutant in mutants if each.marks & self.left[mutant]]
        batch = self._trying.batch([(each.trial, each.seconds, mutant) for each, mutant in pairs])
        found: dict[int, dict[Trial, Input]] = defaultdict(dict)
        for (each, mutant), seen in zip(pairs, await self._trying.hosts.switched(batch), strict=True):
            if seen and (parting := _parting_worth_a_test(each, seen)):
                found[mutant][each.up_to(int(parting.subject)) if parting.subject.isdecimal() else each.trial] = each
        return found

    async def _tell(self, mutant: int, suspects: Mapping[Trial, Input]) -> None:
        async def showing(inputs: Sequence[Input]) -> list[Trial]:
            return list((await self._differing(list(self._usable(inputs)), [mutant]))[mutant])

        first, *reserves = sorted(suspects, key=self._trying.cost)[: 1 + _RESERVES]
        plainest, seconds = await self._trying.plainest(first, suspects[first], showing), suspects[first].seconds
        for trials in ([plainest], reserves):
            for witness in await self._confirmed(mutant, trials, seconds):
                finding = self._trying.explorer.finding_of(witness)
                if finding.results[0].check:
                    del self.left[mutant]
                    self.told.append(Told(mutant, finding, await self._also_told_by(witness, seconds)))
                    return
        self._false_starts[mutant] += 1
        if self._false_starts[mutant] == _MOST_FALSE_STARTS:
            del self.left[mutant]

    async def _confirmed(self, mutant: int, trials: Sequence[Trial], seconds: float) -> list[Witness]:
        """As any difference is: repeated in fresh processes, and held against the twin. The best comes first."""
        pair, distance = _Pair(self._trying.hosts, mutant), self._trying.explorer.distance
        examiner = Examiner(pair, self._places, self._readers, distance, Ways([{}, {}]), None)
        entries = [Entry(trial, Source.SEARCH, seconds) for trial in trials]
        await examiner.run(entries, _CONFIRMING_SECONDS)
        await examiner.judge(entries, _CONFIRMING_SECONDS)
        witnesses = (each for each in set(examiner.best.values()) if _is_worth_a_test(each.parting))
        return sorted(witnesses, key=lambda witness: witness.cost)

    async def _also_told_by(self, witness: Witness, seconds: float) -> list[int]:
        parting, mutants = witness.parting, list(self.left)
        batch = self._trying.batch([(witness.trial, seconds, mutant) for mutant in mutants])
        held = [at(view, parting.path) for view in parting.runs[0]]
        others = []
        for mutant, seen in zip(mutants, await self._trying.hosts.switched(batch), strict=True):
            if seen and differ(held, [at(view_in(seen["outcome"], parting.subject), parting.path)]):
                others.append(mutant)
                del self.left[mutant]
        return others


@dataclasses.dataclass(frozen=True)
class _Pair:
    """The code and one mutant, as two versions. The twin has no switch, so what only a switch brings about is noise."""

    hosts: Hosts
    mutant: int

    async def run(self, batch: Batch, with_twin: bool = False) -> Sequence[Sequence[Reply]]:
        attempts = batch["attempts"]
        both = [each for attempt in attempts for each in (attempt, attempt | {"mutant": self.mutant})]
        replies = await self.hosts.switched({**batch, "attempts": both})
        twin = [await self.hosts.twin(batch)] if with_twin else []
        return list(zip(replies[::2], replies[1::2], *twin, strict=True))


def _parting_worth_a_test(each: Input, of_mutant: Seen) -> Parting | None:
    """The code itself must have handled every step up to there."""
    outcome = each.seen["outcome"]
    if of_mutant["outcome"] == outcome or HANGS in of_mutant["outcome"].values():
        return None
    found = partings([[outcome], [of_mutant["outcome"]]], has_base=True, steps=each.trial.steps)
    parting = next(filter(_is_worth_a_test, found), None)
    has_raised = parting and any(kind_of(view).startswith("raises") for view in steps_before(parting, outcome))
    return None if has_raised else parting


def _is_worth_a_test(parting: Parting) -> bool:
    is_parted = None not in parting.sides and len(set(parting.sides)) > 1
    if not is_parted or not is_handled(parting.runs[0][0]):
        return False
    return harm_of(parting, 0, 1).kind in (Kind.CRASH, Kind.RESULT, Kind.EFFECT)
