"""Search a candidate by itself: run the user's code, look for crashes, and tell the surviving mutants from it."""

import ast
import asyncio
import dataclasses
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from audition.behaviour.new_code.crashes import Crashes
from audition.behaviour.new_code.inputs import Alone, Input, Trying
from audition.behaviour.new_code.survivors import Survivors, Told
from audition.behaviour.search.explorer import Explorer
from audition.behaviour.search.places import Places
from audition.behaviour.search.plateau import Plateau
from audition.behaviour.search.seeds import Seeds
from audition.behaviour.search.spreading import tests_to_vary
from audition.behaviour.search.ways import Ways
from audition.behaviour.search.witnesses import Source
from audition.guest.audition_guest.behaviour.messages import Batch, Focus, Reply
from audition.model.code import Revision, Target
from audition.model.progress import Meter
from audition.model.samples import Activity
from audition.model.strength import Flaw
from audition.platform.tasks import together
from audition.service.comparing.limits import is_contained
from audition.service.comparing.lineup import Lineup, SearchPlan
from audition.service.comparing.outcomes import Outcomes, best_of_each
from audition.service.comparing.searching import started
from audition.service.comparing.subject_search import Shared, narrowed, outcomes_of, run_code
from audition.service.comparing.versions import Versions
from audition.service.comparing.workers import TWIN, Workers
from audition.service.new_code.subjects import Subjects
from audition.testing import marking
from audition.testing.running.runner import Runner
from audition.testing.running.version import Version

_DOING = "Trying the new code"
_PATIENCE = 300  # inputs that do nothing new
_LEAST_SECONDS = 1.5  # of the search, however much of the budget the comparison took
_PLAIN, _SWITCHED = 0, 1  # the workers' places


@dataclass
class Found:
    """It grows as the search goes on, so a fault loses none of it."""

    crashes: list[Flaw] = field(default_factory=list)
    told: list[Told] = field(default_factory=list)
    tries: dict[str, Outcomes] = field(default_factory=dict)
    tried_on_inputs: set[Target] = field(default_factory=set)
    skipped: set[Target] = field(default_factory=set)  # for want of time


async def search_alone(
    runner: Runner,
    subjects: Subjects,
    survivors: Sequence[int],
    plan: SearchPlan,
    found: Found,
    on_activity: Callable[[Activity], None],
) -> None:
    """`survivors` are the numbers of the mutants that have passed their tests."""
    if not (groups := _groups(subjects, survivors, plan, may_run_untested=is_contained(runner))):
        return
    varied = {lead: tests_to_vary(_new_among(subjects, lead), subjects.tests_of(lead)) for lead in groups}
    lineup = Lineup.apart([subjects.revision] * 2, varied, subjects.tested.job.known, runner.project.settings)
    lineup = replace(lineup, has_current=False, functions=[target for group in groups.values() for target in group])
    versions = Versions.of(lineup.revisions, lineup.functions, has_current=False)
    versions = dataclasses.replace(versions, compared=dataclasses.replace(versions.compared, is_alone=True))
    to_run = [versions.marked()[0], *([_with_entrances_marked(subjects, survivors)] if survivors else [])]
    meter = Meter(_DOING, "functions")
    on_activity(Activity(_DOING))
    async with started(runner, lineup, versions, to_run, plan, varied) as shared, together() as group:
        twin = group.create_task(shared.workers.start_the_twin()) if survivors else None
        plan.budget.seconds_left = max(plan.budget.seconds_left, _LEAST_SECONDS)
        with plan.budget.spending() as deadline:
            for done, (lead, functions) in enumerate(groups.items()):
                share = (deadline - time.monotonic()) / (len(groups) - done)
                if share <= 0:
                    found.skipped.update(functions)
                if share > 0 or plan.tries:
                    search = _Search(shared, subjects, functions, varied[lead], survivors, found)
                    await search.run(min(shared.settings.compare_seconds, share))
                    on_activity(meter.at(done + 1, len(groups)))
        if twin:
            twin.cancel()


def _new_among(subjects: Subjects, target: Target) -> list[str]:
    return [test for test in subjects.tests_of(target) if test in subjects.tested.new_tests]


def _groups(
    subjects: Subjects, survivors: Sequence[int], plan: SearchPlan, may_run_untested: bool
) -> dict[Target, list[Target]]:
    """The functions to search, by the one that leads them. A private one is reached through the public ones."""
    mutated = {subjects.mutants[number].function for number in survivors}
    new = {target for target in subjects.new if plan.tries or may_run_untested or subjects.tests_of(target)}
    due = sorted((t for t in subjects.functions if t in mutated | new), key=lambda t: (t.is_private, t not in mutated))
    groups: dict[Target, list[Target]] = {}
    for target in due:
        tests = set(subjects.tests_of(target))
        around = (lead for lead in groups if target.is_private and tests and tests <= set(subjects.tests_of(lead)))
        groups.setdefault(next(around, target), []).append(target)
    return groups


