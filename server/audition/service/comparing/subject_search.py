"""The search for differences in one subject, a turn at a time: what a turn does, and when there have been enough."""

import ast
import asyncio
import functools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from audition.behaviour.search.causes import Causes
from audition.behaviour.search.entry import Entry
from audition.behaviour.search.explorer import Explorer
from audition.behaviour.search.nearby import Nearby
from audition.behaviour.search.plateau import Plateau
from audition.behaviour.search.seeds import Seeds
from audition.behaviour.search.ways import Ways
from audition.behaviour.search.witnesses import Source
from audition.guest.audition_guest.behaviour.messages import Batch, Focus, Ready, Reply, WrittenCall
from audition.guest.audition_guest.secret_values import Secrets, as_code
from audition.model.brief import Brief
from audition.model.causes import Hunk, Hunks, Point
from audition.model.code import FileEdit, Target
from audition.model.test_id import TestId
from audition.python.changes.hunks import hunks_between
from audition.python.text import any_word, parse
from audition.service.comparing.evidence import Evidence
from audition.service.comparing.limits import Gap
from audition.service.comparing.lineup import CALLERS, Lineup, SearchPlan
from audition.service.comparing.outcomes import Outcomes
from audition.service.comparing.versions import Versions
from audition.service.comparing.workers import Workers
from audition.settings import Settings

_TELL_SECONDS = 0.5
_SHRINKING_SECONDS = 1.0  # after the last turn
_SECONDS_OF_A_WHOLE_SEARCH = 3  # of one function that differs, most of it to start the processes that find the cause
_CAUSES_SECONDS = 8  # beyond the budget, for the causes of what is known by then
_AFTER_A_SUGGESTION = 1.0  # seconds
_HEAD_START = 2.0  # seconds that finding a first difference gets, before finding a further one
_LONGER_BESIDE_A_DIFFERENCE = 3  # times the usual, in inputs and in seconds
_PATIENCE_ON_A_CHOSEN_BUDGET = 50  # times the usual


@dataclass(frozen=True)
class Shared:
    """What the searches of one lineup have in common."""

    lineup: Lineup
    versions: Versions
    plan: SearchPlan
    workers: Workers
    ready: Ready
    recorded: Sequence[WrittenCall]  # the tests' calls
    settings: Settings
    nearby: Mapping[Target, Nearby]

    @functools.cached_property
    def is_crowded(self) -> bool:
        """Whether a whole search of the first few functions could leave no time for the rest."""
        return len(self.lineup.subjects) * _SECONDS_OF_A_WHOLE_SEARCH > self.plan.budget.seconds_left * self.plan.share

    @functools.cached_property
    def hunks(self) -> list[list[Hunk]]:
        """By version, of which the first is the base."""
        return [hunks_between(self.lineup.revisions[0], revision) for revision in self.lineup.revisions]

    @property
    def source_edits(self) -> list[FileEdit]:
        base, *others = (revision.files for revision in self.lineup.revisions)
        edits = (FileEdit(path, base.get(path), files.get(path)) for files in others for path in self.lineup.sources)
        return [edit for edit in dict.fromkeys(edits) if edit.after and edit.before != edit.after]

    @functools.cached_property
    def changed(self) -> list[dict[int, Point]]:
        """By version, where each mark stands that some other version lacks."""
        masks = self.versions.changed_marks(self.versions.compared.targets)
        by_bit = ({1 << 8 * at: mark.point for at, mark in enumerate(each)} for each in self.versions.code.marks)
        return [{bit: at for bit, at in bits.items() if bit & mask} for bits, mask in zip(by_bit, masks, strict=True)]

    @functools.cached_property
    def marks_by_function(self) -> list[dict[Target, int]]:
        found: list[dict[Target, int]] = []
        for marks in self.versions.code.marks:
            found.append(functions := dict[Target, int]())
            for at, mark in enumerate(marks):
                functions[mark.statement.function] = functions.get(mark.statement.function, 0) | 1 << 8 * at
        return found


@dataclass(frozen=True)
class _Focused:
    """The shared workers, set to count only one subject's statements."""

    workers: Workers
    focus: Sequence[Focus]

    async def run(self, batch: Batch, with_twin: bool = False) -> Sequence[Sequence[Reply]]:
        return await self.workers.run(batch, with_twin, self.focus)

    async def run_without(self, version: int, hunks: Hunks, batch: Batch) -> Sequence[Reply]:
        return await self.workers.run_without(
            version, hunks, {**batch, "focus": self.focus[version] if self.focus else None}
        )


