"""A check that is taking candidates."""

import asyncio
import contextlib
import dataclasses
from collections.abc import AsyncIterator

from msgspec.structs import replace

from audition.guest.audition_guest.messages import Job
from audition.model.checks import Selection, Verdict
from audition.model.run import Origin
from audition.platform.tasks import together
from audition.service.checking.callers import with_callers
from audition.service.checking.changes import Change
from audition.service.checking.examined.files import with_account_of_files
from audition.service.checking.progress import Progress
from audition.service.checking.rivals import against_each_other
from audition.service.checking.tested import Tested
from audition.service.checking.testing import SuiteTester
from audition.service.comparing.first_passes import FirstPasses
from audition.service.workspace import Workspace
from audition.testing.checker import Checker
from audition.testing.running.survey import usual_timeout
from audition.testing.selecting.plan import Plan


class Session:
    """Each change is tested as soon as it is added, and its verdict is published as soon as it is known."""

    def __init__(
        self, workspace: Workspace, checker: Checker, first_passes: FirstPasses | None, progress: Progress
    ) -> None:
        self.workspace, self.first_passes, self.progress = workspace, first_passes, progress
        self.base, self.runner = checker.planner.base, checker.planner.runner
        self.checker, self._suite = checker, SuiteTester(workspace, checker, progress)
        self._tests: list[tuple[Change, asyncio.Task[Tested]]] = []

    @contextlib.asynccontextmanager
    async def taking_changes(self) -> AsyncIterator[None]:
        """It ends once every change has its verdict. Any failure or cancel ends all of their tests."""
        async with together() as self._group:
            self.plan = self._group.create_task(self._plan())
            yield

    def add(self, change: Change) -> None:
        """Its candidate is in the run already."""
        twin = next((task for other, task in self._tests if _is_the_same(change, other)), None)
        self._tests.append((change, self._group.create_task(self._test(change, twin))))

    async def tested(self) -> list[Tested]:
        """Every change so far, once each has its verdict."""
        await self.plan
        return await asyncio.gather(*(task for _, task in self._tests))

    async def against_each_other(self) -> list[Tested]:
        """Every change, once it has also met the tests that the others bring."""
        alone = await self.tested()
        all_tested = await against_each_other(self.runner, alone)
        for before, tested in zip(alone, all_tested, strict=True):
            if tested is not before:
                self._publish(tested)
        return all_tested

    async def _plan(self) -> Plan | None:
        """The targets' tests, and how the current code fares in them."""
        if not self.progress.run.targets:
            return None
        tests = await self.checker.prepare()
        current = None if self.progress.run.stub else tests.plan.current
        self.progress.update(selection=tests.plan.selection, current=current)
        if self.first_passes and current and current.verdict is Verdict.PASSED:
            self._group.create_task(self.first_passes.of_base(tests))
        return tests.plan

    async def _test(self, change: Change, twin: asyncio.Task[Tested] | None) -> Tested:
        await asyncio.shield(self.plan)
        if twin:
            tested = dataclasses.replace(await asyncio.shield(twin), change=change)
        elif change.candidate.review:
            tested = await self._with_the_suite(change)
        else:
            tested = await self._with_relevant_tests(change)
        self._publish(tested)
        return tested

    async def _with_the_suite(self, change: Change) -> Tested:
        """A `try` leaves its run's verdicts as they are, and needs only to know which tests reach what."""
        processes, run, lineage = self.workspace.processes, self.progress.run, self.progress.lineage
        if lineage.is_for_tries and lineage.parent:
            key = lineage.parent.id, change.id
            if (known := processes.last_tested.get(key)) and known.change.trees == change.trees:
                return known
        else:
            key = run.id, change.id
        tested = await with_callers(await self._suite.test(change), self.checker.planner.maps)
        of_this_run = {other: each for other, each in processes.last_tested.items() if other[0] == key[0]}
        processes.last_tested = of_this_run | {key: tested}
        return tested

    async def _with_relevant_tests(self, change: Change) -> Tested:
        checked = await self.checker.check(
            change.candidate,
            lambda passed, ended, total: self.progress.count(change.candidate.program, passed, ended),
            self.first_passes.of_candidate if self.first_passes else None,
        )
        if (relevant := checked.relevant) is None:
            return Tested(change, checked.outcome, checked.run, Selection(()), Job(()), usual_timeout(self.runner))
        job, reaching = relevant.up_to_the_last_relevant(), checked.run.reaching()
        return Tested(change, checked.outcome, checked.run, relevant.plan.selection, job, relevant.timeout, reaching)

    def _publish(self, tested: Tested) -> None:
        """A review's verdict comes with its caveats, since a cancel may leave nothing more."""
        progress = self.progress
        review = tested.review and with_account_of_files(tested.review, tested, self.workspace)
        progress.change(tested.change.id, outcome=tested.outcome, so_far=None, review=review)
        if review:
            progress.update(selection=_united(progress.run.selection, tested.selection), activity=None)


def _united(earlier: Selection | None, new: Selection) -> Selection:
    if earlier is None:
        return new
    tests = tuple(dict.fromkeys((*earlier.tests, *new.tests)))
    return replace(
        new, tests=tests, collected=max(earlier.collected, new.collected), unprobed=max(earlier.unprobed, new.unprobed)
    )


def _is_the_same(one: Change, other: Change) -> bool:
    """Models often give the same bytes twice, in other words. Those are tested once."""
    return replace(one.candidate, id="", origin=Origin()) == replace(other.candidate, id="", origin=Origin())
