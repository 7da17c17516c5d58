"""The search of some new or mutated functions that the same tests run."""

import ast
import asyncio
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from audition.behaviour.new_code.crashes import Crashes
from audition.behaviour.new_code.inputs import Alone, Input, Trying
from audition.behaviour.new_code.survivors import Survivors, Told
from audition.behaviour.search.explorer import Explorer
from audition.behaviour.search.places import Places
from audition.behaviour.search.plateau import Plateau
from audition.behaviour.search.seeds import Seeds
from audition.behaviour.search.ways import Ways
from audition.behaviour.search.witnesses import Source
from audition.guest.audition_guest.behaviour.messages import Batch, Focus, Reply
from audition.model.code import Target
from audition.model.strength import Flaw
from audition.service.comparing.outcomes import Outcomes, best_of_each
from audition.service.comparing.subject_search import Shared, narrowed, outcomes_of, run_code
from audition.service.comparing.workers import TWIN, Workers
from audition.service.new_code.subjects import Subjects

LEAST_SECONDS = 1.5  # of the search, however much of the budget the comparison took
_PATIENCE = 300  # inputs that do nothing new
_PLAIN, _SWITCHED = 0, 1  # the workers' places


@dataclass
class Found:
    """It grows as the search goes on, so a fault loses none of it."""

    crashes: list[Flaw] = field(default_factory=list)
    told: list[Told] = field(default_factory=list)
    tries: dict[str, Outcomes] = field(default_factory=dict)
    tried_on_inputs: set[Target] = field(default_factory=set)
    skipped: set[Target] = field(default_factory=set)  # for want of time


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


class GroupSearch:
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
        await self._survivors.try_on(inputs, max(deadline, time.monotonic() + LEAST_SECONDS))
        for target in self._new.keys() - self._found.tried_on_inputs:
            its_marks = self._shared.versions.code.marks_in([target])[0]
            if any(each.marks & its_marks and self._trying.oddity(each.trial) is not None for each in inputs):
                self._found.tried_on_inputs.add(target)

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
