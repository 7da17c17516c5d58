"""What every check starts from: a snapshot of the checkout, scratch space, and the project's interpreter."""

import asyncio
import contextlib
import functools
import re
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from audition.errors import Refusal
from audition.model.code import Revision
from audition.model.run import Request
from audition.model.scratch import Scratch
from audition.platform.system import cores
from audition.platform.tasks import together
from audition.repo.extras import Extras
from audition.repo.git import Entry, environment
from audition.repo.ignored import settings_among
from audition.repo.scratch import ScratchPool
from audition.repo.snapshot import Snapshot, is_ignored
from audition.sampling.keys import without_model_keys
from audition.service.checkout import Checkout
from audition.service.frozen import Frozen, freeze
from audition.service.warm_pool import TestProcesses
from audition.settings import Settings
from audition.storage.store import Store
from audition.testing.cache import ResultCache
from audition.testing.checker import Checker
from audition.testing.mapping.storing import MapStore
from audition.testing.parsed_target import ParsedTarget
from audition.testing.running import channel
from audition.testing.running.interpreter import find_python
from audition.testing.running.newer_syntax import reading_with
from audition.testing.running.project import Project
from audition.testing.running.runner import Runner
from audition.testing.running.version import Version
from audition.testing.selecting.planner import Planner
from audition.testing.selecting.references import References

IN_AN_ACCEPT = "AUDITION_ACCEPTING"  # set for the commit hooks that an accept runs
_BUILT = re.compile(r"\.(so|pyd|dylib|mo|pyc)$|\.(egg|dist)-info/|(^|/)_*version_*\.py$")


@dataclass(frozen=True)
class Workspace:
    checkout: Checkout
    project: Project
    processes: TestProcesses
    snapshot: Snapshot
    extras: Extras

    @property
    def pool(self) -> ScratchPool:
        return self.processes.pool

    @property
    def index(self) -> Path:
        """A path for git to build trees in."""
        return self.pool.folder / "index"

    @property
    def command_folder(self) -> str:
        """Where the project's `checks` run: beside the pyproject.toml that lists them."""
        settings_file = self.checkout.settings_file(self.project.target)
        return self.checkout.relative(settings_file.path.parent) if settings_file else "."

    @functools.cached_property
    def left_out(self) -> tuple[str, ...]:
        """What the checkout has and scratch lacks: ignored data that is too large, and `.env` files."""
        folders = {self.checkout.root, self.checkout.root / self.project.folder}
        secrets = {
            file.relative_to(self.checkout.root).as_posix()
            for folder in folders
            for file in folder.glob(".env*")
            if file.is_file()
        }
        return (*sorted(secrets - {*self.snapshot.paths, *self.extras.paths} if secrets else ()), *self.extras.left_out)

    @property
    def has_private_data(self) -> bool:
        """Whether tests can read files that git ignores, beyond what a build makes. Their values may be anywhere."""
        return any(not _BUILT.search(path) for path in self.extras.paths.difference(self.snapshot.paths))

    @functools.cached_property
    def maps(self) -> MapStore:
        repo = self.pool.repo

        async def blobs_in(tree: str) -> dict[str, str]:
            return {path: entry.blob for path, entry in (await repo.entries(tree)).items()}

        return MapStore(Store(repo.common_dir), self.project, blobs_in, repo.contents)

    async def checker(self, targets: Sequence[ParsedTarget], request: Request, base: Revision | None = None) -> Checker:
        """For quick verdicts, by the fastest way that is safe. The base is the snapshot, unless one is given."""
        planner = self.cold_planner(base or await self.revision(targets), targets, request)
        return Checker(replace(planner, runner=await self.processes.runner(self.project)), self.command_folder)

    def cold_planner(self, base: Revision, targets: Sequence[ParsedTarget], request: Request) -> Planner:
        store, lacks_files = self.checkout.store, bool(self.left_out)
        references = References(self.project.target, self.snapshot.paths, self.checkout.text)
        learned = store.learned([parsed.target for parsed in targets])
        cache = ResultCache(store, self.project, base.base)
        return Planner(self.cold_runner(), base, targets, references, cache, self.maps, request, learned, lacks_files)

    def cold_runner(self) -> Runner:
        return Runner(self.project, self.pool)

    async def revision(self, targets: Sequence[ParsedTarget], commit_tree: str | None = None) -> Revision:
        """The snapshot, or a commit's tree as a fresh clone would have it, with all that git lacks and tests need."""
        tree = await self.extras.laid_over(commit_tree or self.snapshot.tree, committed=bool(commit_tree))
        return Revision(tree, {parsed.module.path: parsed.content for parsed in targets})

    async def tree_with(self, base: str | None, entries: Mapping[str, Entry | None]) -> str:
        return base if base and not entries else await self.pool.repo.tree_with(base, entries, self.index)

    async def require_visible(self, targets: Sequence[ParsedTarget]) -> None:
        for path in {parsed.module.path for parsed in targets} - set(self.snapshot.paths):
            why = "git ignores it" if await is_ignored(self.checkout.repo, path) else "it lies in an environment"
            raise Refusal(f"{path} is not part of this repository: {why}. Add it with `git add -f` first.")

    def hook_variables(self, scratch: Scratch) -> dict[str, str]:
        """A hook that runs the tests must import the candidate too, and not the installed original."""
        channel.write_paths(self.project, scratch, Version(Revision(self.snapshot.tree), watch=False))
        variables = self.project.variables(scratch)
        return {name: variables[name] for name in ("AUDITION_GUEST", "PYTHONPATH")} | {IN_AN_ACCEPT: "1"}


@contextlib.asynccontextmanager
async def open_workspace(
    checkout: Checkout, path: str, settings: Settings, keep_warm: bool = False, frozen: Frozen | None = None
) -> AsyncIterator[Workspace]:
    """`path` decides the interpreter, and the folder where the tests run. Give `frozen` if there is one."""
    variables = without_model_keys(environment(), settings)
    async with contextlib.AsyncExitStack() as held:
        async with together() as group:
            paths = asyncio.Future[Sequence[str]]()
            finding = group.create_task(Project.around(checkout.root, path, settings, variables, paths, checkout.text))
            frozen = frozen or await held.enter_async_context(freeze(checkout, settings.scratch_mb, keep_warm))
            paths.set_result(frozen.snapshot.paths)
            await frozen.processes.resize(settings.jobs or min(cores(), max(settings.samples, 2)))
            extras = await Extras.find(frozen.pool, frozen.snapshot, frozen.ignored, settings.copy, checkout.unsaved)
        unknown_to_git = extras.paths.difference(frozen.snapshot.paths).union(frozen.snapshot.overlooked)
        project = replace(
            finding.result(),
            private_files=settings_among(checkout.root, unknown_to_git),
            not_in_scratch=(*extras.left_out, *extras.environments),
        )
        with reading_with(lambda: project.interpreter.executable):
            yield Workspace(checkout, project, frozen.processes, frozen.snapshot, extras)


def reading_newer_syntax(root: Path, path: str, settings: Settings) -> contextlib.AbstractContextManager[None]:
    """For before there is a workspace. The interpreter for `path` is sought only if needed, since Poetry is slow."""

    @functools.cache
    def python() -> str:
        finding = find_python(settings.python, next(filter(Path.is_dir, (root / path).parents)), root, environment())
        with contextlib.suppress(Refusal), ThreadPoolExecutor() as thread:  # a parser cannot await
            return thread.submit(asyncio.run, finding).result()
        return sys.executable  # the refusal comes again if there are tests to run

    return reading_with(python)
