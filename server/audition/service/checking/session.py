"""A check that is taking candidates."""

import asyncio
import contextlib
import dataclasses
import functools
from collections.abc import AsyncIterator

from msgspec.structs import replace

from audition.model.code import Revision
from audition.model.run import Origin
from audition.platform.tasks import together
from audition.service.checking.changes import Change
from audition.service.checking.progress import Progress
from audition.service.checking.stages import Tester
from audition.service.checking.tested import Tested
from audition.service.workspace import Workspace
from audition.testing.finding.plan import Plan
from audition.testing.verdict import judge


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

    async def _plan(self) -> Plan | None:
        if plan := await self.tester.plan():
            current = None if self.progress.run.stub else judge(plan, plan.baseline)
            self.progress.update(selection=plan.selection, current=current)
        return plan

    async def _test(self, change: Change, twin: asyncio.Task[Tested] | None) -> Tested:
        await asyncio.shield(self.plan)
        if twin:
            tested = dataclasses.replace(await asyncio.shield(twin), change=change)
        else:
            tested = await self.tester.test(change, functools.partial(self.progress.count, change.candidate.program))
        if tested.outcome:
            self.progress.judge(change.id, tested.outcome)
        return tested


def _is_the_same(one: Change, other: Change) -> bool:
    """Models often give the same bytes twice, in other words. Those are tested once."""
    return replace(one.candidate, id="", origin=Origin()) == replace(other.candidate, id="", origin=Origin())
