"""A check that is taking candidates."""

import asyncio
import contextlib
import dataclasses
import functools
from collections.abc import AsyncIterator

from msgspec.structs import replace

from audition.model.checks import Selection, Verdict
from audition.model.code import Revision
from audition.model.run import Origin
from audition.platform.tasks import together
from audition.service.checking.changes import Change
from audition.service.checking.examined.files import with_account_of_files
from audition.service.checking.progress import Progress
from audition.service.checking.tested import Tested
from audition.service.checking.testing import Tester
from audition.service.workspace import Workspace
from audition.testing.confirming.progress import counting
from audition.testing.running.deadline import OnResult
from audition.testing.selecting.plan import Plan


class Session:
    """Each change is tested as soon as it is added, and its verdict is published as soon as it is known."""

    def __init__(self, workspace: Workspace, base: Revision, tester: Tester, progress: Progress) -> None:
        self.workspace, self.base, self.tester, self.progress = workspace, base, tester, progress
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
        all_tested = await self.tester.against_each_other(alone)
        for before, tested in zip(alone, all_tested, strict=True):
            if tested is not before:
                self._publish(tested)
        return all_tested

    async def _plan(self) -> Plan | None:
        if plan := await self.tester.plan():
            current = None if self.progress.run.stub else plan.current
            self.progress.update(selection=plan.selection, current=current)
            if current and current.verdict is Verdict.PASSED and self.progress.run.provider:
                self._group.create_task(self.tester.watch_the_base())
        return plan

    async def _test(self, change: Change, twin: asyncio.Task[Tested] | None) -> Tested:
        await asyncio.shield(self.plan)
        if twin:
            tested = dataclasses.replace(await asyncio.shield(twin), change=change)
        else:
            on_failure = functools.partial(self.progress.judge, change.id)
            tested = await self.tester.test(change, self._counter(change), on_failure)
        self._publish(tested)
        return tested

    def _publish(self, tested: Tested) -> None:
        """A review's verdict comes with its caveats, since a cancel may leave nothing more."""
        progress = self.progress
        review = tested.review and with_account_of_files(tested.review, tested, self.workspace)
        progress.change(tested.change.id, outcome=tested.outcome, so_far=None, review=review)
        if review:
            progress.update(selection=_united(progress.run.selection, tested.selection), activity=None)

    def _counter(self, change: Change) -> OnResult:
        """A reply's row counts its own few tests. A review's suite may be long, so it gets the line of progress."""
        if not change.candidate.review:
            return lambda passed, ended, total: self.progress.count(change.candidate.program, passed, ended)
        return counting(self.progress.doing, "Running the tests")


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