class SubjectSearch:
    def __init__(self, shared: Shared, subject: Target, tests: Sequence[str], evidence: Evidence) -> None:
        self.has_begun = self.is_over = False
        self._has_had_enough = False  # so the budget cannot cut it short any more
        self._seconds_spent = 0.0  # on varied inputs
        self._least_seconds = 0.0  # that it may spend, whatever the settings say
        self._shared, self._plan, self._subject, self._tests = shared, shared.plan, subject, tests
        self._evidence, self._told_at = evidence, 0.0
        compared = shared.versions.compared
        self._compared = compared.only(subject) if shared.lineup.is_apart else compared
        functions = 1 if subject == CALLERS else len(self._compared.shared)
        self._usual_seconds = shared.settings.compare_seconds * functions
        self._is_reviewed = compared.has_current and (self._compared.is_part or subject == CALLERS)
        self._plateau = Plateau(shared.versions.reach_of(self._compared.targets).goals)
        self._witnesses = shared.lineup.witnesses_for(subject, shared.plan.witnesses)
        self._wants_more = True
        self._explorer: Explorer

    @property
    def place_in_line(self) -> tuple[bool, bool, float]:
        """The lowest is next: first turns, and then whichever has had the least time and may yet show something."""
        is_parted = self.has_begun and self._explorer.has_found_any
        return self.has_begun, self._has_had_enough, self._seconds_spent + (_HEAD_START if is_parted else 0)

    @property
    def _most_seconds(self) -> float:
        factor = _LONGER_BESIDE_A_DIFFERENCE if self._is_beside_a_difference else 1
        return max(self._usual_seconds * factor, self._least_seconds)

    @property
    def _is_beside_a_difference(self) -> bool:
        """The usual regression is the side effect of a meant change, so a review looks harder where it has seen one."""
        return self._is_reviewed and self.has_begun and self._explorer.has_found_any

    @property
    def inputs(self) -> int:
        return self._evidence.explorer.tally.inputs if self._evidence.explorer else 0

    @property
    def inputs_to_go(self) -> int:
        """If none of them reaches anything new."""
        factor = _LONGER_BESIDE_A_DIFFERENCE if self._is_beside_a_difference else 1
        patience = self._plateau.patience * (_PATIENCE_ON_A_CHOSEN_BUDGET if self._plan.budget.is_chosen else factor)
        return max(patience - self._plateau.quiet_inputs, 0)

    @property
    def seconds_to_go(self) -> float:
        if self.is_over:
            return 0
        at_most = self._most_seconds - self._seconds_spent
        return min(at_most, self.inputs_to_go * self._seconds_spent / self.inputs) if self.inputs else at_most

    async def take_turn(self, deadline: float) -> None:
        """`deadline` is when the budget runs out. A fault ends this search, and no other."""
        try:
            await (self._later_turn if self.has_begun else self._first_turn)(deadline)
        except Exception as error:
            self._evidence.note_fault(error)
            self.is_over = True
        if self.is_over or time.monotonic() > self._told_at + _TELL_SECONDS:
            self._told_at = time.monotonic()
            self._evidence.tell()

    @property
    def brief(self) -> Brief:
        """What a model needs in order to suggest inputs. A search of the callers has no code of its own to show."""
        if self._subject == CALLERS:
            return Brief(self._subject, (), self._tests, (), is_run=True)
        versions = range(len(self._compared.modules))
        texts = ["\n".join(function.text for function in self._compared.functions(at).values()) for at in versions]
        reach = self._shared.versions.reach_of(self._compared.targets)
        places = list(dict.fromkeys(place for some in reach.unreached().values() for place in some))
        return Brief(self._subject, texts, self._tests, places, reach.is_run)

    async def take_up(self, codes: Sequence[str], conditions: Sequence[str]) -> dict[str, Outcomes]:
        """A model's code. If any of it reaches the subject, the search goes on from there for a while."""
        if not self.has_begun or self._evidence.obstacle:
            return {}
        try:
            entries = await self._take_up_invented([*codes, *conditions])
        except Exception as error:
            self._evidence.note_fault(error)
            return {}
        outcomes = outcomes_of(entries)
        for code in outcomes.keys() & conditions:
            self._evidence.tries[code] = replace(outcomes[code], is_from_intent=True, is_a_condition=True)
        if any(entry.can_be_varied and entry.works for entry in entries.values()):
            if self._evidence.no_search in (Gap.NOTHING_TO_VARY, Gap.ONLY_GUESSES):
                self._evidence.no_search = None
            self._least_seconds = self._seconds_spent + _AFTER_A_SUGGESTION
            self._plateau.quiet_inputs, self._wants_more, self.is_over = 0, True, False
        self._evidence.tell()
        return outcomes

    async def _first_turn(self, deadline: float) -> None:
        """Most differences show by its end. Witnesses are made smaller only later, when each subject has had one."""
        evidence = self._evidence
        # Left untried, the user's code or a known witness would seem to show no difference.
        is_optional = self._compared.is_part and not (self._plan.tries or self._witnesses)
        if is_optional and time.monotonic() >= deadline:
            evidence.gaps.append(Gap.OUT_OF_TIME)
            evidence.unfinished, self.is_over = None, True
            return
        await self._prepare()
        if self._plan.is_only_for_tries and not await self._does_a_try_add_anything():
            self.is_over = True
            return
        await self._begin()
        if self._explorer.tally.proves_nothing:
            evidence.no_search = Gap.ONLY_GUESSES
        elif evidence.may_invent and not self._explorer.can_vary:
            why = next(iter(self._shared.workers.not_started.values()), None)
            evidence.no_search = Gap.NOTHING_TO_VARY if why is None else Gap.CANNOT_START.format(why)
        if not evidence.may_invent:
            self.is_over = True
        elif not (self._explorer.is_scouting and self._explorer.has_found_any):
            await self._vary_if_due(deadline)

    async def _later_turn(self, deadline: float) -> None:
        explorer, has_time = self._explorer, time.monotonic() < deadline
        has_scouted = explorer.has_found_any or not (has_time and self._wants_more and explorer.can_vary)
        if explorer.is_scouting and has_scouted:
            seeks_causes = time.monotonic() < deadline + _CAUSES_SECONDS
            await explorer.stop_scouting(seeks_causes, tries_larger_inputs=has_time)
            if not has_time:
                self._evidence.unfinished = self._evidence.unfinished or Gap.CUT_SHORT
        if await self._vary_if_due(deadline):
            await self._explorer.shrink(deadline)
            return
        last_moment = min(time.monotonic(), deadline) + _SHRINKING_SECONDS
        while time.monotonic() < last_moment and await self._explorer.shrink(last_moment):
            pass
        self.is_over = True

    async def _vary_if_due(self, deadline: float) -> bool:
        explorer, began = self._explorer, time.monotonic()
        if not (self._wants_more and explorer.can_vary and began < deadline):
            return False
        await explorer.vary(min(deadline, began + self._most_seconds - self._seconds_spent))
        has_nothing_to_vary = explorer.has_tried_all and not self._seconds_spent
        self._seconds_spent += time.monotonic() - began
        self._wants_more = self._weigh_another_turn(has_nothing_to_vary)
        return True

    def _weigh_another_turn(self, has_nothing_to_vary: bool) -> bool:
        """Note whether the search so far counts as whole, and give whether it should go on."""
        explorer = self._explorer
        must_end = explorer.has_tried_all or self._seconds_spent >= self._most_seconds
        is_level = self._plateau.quiet_inputs >= self._plateau.patience
        if must_end or is_level or self._seconds_spent >= self._usual_seconds:
            self._has_had_enough = True
            has_searched = explorer.has_compared_a_variation or has_nothing_to_vary
            self._evidence.unfinished = None if has_searched else Gap.NONE_ENDED
        return not must_end and self.inputs_to_go > 0

    async def _prepare(self) -> None:
        shared, plan, evidence = self._shared, self._plan, self._evidence
        nearby = shared.nearby[self._subject]
        ready = narrowed(shared.ready, (*self._tests, *nearby.to_build_on), self._subject.path)
        focus = shared.versions.focus_on(self._subject) if self._compared.is_part else ()
        seeds = await asyncio.to_thread(Seeds, self._compared, ready, evidence.may_invent)
        processes, has_base = _Focused(shared.workers, focus), self._compared.has_current
        ways, causes = Ways(shared.changed if has_base else ()), None
        # A model's candidates are many, and mostly new from top to bottom, so no hunks of theirs are put back.
        if self._is_reviewed:
            causes = Causes(shared.hunks, shared.marks_by_function, processes.run_without)
        explorer = self._explorer = Explorer(
            self._compared, processes, seeds, evidence.may_invent, self._plateau, plan.seed, ways, causes, nearby
        )
        evidence.explorer, evidence.imports, self.has_begun = explorer, ready["imports"], True

    async def _does_a_try_add_anything(self) -> bool:
        """Code that shows no difference on a way that a search has taken already is not worth varying."""
        reach = self._shared.versions.reach_of(self._compared.targets)
        reaching = [entry for entry in await self._run_the_users_code() if entry.reaches]
        is_new = (entry.differs or entry.was_stopped or self._plateau.would_gain_from(entry) for entry in reaching)
        return any(is_new) if reach.was_searched else bool(reaching)

    async def _run_the_users_code(self) -> list[Entry]:
        entries = await self._run_code(self._plan.tries, Source.USER)
        self._evidence.tries = outcomes_of(entries)
        return list(entries.values())

    async def _try_the_intents_code(self) -> None:
        """Among many functions, each gets only the code that names it or its class."""
        naming = any_word(self._subject.name.split("."))
        codes = [code for code in self._plan.reported if not self._shared.is_crowded or naming.search(code)]
        for code, outcomes in outcomes_of(await self._take_up_invented(codes)).items():
            self._evidence.tries.setdefault(code, replace(outcomes, is_from_intent=True))

    async def _take_up_invented(self, codes: Sequence[str]) -> dict[str, Entry]:
        entries = await self._run_code(codes, Source.SEARCH)
        await self._explorer.take_up(list(entries.values()), Source.SEARCH)
        return entries

    async def _run_code(self, codes: Sequence[str], source: Source) -> dict[str, Entry]:
        return await run_code(self._explorer, codes, source, self._shared.workers.secrets)

    async def _begin(self) -> None:
        """Run the seeds, the user's code and the earlier witnesses, as they are."""
        shared, evidence, explorer = self._shared, self._evidence, self._explorer
        if self._is_reviewed and evidence.may_invent and shared.is_crowded:
            explorer.scout()
        await explorer.start(shared.recorded, needs_every_test=shared.lineup.every_step_reaches)
        await explorer.take_up(await self._run_the_users_code(), Source.USER)
        if evidence.may_invent:
            await self._try_the_intents_code()
        if evidence.may_invent and shared.workers.are_contained and not explorer.can_vary:
            await explorer.make_up_calls()
        await explorer.try_these(self._witnesses, Source.EARLIER)
        await explorer.read_effects()


