"""Decide what to try next: the seeds, then variations of whatever reaches the compared code, and smaller witnesses."""

import asyncio
import functools
import random
import time
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from audition.behaviour import findings
from audition.behaviour import steps as program
from audition.behaviour.compared import Compared
from audition.behaviour.differences import parted_pairs
from audition.behaviour.search import witnesses
from audition.behaviour.search.causes import Causes
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.examiner import Examiner
from audition.behaviour.search.feedback import Feedback
from audition.behaviour.search.first_calls import FirstCalls
from audition.behaviour.search.growth import on_larger_inputs
from audition.behaviour.search.nearby import Nearby
from audition.behaviour.search.places import Places
from audition.behaviour.search.plans import Aim, Plans
from audition.behaviour.search.plateau import Plateau
from audition.behaviour.search.plausibility import Distance
from audition.behaviour.search.processes import Processes
from audition.behaviour.search.seeds import Seeds
from audition.behaviour.search.substitution import Substitutions
from audition.behaviour.search.usual_inputs import UsualInputs
from audition.behaviour.search.variations import BATCH_SECONDS, BEST_FEW, Variations
from audition.behaviour.search.ways import Ways
from audition.behaviour.search.witnesses import Source, Witness
from audition.behaviour.steps import Steps
from audition.guest.audition_guest.behaviour.messages import CHANGED_ROWS, EFFECT, PRINTED, WrittenCall
from audition.guest.audition_guest.behaviour.subjects import PRINTED_ERROR, QUERIES
from audition.model.agreement import Finding, Trial
from audition.model.turns import in_turns

_SEED_SECONDS = 1.0  # by the clock, for each pass over the seeds
# For the user's own code and an earlier run's witnesses. One left untried would turn a known difference into "agree".
_REQUIRED_SECONDS = 60.0
_SUGGESTED_SECONDS = 10.0  # for all the code that a model or a report gives
_EVERY_TEST_SECONDS = 5.0  # where no call is watched, so that a test which gets no turn is not compared at all
_SHORT_TEST = 8  # steps. A longer test is varied only in parts
_REPEATS_AFRESH = 12


