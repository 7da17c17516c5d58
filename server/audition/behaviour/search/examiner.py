"""Run trials on every version, and keep the best witness of each change of behaviour once it has been confirmed."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from audition.behaviour import steps as program
from audition.behaviour.differences import differ, kind_of, parted_pairs
from audition.behaviour.partings import Parting, partings
from audition.behaviour.repeats import RUNS_AGAINST_LUCK, USUAL_RUNS, may_be_luck, varies
from audition.behaviour.search import identities, witnesses
from audition.behaviour.search.causes import Causes
from audition.behaviour.search.clock import Clock
from audition.behaviour.search.entry import LONG_SECONDS, Entry
from audition.behaviour.search.places import Places
from audition.behaviour.search.plausibility import Distance
from audition.behaviour.search.processes import Processes
from audition.behaviour.search.shrinking import effort
from audition.behaviour.search.tally import Tally
from audition.behaviour.search.ways import Ways
from audition.behaviour.search.witnesses import Key, Route, Source, Witness
from audition.guest.audition_guest.behaviour.messages import HANGS, Attempt, Batch, Reply, Seen
from audition.model.agreement import Trial
from audition.model.causes import Trace

_CONFIRMED_AT_ONCE, _MOST_AT_ONCE = 4, 12
_TRIES_WITHIN_A_SECOND = 2  # to have every version read the clock in the same one
_SLOW_SECONDS = 0.1
_CONFIRMING_SECONDS = 1.0  # a version that takes this long where another takes a hundredth of it does not end
_FIRST_FRESH_SEED = 2  # a suspect's two runs have the ones before
_MOST_DOUBLED = 8
_SCOUTED = 2  # suspects at a time, since one may be noise


class Examiner:
    def __init__(
        self,
        processes: Processes,
        places: Places,
        readers: Sequence[str],
        distance_of: Callable[[program.Steps], Distance],
        ways: Ways,
        causes: Causes | None,
    ) -> None:
        self.best: dict[Key, Witness] = {}
        self.is_scouting = False  # one witness is then enough
        self._seeks_causes = True  # or a witness's cause is all the changed code that it runs
        self._put_off: list[Entry] = []  # suspects that a scout had no need of
        self._ways, self._causes = ways, causes
        self._waiting: list[Entry] = []  # that may be better witnesses than those in `best`
        self.tally = Tally()
        self._distance_of = distance_of
        self._processes, self._places, self._readers, self._compared = processes, places, list(readers), places.compared
        self._versions = len(places.compared.modules)
        self._is_noisy, self._clock, self._doubled = False, Clock(), 0

    async def run(self, entries: Sequence[Entry], seconds: float) -> None:
        """Run each entry for the first time. One that gets no turn within `seconds` is left with nothing seen."""
        await self._run([(entry, 0) for entry in entries], seconds)

    async def judge(self, entries: Sequence[Entry], seconds: float, only_new: bool = False) -> bool:
        """Count entries that have had their first run, and confirm those that differ. True if one is a new change.

        With `only_new`, one that is only a better witness of a known change waits for `confirm_better`.
        """
        for entry in entries:
            self.tally.add(entry, self._is_comparable(entry))
            self._ways.add(entry)
        await self._look_at_stops(entries)
        known = len(self.best)
        await self._examine([entry for entry in entries if entry.differs], seconds, only_new)
        return len(self.best) > known

    async def _examine(self, suspects: list[Entry], seconds: float, only_new: bool) -> None:
        suspects = await self._without_the_clocks_noise(suspects, seconds)
        await self._seek_causes(suspects, seconds)
        suspects = [entry for entry in suspects if self._is_noisy or any(self._better(entry))]
        if self.is_scouting:
            likeliest = list(self._worth_confirming(suspects))[:_SCOUTED] if not self.best else []
            self._put_off += (entry for entry in suspects if entry not in likeliest)
            suspects = [entry for entry in suspects if entry in likeliest or entry.source is Source.USER]
        for entry in suspects:
            entry.keeps_its_seed = self._compared.has_current and _brings_in_chance(entry)
        # A second run sorts out most noise cheaply. But it follows the first in memory, which can hide an effect, so a
        # few quick trials that are likely to matter go straight on.
        likely = [entry for entry in suspects if entry.source is not Source.SEARCH and _is_quick(entry)]
        direct = [entry for entry in suspects if entry.source is Source.EARLIER or entry.needs_fresh_process]
        direct += likely[:_CONFIRMED_AT_ONCE]
        await self._run([(entry, 1) for entry in suspects if not entry.hangs and entry not in direct], seconds)
        self._is_noisy |= any(map(_varies, suspects))
        if only_new:
            waiting = [entry for entry in suspects if not self._shows_a_new_change(entry)]
            self._waiting += (entry for entry in waiting if any(self._better(entry)))
            suspects = [entry for entry in suspects if entry not in waiting]
        # Several passes, so that an entry which proves to be noise does not keep out a real difference.
        for _ in range(_CONFIRMED_AT_ONCE + 1 if likely else 1):
            chosen = self._worth_confirming(suspects)
            await self._confirm(list(chosen.values()))
            gone = [entry for entry, fresh in chosen.items() if not any(self._witnesses(fresh, with_twin=False))]
            await self._confirm(await self._twice_over(gone, seconds))
            suspects = [entry for entry in suspects if entry not in chosen]

    async def confirm_better(self) -> None:
        """Where a change shows on most inputs, confirming each small gain would leave no time to find another."""
        waiting, self._waiting = self._waiting, []
        await self._confirm(list(self._worth_confirming(waiting).values()))

    async def stop_scouting(self, seconds: float, seeks_causes: bool) -> None:
        """What was put off is judged however late it is: it may be the one difference that no test shows."""
        self.is_scouting, self._seeks_causes = False, seeks_causes
        if seeks_causes:
            await self._judge_again_with_causes(seconds)
        suspects, self._put_off = self._put_off, []
        await self._examine(suspects, seconds, only_new=False)

    async def _judge_again_with_causes(self, seconds: float) -> None:
        """A witness that does not show again stays as it was."""
        rough, self.best, self._waiting = self.best, {}, []
        known = dict.fromkeys(rough.values())
        entries = [Entry(each.trial, each.source, is_invented=each.source is Source.SEARCH) for each in known]
        try:
            await self._run([(entry, 0) for entry in entries], LONG_SECONDS, is_isolated=True)
            await self._seek_causes(differing := [entry for entry in entries if entry.differs], seconds)
            await self._confirm([replace(entry, runs=[]) for entry in differing])
        finally:
            again = {witness.trial for witness in self.best.values()}
            self.best = {key: witness for key, witness in rough.items() if witness.trial not in again} | self.best

    def _shows_a_new_change(self, entry: Entry) -> bool:
        return any(not witness.keys <= self.best.keys() for witness in self._witnesses(entry, with_twin=False))

    def traces(self) -> dict[Witness, dict[int, list[Trace]]]:
        return identities.traces(self.best, self._ways)

    async def _twice_over(self, entries: Sequence[Entry], seconds: float) -> list[Entry]:
        """A difference that is gone in a fresh fork may come of what earlier trials left, as in a mutable default."""
        trials = [Trial(entry.trial.steps * 2, entry.trial.home, entry.trial.in_test) for entry in entries]
        doubled = [replace(entry, trial=trial, runs=[]) for entry, trial in zip(entries, trials, strict=True)]
        doubled = doubled[: _MOST_DOUBLED - self._doubled]
        self._doubled += len(doubled)
        await self._run([(entry, 0) for entry in doubled], LONG_SECONDS, is_isolated=True)
        await self._seek_causes(doubled := [entry for entry in doubled if entry.differs], seconds)
        return list(self._worth_confirming(doubled).values())

    async def _seek_causes(self, suspects: Sequence[Entry], seconds: float) -> None:
        if self._causes is None:
            return
        for entry in suspects:
            entry.inquiries = self._causes.inquiries(entry.runs[0])
        if self.is_scouting or not self._seeks_causes:
            return
        due = [e for e in suspects if any(i.due for i in e.inquiries.values()) and any(self._witnesses(e, False))]
        batch = self._batch([(entry, 0) for entry in due], max(seconds, LONG_SECONDS))
        await self._causes.pursue([entry.inquiries for entry in due], batch)

    async def _without_the_clocks_noise(self, suspects: list[Entry], seconds: float) -> list[Entry]:
        """Once the code has been seen to vary, a trial needs no repeats if it differs only in the time of day."""
        timed = [entry for entry in suspects if self._clock.may_explain(entry)]
        if timed and not self._is_noisy:
            sample = replace(timed[0], runs=list(timed[0].runs))
            await self._run([(sample, 1)], seconds)
            self._is_noisy = _varies(sample)
        if not self._is_noisy:
            return suspects
        in_doubt = [entry for entry in timed if not self._clock.explains(entry)]
        for _ in range(_TRIES_WITHIN_A_SECOND):
            again = {entry: replace(entry, runs=[]) for entry in in_doubt}
            await self.run(list(again.values()), seconds)
            in_doubt = [entry for entry in in_doubt if not self._clock.explains(again[entry])]
        return [entry for entry in suspects if entry not in timed or entry in in_doubt]

    async def _look_at_stops(self, entries: Sequence[Entry]) -> None:
        """A trial that is stopped in only some versions shows no outcome, but they cannot be called alike on it."""
        stopped = next((entry for entry in entries if entry.is_stopped_in_some), None)
        if stopped and not self.tally.stopped:
            # A busy machine can make any trial look as if it waited.
            again = Entry(stopped.trial, stopped.source, max(stopped.seconds, _CONFIRMING_SECONDS), stopped.is_invented)
            await self._run([(again, 0)], LONG_SECONDS, is_isolated=True)
            if again.is_stopped_in_some:
                self.tally.stopped = again.trial

    def _worth_confirming(self, suspects: Sequence[Entry]) -> dict[Entry, Entry]:
        """The best suspect for each kind of witness, with a new entry that holds only the steps which show it.

        Once confirming would take long, a suspect is chosen only if it shows a new change, or parts other versions.
        """
        hopeful = [(witness, entry) for entry in suspects for witness in self._better(entry)]
        chosen, keys, parted, seconds = dict[Entry, Entry](), set[Key](), set[tuple[int, int]](), 0.0
        for witness, entry in sorted(hopeful, key=lambda pair: (pair[0].source, pair[0].cost)):
            pairs = parted_pairs(witness.parting.sides)
            has_room = len(chosen) < _CONFIRMED_AT_ONCE and seconds < _SLOW_SECONDS
            improved = self._improved_by(witness) - keys
            is_new = any(key.causes and key not in self.best for key in improved) and len(chosen) < _MOST_AT_ONCE
            if improved and (has_room or is_new or pairs - parted or witness.source is Source.USER):
                trial = entry.trial if entry in chosen else witness.trial
                chosen[entry] = replace(entry, trial=trial, seconds=max(entry.seconds, _CONFIRMING_SECONDS), runs=[])
                keys |= improved
                parted, seconds = parted | pairs, seconds + witness.seconds
        return chosen

    async def _confirm(self, entries: list[Entry]) -> None:
        """Run each entry again in a fresh fork, since what earlier trials left in memory may cause the difference."""
        for number in range(USUAL_RUNS + 1):
            self._is_noisy |= any(map(_varies, entries))
            due = [entry for entry in entries if not (number and entry.hangs)]
            runs = [(entry, number) for entry in due]
            if number == USUAL_RUNS:
                runs = [(e, run) for e in filter(self._may_be_luck, due) for run in range(number, RUNS_AGAINST_LUCK)]
            seeded = [(entry, _FIRST_FRESH_SEED + run) for entry, run in runs]
            await self._run(seeded, LONG_SECONDS * 60, is_isolated=True)
            # One run cannot tell the twin's noise from the clock's, which would hide all the text around it.
            entries = [entry for entry in entries if any(self._better(entry, with_twin=number > 1 or entry.hangs))]
        for entry in entries:
            for witness in self._better(entry, with_twin=True):
                self.best |= dict.fromkeys(self._improved_by(witness), witness)

    def _may_be_luck(self, entry: Entry) -> bool:
        if self._is_noisy and _is_quick(entry):  # among the many trials of noisy code, some look steady throughout
            return True
        return any(may_be_luck(found.parting, _by_version(entry)) for found in self._better(entry))

    async def _run(self, due: Sequence[tuple[Entry, int]], seconds: float, is_isolated: bool = False) -> None:
        if not due:
            return
        batch = self._batch(due, seconds, is_isolated)
        for (entry, _), seen in zip(due, await self._processes.run(batch, with_twin=is_isolated), strict=True):
            entry.was_stopped |= False in seen
            entry.runs.append(_given_the_same(seen))

    def _batch(self, due: Sequence[tuple[Entry, int]], seconds: float, is_isolated: bool = False) -> Batch:
        attempts = [
            Attempt(
                steps=entry.trial.steps,
                home=entry.trial.home,
                in_test=entry.trial.in_test,
                is_invented=entry.is_invented,
                seed=0 if entry.keeps_its_seed else seed,
                seconds=entry.seconds,
                mutant=0,
            )
            for entry, seed in due
        ]
        return Batch(
            attempts=attempts,
            readers=self._readers,
            variables=self._compared.variables,
            seconds=seconds,
            is_isolated=is_isolated or all(entry.needs_fresh_process for entry, _ in due),
            tears_down=False,
            focus=None,
        )

    def _is_comparable(self, entry: Entry) -> bool:
        """Whether every version ran it, and a difference in its first use of the compared code would count."""
        present = [seen for seen in entry.runs[0][self._compared.has_current :] if seen]
        if len(present) < self._versions - self._compared.has_current or len(entry.first) < 2 or not entry.reaches:
            return False
        first_use = min(step for seen in entry.first for step in seen["reaching"])
        return not self._lacks_a_name(entry, entry.trial.steps[: first_use + 1])

    def _lacks_a_name(self, entry: Entry, steps: Sequence[str]) -> bool:
        outcomes = (seen["outcome"] for seen in entry.first)
        return bool(self._compared.unshared_names) and self._compared.lacks_a_name(_words_in(steps), outcomes)

    def _is_a_new_option(self, entry: Entry, parting: Parting) -> bool:
        """Whether the base alone differs, by not taking such a call at all. No caller of it can have made one."""
        base = entry.runs[0][0]
        if not (self._compared.has_current and base and parting.subject.isdecimal()) or entry.source is Source.USER:
            return False
        has_run_nothing = not int(base["marks_by_step"][int(parting.subject)], 16)
        is_misfit = witnesses.is_misfit(base["outcome"][parting.subject])
        return has_run_nothing and is_misfit and not parted_pairs(parting.sides[1:])

    def _better(self, entry: Entry, with_twin: bool = False) -> Iterator[Witness]:
        return filter(self._improved_by, self._witnesses(entry, with_twin))

    def _improved_by(self, witness: Witness) -> set[Key]:
        return {key for key in witness.keys if key not in self.best or witness.cost < self.best[key].cost}

    def _routes(self, entry: Entry, parting: Parting, step: int) -> Iterator[Route]:
        if not self._compared.has_current:
            return
        for version in (other for one, other in sorted(parted_pairs(parting.sides)) if one == 0):
            *earlier, marks = self._ways.by_step(entry, version, step) or [[]]
            inquiry = entry.inquiries.get(version)
            if self._causes and inquiry:
                for causes in inquiry.causes(parting):
                    its_marks = self._causes.within(version, causes, marks, self._ways)
                    yield Route(version, causes, its_marks, frozenset(itertools.chain(*earlier)))
            else:
                yield Route(version, (), marks)

    def _witnesses(self, entry: Entry, with_twin: bool) -> Iterator[Witness]:
        outcomes = [[seen["outcome"] for seen in runs] for runs in _by_version(entry)]
        twin = outcomes[self._versions] if with_twin and len(outcomes) > self._versions else []
        if entry.hangs and not _is_far_quicker(entry):
            return
        for parting in partings(outcomes[: self._versions], self._compared.has_current, twin, entry.trial.steps):
            if not (pairs := parted_pairs(parting.sides)):
                continue
            earlier = witnesses.steps_before(parting, outcomes[min(pairs)[0]][0])
            steps = entry.trial.steps[: len(earlier) + parting.subject.isdecimal()]
            reaches = any(seen["reaching"][:1] and seen["reaching"][0] < len(steps) for seen in entry.first)
            if not reaches and (entry.source is Source.SEARCH or self._compared.is_part):
                continue  # the compared code had no part in it
            if self._lacks_a_name(entry, steps) or self._is_a_new_option(entry, parting):
                continue
            distance = self._distance_of(steps)
            if entry.source is not Source.SEARCH or witnesses.counts(
                parting, earlier, distance, self._compared.has_current
            ):
                yield Witness(
                    Trial(steps, entry.trial.home, entry.trial.in_test),
                    entry.source,
                    parting,
                    frozenset(number for number, view in enumerate(earlier) if kind_of(view).startswith("raises")),
                    distance.implausibility + witnesses.oddity(steps, parting, earlier),
                    effort(steps, self._places),
                    max(seen["seconds"] for seen in entry.first if HANGS not in seen["outcome"].values()),
                    entry.source is Source.SEARCH and distance.has_other_types,
                    list(self._routes(entry, parting, len(steps) - 1)),
                )


def _given_the_same(versions: Sequence[Reply]) -> list[Seen | None]:
    """Leaves out a version whose test has other parameters, as when they are read from a changed file's docstrings."""
    first = next((seen["parameters"] for seen in versions if seen), {})

    def is_like_the_first(seen: Seen) -> bool:
        return not any(differ([first.get(name, view)], [view]) for name, view in seen["parameters"].items())

    return [seen if seen and is_like_the_first(seen) else None for seen in versions]


