"""The checkout that a task runs in. The user's files and their list of runs stay as they are."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import AsyncFileLock

from audition.errors import Refusal
from audition.evaluation.task import Stage
from audition.folders import cache_folder
from audition.model.code import Target
from audition.model.run import LearnedTest, Run
from audition.python.locate import read_module
from audition.python.paths import is_test_file
from audition.python.splice import apply_edits
from audition.python.text import indent_of
from audition.repo.git import Repository
from audition.service.checkout import Checkout
from audition.storage.store import Store

T = TypeVar("T")


class _StoreWithoutRuns(Store):
    """Caches which tests are relevant, but saves no run, or `audition accept` would take it for the user's latest."""

    def save(self, run: Run) -> None:
        pass

    def learned(self, targets: Collection[Target]) -> tuple[LearnedTest, ...]:
        """Ignore the tests that this user's accepts have added, so that everyone gets the same evaluation."""
        return ()


class _StoreWithoutCache(_StoreWithoutRuns):
    """For projects so small that asking the cache takes longer than running their tests."""

    def remember(self, key: str, value: object) -> None:
        pass

    def recall(self, key: str, kind: type[T]) -> T | None:
        return None


@dataclass(frozen=True)
class Staged(Checkout):
    hidden: tuple[str, ...] = ()
    is_standalone: bool = False

    @property
    def store(self) -> Store:
        return _StoreWithoutCache(self.root) if self.is_standalone else _StoreWithoutRuns(self.root)

    def text(self, path: str) -> str | None:
        """The file without its hidden tests. Prompts read every file through this, so they can never quote one."""
        text = super().text(path)
        if text and path.endswith(".py") and any(name in text for name in self.hidden):
            with contextlib.suppress(Refusal):
                module = read_module(path, text)
                tests = (found for found in module.functions.values() if found.node.name in self.hidden)
                cuts = [(test.start, test.end, f"{indent_of(test.text)}pass\n") for test in tests]
                return apply_edits(module.lines, cuts)
            return None if is_test_file(path) else text
        return text


async def staged(root: str | None, stage: Stage) -> Staged:
    repo = await (Repository.containing(Path(root)) if root else _empty_repository())
    return Staged(repo, stage.files, hidden=stage.hidden, is_standalone=root is None)


async def _empty_repository() -> Repository:
    """For tasks that bring their own files. It is always the same one, so that its scratch worktrees are reused."""
    root = cache_folder("standalone").resolve()
    repo = Repository(root, root / ".git", root / ".git", "sha1")
    async with AsyncFileLock(root.with_suffix(".lock")):
        await repo.output("init", "--quiet", "--template=", "--object-format=sha1")
    return repo