class Explorer:
    def __init__(
        self,
        compared: Compared,
        processes: Processes,
        seeds: Seeds,
        may_invent: bool,
        plateau: Plateau,
        seed: int,
        ways: Ways,
        causes: Causes | None,
        nearby: Nearby,
    ) -> None:
        self._compared, self._seeds, self._may_invent = compared, seeds, may_invent
        self._plateau, self._nearby, self.ways = plateau, nearby, ways
        places = self._places = Places(compared, seeds.ready["signatures"])
        self._usual = UsualInputs(places, nearby.call_sites)
        self._examiner = Examiner(processes, places, seeds.readers, self._usual.distance, ways, causes)
        chance = random.Random(seed)
        self._feedback = Feedback(plateau.goals.sites, Substitutions(places, seeds.test_files.values()), chance)
        self._variations = Variations(places, seeds, nearby, self._usual, self._feedback, chance)
        self._to_enlarge: list[Entry] = []
        self._idle_tests: list[Entry] = []  # those that do not reach the compared code
        self._next_batch: list[Entry] = []
        self.tally = self._examiner.tally
        self.has_compared_a_variation = False
        self.has_tried_all = False  # no variation is left that has not been tried

    @property
    def can_vary(self) -> bool:
        return bool(self._variations.pool.seeds)

    async def start(self, recorded: Sequence[WrittenCall], needs_every_test: bool = False) -> None:
        """Run the tests' code as it is. Where inputs may be invented, run the other seeds too."""
        seeds = self._seeds
        tests = await self._run_tests(seeds.of_tests, _EVERY_TEST_SECONDS if needs_every_test else _SEED_SECONDS)
        if not any(entry.can_be_varied for entry in tests):
            tests += await self._run_tests(seeds.of_tests_with_comparisons())
        for entry in tests:
            self.ways.add_test(entry)
        calls = await self._run(seeds.of_calls(recorded), Source.TESTS) if self._may_invent else []
        examples = await self._run(seeds.of_docstrings, Source.SEARCH)
        wholes = [entry for entry in (*tests, *examples) if entry.reaches]
        sliced = await self._in_parts(wholes) if self._may_invent else []
        entries = [*tests, *calls, *examples, *sliced]
        self._idle_tests = [entry for entry in tests if not entry.reaches]
        self._usual.begin_with(entries, is_predicate=bool(calls) and all(entry.ends_in_bool for entry in calls))
        is_sliced = {entry.trial.home for entry in sliced if entry.reaches}
        for entry in entries:
            self._note(entry)
            if entry in sliced or entry.trial.home not in is_sliced or len(entry.trial.steps) <= _SHORT_TEST:
                self._variations.pool.offer(entry, is_seed=True)
        await self._examiner.judge(entries, _SEED_SECONDS)
        self._to_enlarge = entries
        if not self.is_scouting:
            await self._try_larger_inputs()

    @property
    def is_scouting(self) -> bool:
        """Whether it only looks for any difference, and leaves the dear parts for later: causes and larger inputs."""
        return self._examiner.is_scouting

    def scout(self) -> None:
        self._examiner.is_scouting = True

    async def stop_scouting(self, seeks_causes: bool, tries_larger_inputs: bool) -> None:
        await self._examiner.stop_scouting(_SEED_SECONDS, seeks_causes)
        if tries_larger_inputs:
            await self._try_larger_inputs()

    async def _try_larger_inputs(self) -> None:
        if self._may_invent and self._compared.has_current:
            larger = await on_larger_inputs(self._compared, self._to_enlarge, self._examiner)
            for entry in larger:  # more of what the tests give is no odd input
                self._usual.allow(entry.trial.steps)
            await self._examiner.judge(larger, _SEED_SECONDS)

    async def make_up_calls(self) -> None:
        """For code of which nobody gives a call. Guesses are tried only if nothing certain works."""
        calls = await asyncio.to_thread(
            list, FirstCalls(self._compared, self._seeds.ready, self._nearby).made(self._idle_tests)
        )
        entries = await self._run((call.trial for call in calls if not call.is_guess), Source.SEARCH)
        are_guessed = False
        if not any(entry.works for entry in entries):
            guesses = await self._run((call.trial for call in calls if call.is_guess), Source.SEARCH)
            if working := [entry for entry in guesses if entry.works]:
                entries, are_guessed = working, True
        if entries := [entry for entry in entries if entry.can_be_varied]:
            self.tally.proves_nothing = are_guessed or not any(e.works and e.shows_something for e in entries)
            self._take_as_seeds(entries)
            self._usual.types.are_seeds_guessed = are_guessed
            for entry in entries:
                self._usual.allow(entry.trial.steps)
            await self._examiner.judge(entries, _SEED_SECONDS)

    def _take_as_seeds(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self._note(entry)
            self._variations.pool.offer(entry, is_seed=True)
            if entry.reaches:
                self._usual.add(entry)

    async def _run_tests(self, trials: Iterable[Trial], seconds: float = _SEED_SECONDS) -> list[Entry]:
        """Code that names no fixture is quicker outside its test, but may need a set-up that it never mentions.

        Without the rows that a set-up adds, say, every version of a query gives nothing, and all would seem to agree.
        """
        entries = await self._run(trials, Source.TESTS, is_as_tested=True, seconds=seconds)
        outside = sorted((e for e in entries if not e.trial.in_test), key=lambda e: e.reaches and not e.raises)
        inside = await self._run(
            [replace(e.trial, in_test=True) for e in outside], Source.TESTS, is_as_tested=True, seconds=seconds
        )
        better = {
            without: within
            for without, within in zip(outside, inside, strict=True)
            if within.first and (within.results != without.results or not without.reaches or _uses_a_database(without))
        }
        return [better.get(entry, entry) for entry in entries]

    async def _in_parts(self, wholes: Sequence[Entry]) -> list[Entry]:
        """Each call of the compared code with the steps that feed it, and with its data written in where that works."""
        inlined = {e.trial: self._seeds.inlined(e.trial, e.outcome_to_copy) for e in wholes}
        rewritten = {entry.trial: entry for entry in await self._run(inlined.values(), Source.SEARCH) if entry.reaches}
        best = (rewritten.get(inlined[entry.trial], entry) for entry in wholes)
        parts = (self._seeds.parts_of(e.trial, max((seen["reaching"] for seen in e.first), key=len)) for e in best)
        return await self._run(in_turns(parts), Source.SEARCH, again=True)

    async def run_code(self, codes: Iterable[str], source: Source) -> dict[str, Entry]:
        """Run each where it works, or else where it got furthest. Nothing is judged yet."""
        found: dict[str, Entry] = {}
        import_of = self._nearby.call_sites.import_of
        ways = {code: [trial for trial in self._seeds.of_code(code, import_of) if trial.steps] for code in codes}
        while due := {code: trials.pop(0) for code, trials in ways.items() if trials}:
            # Its outcomes are shown, so they must not depend on what earlier trials have left in memory.
            by_trial = {
                trial: Entry(trial, source, is_invented=source is not Source.USER, needs_fresh_process=True)
                for trial in due.values()
            }
            self._variations.tried.update(by_trial)
            await self._run_entries(list(by_trial.values()), max(_seconds_for(source), _SUGGESTED_SECONDS))
            for code, entry in ((code, by_trial[trial]) for code, trial in due.items()):
                if entry.has_what_it_needs:
                    found[code], ways[code] = entry, []
                elif code not in found or entry.reaches > found[code].reaches:
                    found[code] = entry
        return found

    async def try_these(self, trials: Iterable[Trial], source: Source) -> None:
        await self.take_up(await self._run(trials, source, again=True, seconds=_seconds_for(source)), source)

    async def take_up(self, entries: Sequence[Entry], source: Source) -> None:
        """Judge entries that have run. Any that reaches the compared code is varied from then on."""
        self._take_as_seeds(entries)
        await self._examiner.judge(entries, _seconds_for(source))

    async def read_effects(self) -> None:
        """Where a difference lies in what the steps left behind, add the step that reads it, which invents nothing."""
        trials = []
        for witness in self._examiner.traces():
            if reading := _reading(witness):
                self._usual.allow(reading)
                trials.append(replace(witness.trial, steps=(*witness.trial.steps, *reading)))
        await self._examiner.judge(await self._run(trials, Source.EARLIER, not self._may_invent), _SEED_SECONDS)

    async def vary(self, deadline: float) -> None:
        """Try one batch of the planned trials, while there are any, and one of variations."""
        inputs_before = self.tally.inputs
        if has_plans := bool((await asyncio.to_thread(lambda: self._plans)).due):
            await self._try_planned(deadline)
        entries = self._next_batch or await asyncio.to_thread(self._variations.varied)
        entries = [*await asyncio.to_thread(self._variations.guided), *entries]
        # The next batch is made while this one runs. Judging waits for both, so the pool has one user at a time.
        making = asyncio.create_task(asyncio.to_thread(self._variations.varied))
        await self._examiner.run(entries, max(deadline - time.monotonic(), 0))
        self._next_batch = await making  # so a fault in it never leaves the shared processes in the middle of a batch
        self.has_tried_all = not (entries or has_plans)
        self._variations.stay.measure(entries)
        for entry in entries:
            self._note(entry)
        await self._judge(entries, only_new=True)
        self.has_compared_a_variation |= self.tally.inputs > inputs_before

    async def _try_planned(self, deadline: float) -> None:
        plans, quiet_inputs = self._plans, self._plateau.quiet_inputs
        due = {
            Entry(each.trial, Source.SEARCH, max(_SEED_SECONDS, 10 * each.host.seconds)): each
            for each in plans.take(BATCH_SECONDS)
        }
        self._variations.tried.update(entry.trial for entry in due)
        await self._examiner.run(list(due), max(deadline - time.monotonic(), 0))
        for entry, planned in due.items():
            # Among candidates alone, an annotation does not say that every value of its type is meant.
            if self._compared.has_current or planned.aim is not Aim.DECLARED_VALUE:
                self._usual.allow(entry.trial.steps)
            self._note(entry)
            if plans.makes_a_seed(planned, entry):
                self._variations.add_late_seed(entry)
        repeats = [entry for entry, planned in due.items() if planned.aim is Aim.REPEAT and entry.differs]
        await self._judge([entry for entry in due if entry not in repeats], only_new=True)
        # Where earlier trials have filled a mutable default, the first call differs already, and would be the witness.
        afresh = [Entry(e.trial, e.source, e.seconds, needs_fresh_process=True) for e in repeats[:_REPEATS_AFRESH]]
        await self._examiner.run(afresh, max(deadline - time.monotonic(), _SEED_SECONDS))
        await self._judge(afresh)
        self._plateau.quiet_inputs = min(self._plateau.quiet_inputs, quiet_inputs)  # chance keeps its whole share

    async def shrink(self, deadline: float) -> bool:
        """Try one batch of smaller witnesses. Gives whether there were any."""
        await self._examiner.confirm_better()
        await self.read_effects()
        entries = self._variations.smaller_than(self._in_order())
        await self._examiner.run(entries, max(deadline - time.monotonic(), BATCH_SECONDS))
        await self._judge(entries)
        return bool(entries)

    @property
    def has_found_any(self) -> bool:
        return bool(self._examiner.best)

    def findings(self) -> tuple[list[Finding], list[Finding]]:
        """The findings that count, the most worth asking about first; and the findings that only get a mention.

        With no current function, nothing says which inputs are meant, so a far-fetched one parts no group.
        """
        counting, mentioned, shown = list[Finding](), list[Finding](), set[object]()
        traces = self._examiner.traces()
        for witness in sorted(self._in_order(), key=self._is_only_mentioned):
            news: set[object] = {*parted_pairs(witness.parting.sides)}
            by_version = {version: tuple(some) for version, some in traces[witness].items()}
            news.update((version, trace) for version, some in by_version.items() for trace in some)
            is_wanted = witness.source is Source.USER or (witness.implausibility < 1 and len(counting) < BEST_FEW)
            if news - shown or is_wanted:
                shown |= news
                found = replace(self.finding_of(witness), traces=by_version)
                (mentioned if self._is_only_mentioned(witness) else counting).append(found)
        return counting, mentioned

    def finding_of(self, witness: Witness) -> Finding:
        frame = self._seeds.frame_for(witness.trial, witness.shown_steps)
        found = findings.finding(witness.shown_steps, witness.parting, frame, witness.raising)
        return replace(found, trial=witness.trial)

    def distance(self, steps: Steps) -> Distance:
        """From the inputs that callers are known to give."""
        return self._usual.distance(steps)

    def smaller_forms(self, trial: Trial) -> Iterator[Trial]:
        return self._variations.shrinks(trial)

    def _is_only_mentioned(self, witness: Witness) -> bool:
        return witness.is_far_fetched and not self._compared.has_current

    def _in_order(self) -> list[Witness]:
        return witnesses.in_order(list(self._examiner.traces()), self._compared.has_current)

    async def _run(
        self,
        trials: Iterable[Trial],
        source: Source,
        is_as_tested: bool = False,
        again: bool = False,
        seconds: float = _SEED_SECONDS,
    ) -> list[Entry]:
        """`is_as_tested` says that the trials are the tests' own code, which invents nothing when run in its test."""
        new = [
            trial for trial in dict.fromkeys(trials) if trial.steps and (again or trial not in self._variations.tried)
        ]
        self._variations.tried.update(new)
        entries = [
            Entry(trial, source, is_invented=source is not Source.USER and not (is_as_tested and trial.in_test))
            for trial in new
        ]
        await self._run_entries(entries, 2 * seconds if source is Source.TESTS else seconds)
        self._variations.stay.measure(entries)
        return entries

    async def _run_entries(self, entries: Sequence[Entry], seconds: float) -> None:
        await self._examiner.run(entries, seconds)
        self._variations.tests_with_a_database.update(entry.trial.home for entry in entries if _uses_a_database(entry))

    async def _judge(self, entries: Sequence[Entry], only_new: bool = False) -> None:
        for entry in entries:
            self._variations.learn(entry)
        if await self._examiner.judge(entries, _SEED_SECONDS, only_new):
            self._plateau.quiet_inputs = 0

    def _note(self, entry: Entry) -> None:
        self._plateau.add(entry, came_nearer=self._feedback.learn(entry))

    @functools.cached_property
    def _plans(self) -> Plans:
        return Plans(self._usual.entries, self._places, self._nearby)


def _seconds_for(source: Source) -> float:
    return _SEED_SECONDS if source is Source.SEARCH else _REQUIRED_SECONDS


def _uses_a_database(entry: Entry) -> bool:
    """Outside its test, its variations would lack the set-up's rows, and nothing would take theirs out again."""
    return any(CHANGED_ROWS in subject or subject == QUERIES for seen in entry.first for subject in seen["outcome"])


def _reading(witness: Witness) -> Steps:
    """Steps that show the witness's variable or effect in every version. There may be none."""
    subject = witness.parting.subject
    if witness.is_by_step or subject in (PRINTED, PRINTED_ERROR):
        return ()
    return tuple(line for line in subject.removeprefix(EFFECT).split("\n") if not program.is_description(line))
