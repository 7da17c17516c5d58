"""Confirm a candidate on the tree that will be committed, with the user's uncommitted tests laid over it."""

import shlex
from dataclasses import dataclass
from pathlib import PurePosixPath

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.code import Change
from audition.model.run import Candidate, Run
from audition.python.paths import is_test_file
from audition.service.bench import Bench
from audition.service.commits.draft import Draft
from audition.service.confirm import Confirmation, as_checks, confirm
from audition.storage.record.statement import Checks
from audition.testing.finding.survey import file_of
from audition.testing.subject import Subject


class NeedsFiles(Refusal):
    """The candidate passes only with uncommitted changes to these files."""

    def __init__(self, candidate: str, paths: tuple[str, ...]) -> None:
        self.paths = paths
        self.cause = f"{candidate} passes only with uncommitted changes in {', '.join(paths)}."
        flags = " ".join(f"--with {shlex.quote(path)}" for path in paths)
        super().__init__(f"{self.cause} Commit them first, or include them: {flags}")


@dataclass(frozen=True)
class Proof:
    bench: Bench
    run: Run
    candidate: Candidate
    working: Subject  # the user's own file, with the function as the run found it

    async def in_checkout(self, change: Change) -> Confirmation:
        return self._required(await self._on_snapshot(change), change)

    async def for_commit(self, draft: Draft, change: Change, tree: str) -> Checks:
        bench, repo, before = self.bench, self.bench.pool.repo, await draft.tree(None)
        dirty = await repo.fields("diff-tree", "-r", "--name-only", before, bench.snapshot.tree)
        relevant = set(self.run.selection.tests if self.run.selection else ())
        relevant |= set(map(file_of, relevant))
        tests = [path for path in dirty if path != draft.path and (path in relevant or _supports_tests(path, change))]
        overlay = await repo.entries(bench.snapshot.tree, *tests) if tests else {}
        others = [path for path in dirty if path not in overlay]
        try:
            checked = await bench.tree_with(before, overlay)
            confirmation = await confirm(bench, checked, draft.committed.subject, change, self.run.request)
        except Refusal:
            await self._blame(others, change)
            raise
        # A test that cannot even be imported without an uncommitted file has not passed: it has dropped out.
        if not confirmation.passed or relevant & set(confirmation.selection.set_aside):
            await self._blame(others, change)
        self._required(confirmation, change)
        # One that hid a committed file matters even if it was never loaded: the hidden tests did not run.
        hidden = await repo.entries(before, *overlay) if overlay else {}
        used = [path for path in overlay if path in confirmation.loaded or path in hidden]
        return await as_checks(
            bench, confirmation, self.run.request, await bench.tree_with(tree, overlay if used else {}), used
        )

    async def _on_snapshot(self, change: Change) -> Confirmation:
        return await confirm(self.bench, self.bench.snapshot.tree, self.working, change, self.run.request)

    async def _blame(self, dirty: list[str], change: Change) -> None:
        if dirty and (with_all := await self._on_snapshot(change)).passed:
            raise NeedsFiles(
                self.candidate.id, tuple(path for path in dirty if path in with_all.loaded) or tuple(dirty)
            )

    def _required(self, confirmation: Confirmation, change: Change) -> Confirmation:
        if confirmation.passed:
            return confirmation
        store, name, outcome = self.bench.checkout.store, self.candidate.id, confirmation.outcome
        run = store.find(self.run.id) or self.run
        store.save(replace(run, refused=(*run.refused, (name, outcome.check or outcome.verdict))))
        how = "" if change == self.candidate.change else ", as the hook or formatter left it,"
        raise Refusal(f"{name}{how} did not pass when it was tested again: {outcome.reason}. Generate again.")


def _supports_tests(path: str, change: Change) -> bool:
    """What the candidate imports is no test, wherever it lies: the commit would be broken without it."""
    module = PurePosixPath(path).stem
    return is_test_file(path) and f"{module} import" not in change.text and f"import {module}" not in change.text
