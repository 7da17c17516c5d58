"""What every check starts from: a snapshot of the checkout, scratch space, and the project's interpreter."""

import contextlib
import os
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from audition.checking.checker import Checker, Subject
from audition.checking.project import Project
from audition.checking.references import References
from audition.checking.runner import Runner, write_place
from audition.model.run import Request
from audition.model.scratch import Scratch
from audition.process.tasks import together
from audition.repo import extras, snapshot
from audition.repo.git import Entry, environment
from audition.repo.scratch import Pool, open_pool
from audition.repo.snapshot import Snapshot
from audition.settings import Settings
from audition.workflow.checkout import Checkout


@dataclass(frozen=True)
class Bench:
    checkout: Checkout
    project: Project
    pool: Pool
    snapshot: Snapshot
    extras: Mapping[str, Entry]

    @property
    def index(self) -> Path:
        """A path for git to build trees in."""
        return self.pool.folder / "index"

    async def tree_with(self, base: str | None, entries: Mapping[str, Entry]) -> str:
        return base if base and not entries else await self.pool.repo.tree_with(base, entries, self.index)

    async def checker(self, tree: str, subject: Subject, request: Request, cold: bool = False) -> Checker:
        """A checker for `subject` among the files of `tree`. A cold one also notes which files its checks load."""
        references = References(subject.module, self.snapshot.paths, self.checkout.text)
        settings_file = self.checkout.settings_file(subject.module.path)
        home = self.checkout.relative(settings_file.parent) if settings_file else "."
        return await Checker.prepare(await self.runner(tree, cold), subject, references, request, home)

    async def runner(self, tree: str, cold: bool) -> Runner:
        furnished = await self.tree_with(tree, self.extras)
        return Runner(
            self.project, furnished, lambda: self.pool.lease(furnished, self.project.target), track_files=cold
        )

    def hook_variables(self, scratch: Scratch) -> dict[str, str]:
        """A hook that runs the tests must import the candidate too, and not the installed original."""
        write_place(self.project, scratch)
        variables = self.project.variables(scratch)
        return {name: variables[name] for name in ("AUDITION_GUEST", "PYTHONPATH")}


@contextlib.asynccontextmanager
async def open_bench(checkout: Checkout, path: str, settings: Settings) -> AsyncIterator[Bench]:
    async with open_pool(checkout.repo, settings.jobs or _cores(), settings.scratch_mb) as pool:
        async with together() as group:
            project = group.create_task(Project.around(checkout.root, path, settings, environment()))
            frozen = await snapshot.take(pool.repo, checkout.unsaved, pool.folder / "index")
            found = await extras.find(checkout.repo, frozen.paths, frozen.submodules, settings.copy)
            stored = await extras.store(pool.repo, [extra for extra in found if extra not in checkout.unsaved])
        yield Bench(checkout, project.result(), pool, frozen, stored)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