async def run_code(explorer: Explorer, codes: Sequence[str], source: Source, secrets: Secrets) -> dict[str, Entry]:
    as_given = {_reading_variables(code, secrets): code for code in codes}
    return {as_given[code]: entry for code, entry in (await explorer.run_code(as_given, source)).items()}


def outcomes_of(entries: Mapping[str, Entry]) -> dict[str, Outcomes]:
    found = {}
    for code, entry in entries.items():
        why_not = entry.why_not_compared
        shows_something = why_not is None and (entry.shows_something or entry.raises)
        found[code] = Outcomes(entry.outcomes_in_words, why_not, entry.like_the_first, shows_something)
    return found


def narrowed(ready: Ready, tests: Sequence[str], path: str) -> Ready:
    """Keep only one subject's tests. Its module comes first, so that code which fits several modules runs there."""
    kept = {test: ready["tests"][test] for test in tests if test in ready["tests"]}
    files = dict.fromkeys(TestId.of(test).file for test in kept)
    return Ready(
        tests=kept,
        imports={name: ready["imports"][name] for name in (path, *ready["imports"]) if name in ready["imports"]},
        signatures=ready["signatures"],
        relatives=ready["relatives"],
        database_library=ready["database_library"],
        test_files={file: ready["test_files"][file] for file in files if file in ready["test_files"]},
    )


def _reading_variables(code: str, secrets: Secrets) -> str:
    """A shell may have put a variable's value into the code, from where it would reach a record and a test."""

    class Replacing(ast.NodeTransformer):
        def visit_Constant(self, node: ast.Constant) -> ast.AST:
            if not isinstance(node.value, str) or (hidden := secrets.hide(node.value)) == node.value:
                return node
            return ast.parse(reading, mode="eval").body if (reading := as_code(hidden)) else node

        def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
            return node  # its pieces must stay constants

    rewritten = ast.unparse(Replacing().visit(parse(code)))
    return code if rewritten == ast.unparse(parse(code)) else f"import os\n{rewritten}"