def _words_in(steps: Sequence[str]) -> list[str]:
    """The names and the attributes that the steps read or import."""
    attributes = (name for step in steps for name in re.findall(r"\.(\w+)", step))
    return [
        *program.free_names(steps),
        *attributes,
        *(name for step in steps if program.is_import(step) for name in re.findall(r"\w+", step)),
    ]


def _by_version(entry: Entry) -> list[list[Seen]]:
    """A version that missed a run is left out, since fewer runs would make its noise look steady."""
    return [list(filter(None, runs)) if all(runs) else [] for runs in zip(*entry.runs, strict=True)]


def _varies(entry: Entry) -> bool:
    return any(map(varies, _by_version(entry)))


def _brings_in_chance(entry: Entry) -> bool:
    """Whether a candidate draws on chance where the base does not. That is no noise, so no repeat may undo it."""
    base = entry.runs[0][0]
    return base is not None and not base["by_chance"] and any(seen["by_chance"] for seen in entry.first)


def _is_quick(entry: Entry) -> bool:
    return all(seen["seconds"] < _SLOW_SECONDS for seen in entry.first)


def _is_far_quicker(entry: Entry) -> bool:
    ending = [seen["seconds"] for seen in entry.first if HANGS not in seen["outcome"].values()]
    return bool(ending) and max(ending) < max(entry.seconds, _CONFIRMING_SECONDS) / 25