def _with_entrances_marked(subjects: Subjects, survivors: Sequence[int]) -> Version:
    """All that is needed of that version is whether a step ran a mutated function."""
    revision: Revision = subjects.switched(survivors)
    functions = dict.fromkeys(subjects.mutants[number].function for number in survivors)
    firsts = (marking.statements_of([function], revision)[0] for function in functions)
    return Version(revision, marking.positions_of(firsts))


@dataclass(frozen=True)
class _Hosts:
    workers: Workers
    focus: Focus

    async def plain(self, batch: Batch) -> Sequence[Reply]:
        return await self.workers.run_in(_PLAIN, {**batch, "focus": self.focus})

    async def switched(self, batch: Batch) -> Sequence[Reply]:
        return await self.workers.run_in(_SWITCHED, {**batch, "focus": None})

    async def twin(self, batch: Batch) -> Sequence[Reply]:
        return await self.workers.run_in(TWIN, {**batch, "focus": self.focus})


class _Search:
    """Of some functions that the same tests run."""

    def __init__(
        self,
        shared: Shared,
        subjects: Subjects,
        functions: Sequence[Target],
        tests: Sequence[str],
        survivors: Sequence[int],
        found: Found,
    ) -> None:
        self._shared, self._functions, self._found = shared, functions, found
        versions, nearby = shared.versions, shared.nearby[functions[0]]
        compared, may_invent = versions.compared.only(*functions), shared.plan.no_search is None
        ready = narrowed(shared.ready, (*tests, *nearby.to_build_on), functions[0].path)
        hosts, seeds = _Hosts(shared.workers, versions.focus_on(*functions)[0]), Seeds(compared, ready, may_invent)
        self._alone, self._plateau = Alone(hosts), Plateau(versions.reach_of(functions).goals)
        self._explorer = Explorer(
            compared, self._alone, seeds, may_invent, self._plateau, shared.plan.seed, Ways(()), None, nearby
        )
        self._trying = Trying(hosts, self._alone, self._explorer, Places(compared, ready["signatures"]))

        self._new = {target: subjects.new[target] for target in functions if target in subjects.new}
        sources = [*(code["source"] for code in ready["tests"].values()), *_expectations_around(subjects, functions)]
        self._crashes = Crashes(self._trying, self._new, set(re.findall(r"\w+", "\n".join(sources))))

        marks = {
            mark.statement.position: 1 << 8 * at for at, mark in enumerate(versions.code.marks[0]) if not mark.branch
        }
        mutants = {number: m for number in survivors if (m := subjects.mutants[number]).function in functions}
        in_order = sorted(mutants, key=lambda number: mutants[number].written.mistake.sort)
        self._survivors = Survivors(self._trying, seeds.readers, {n: marks[mutants[n].position] for n in in_order})

    async def run(self, seconds: float) -> None:
        shared, explorer, found = self._shared, self._explorer, self._found
        tries = await run_code(explorer, shared.plan.tries, Source.USER, shared.workers.secrets)
        found.tries = best_of_each((*found.tries.items(), *outcomes_of(tries).items()))
        if shared.plan.no_search or shared.plan.is_only_for_tries or seconds <= 0:
            return
        # A call of a private function that was made on the way may need what no variation of it gives.
        private = {str(target) for target in self._functions if target.is_private}
        await explorer.start([call for call in shared.recorded if call["function"] not in private])
        await explorer.take_up(list(tries.values()), Source.USER)
        if shared.workers.are_contained and not explorer.can_vary:
            await explorer.make_up_calls()
        deadline = time.monotonic() + seconds  # from here, since setting the tests up may be slow
        self._trying.begin_with(inputs := self._alone.take())
        try:
            await self._look_at(inputs, deadline)
            while not self._has_had_enough:
                await explorer.vary(deadline)
                await self._look_at(self._alone.take(), deadline)
                if time.monotonic() > deadline:
                    break
        finally:
            found.told += self._survivors.told
        found.crashes += await self._crashes.confirmed()

    async def _look_at(self, inputs: Sequence[Input], deadline: float) -> None:
        await asyncio.to_thread(self._crashes.look_at, inputs)
        await self._survivors.try_on(inputs, max(deadline, time.monotonic() + _LEAST_SECONDS))
        if not self._found.tried_on_inputs.issuperset(self._new):
            marks = [each.marks for each in inputs if self._trying.oddity(each.trial) is not None]
            code = self._shared.versions.code
            self._found.tried_on_inputs.update(t for t in self._new if any(map(code.marks_in([t])[0].__and__, marks)))

    @property
    def _has_had_enough(self) -> bool:
        explorer = self._explorer
        is_level = explorer.has_tried_all or not explorer.can_vary or self._plateau.quiet_inputs >= _PATIENCE
        return is_level or not (self._survivors.left or self._new)


def _expectations_around(subjects: Subjects, functions: Sequence[Target]) -> list[str]:
    """Their docstrings, and what their modules catch."""
    located = [subjects.functions[target] for target in functions]
    nodes = (node for module in {function.module for function in located} for node in ast.walk(module.syntax))
    caught = (ast.unparse(node.type) for node in nodes if isinstance(node, ast.ExceptHandler) and node.type)
    return [*(ast.get_docstring(function.syntax) or "" for function in located), *caught]
