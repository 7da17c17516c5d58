"""What every check starts from: a snapshot of the checkout, scratch space, and the project's interpreter."""

import contextlib
import os
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from audition.model.run import Request
from audition.model.scratch import Scratch
from audition.platform.tasks import together
from audition.repo import extras, snapshot
from audition.repo.git import Entry, environment
from audition.repo.scratch import Pool
from audition.repo.snapshot import Snapshot
from audition.service.checkout import Checkout
from audition.service.room import Room
from audition.settings import Settings
from audition.testing.checker import Checker
from audition.testing.finding.references import References
from audition.testing.memory import Memory
from audition.testing.running import channel
from audition.testing.running.project import Project
from audition.testing.running.runner import Runner
from audition.testing.subject import Subject


@dataclass(frozen=True)
class Bench:
    checkout: Checkout
    project: Project
    room: Room
    snapshot: Snapshot
    extras: Mapping[str, Entry]

    @property
    def pool(self) -> Pool:
        return self.room.pool

    @property
    def index(self) -> Path:
        """A path for git to build trees in."""
        return self.pool.folder / "index"

    async def tree_with(self, base: str | None, entries: Mapping[str, Entry]) -> str:
        return base if base and not entries else await self.pool.repo.tree_with(base, entries, self.index)

    async def checker(self, tree: str, subject: Subject, request: Request, cold: bool = False) -> Checker:
        """A checker for `subject` among the files of `tree`. A cold one takes no shortcut of any kind."""
        if cold:
            runner = await self.runner(tree)
        else:
            purpose = subject.module.text, subject.target, request.examples, request.excluded
            runner = await self.room.runner(self.project, await self.tree_with(tree, self.extras), purpose)
        references = References(subject.module, self.snapshot.paths, self.checkout.text)
        memory = Memory(self.checkout.store, self.project, runner.tree)
        settings_file = self.checkout.settings_file(subject.module.path)
        home = self.checkout.relative(settings_file.parent) if settings_file else "."
        return await Checker.prepare(runner, subject, references, memory, request, home, confirming=cold)

    async def runner(self, tree: str) -> Runner:
        return Runner(self.project, await self.tree_with(tree, self.extras), self.pool, cold=True)

    def hook_variables(self, scratch: Scratch) -> dict[str, str]:
        """A hook that runs the tests must import the candidate too, and not the installed original."""
        channel.announce(self.project, scratch)
        variables = self.project.variables(scratch)
        return {name: variables[name] for name in ("AUDITION_GUEST", "PYTHONPATH")}


@contextlib.asynccontextmanager
async def open_bench(
    checkout: Checkout, path: str, settings: Settings, keep_warm: bool = False
) -> AsyncIterator[Bench]:
    size, keeper = settings.jobs or min(cores(), max(settings.samples, 2)), checkout.keeper
    head = await checkout.repo.resolve("HEAD")
    key = checkout.root, head, size
    room = await keeper.take(key) if keeper else None
    try:
        async with together() as group:
            project = group.create_task(Project.around(checkout.root, path, settings, environment()))
            if room is None:
                room = Room()
                await room.open(checkout.repo, head, size, settings.scratch_mb)
            frozen = await snapshot.take(room.pool.repo, checkout.unsaved, room.pool.folder / "index")
            found = await extras.find(checkout.repo, frozen.paths, frozen.submodules, settings.copy)
            stored = await extras.store(room.pool.repo, [extra for extra in found if extra not in checkout.unsaved])
        yield Bench(checkout, project.result(), room, frozen, stored)
        if keeper and keep_warm:  # only after a clean end: a cancelled or failed run leaves no process behind
            keeper.put(key, room)
            room = None
    finally:
        if room:
            await room.close()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
