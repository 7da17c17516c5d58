"""Review some changes: test each, compare their functions with the base's, and say which differences are meant."""

import asyncio
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from audition.behaviour.groups import without_failed
from audition.errors import Refusal
from audition.model import now
from audition.model.agreement import Answer
from audition.model.code import Revision
from audition.model.problems import Blocked, Code, Problem
from audition.model.review import STAGED, WORKING_TREE, Baseline, ReviewRequest
from audition.model.run import Request, Run, State, new_run_id
from audition.model.samples import Activity
from audition.model.test_id import TestId
from audition.repo import merging
from audition.repo.git import Repository, environment
from audition.repo.scratch import ScratchPool, open_pool
from audition.repo.sources import Source, SourceReader
from audition.service.checking.attempt import Attempt
from audition.service.checking.causes import settle_causes
from audition.service.checking.changes import Change
from audition.service.checking.comparing import ReviewComparison
from audition.service.checking.configuration import changes_auditions_settings
from audition.service.checking.examined.functions import account_for_functions
from audition.service.checking.intent import read_intent
from audition.service.checking.progress import Progress, Publish
from audition.service.checking.testing import ReviewTests
from audition.service.checkout import Checkout
from audition.service.workspace import Workspace, open_workspace
from audition.settings import Settings, SettingsFor, project_file
from audition.testing.reviewing.trees import ReviewedTrees
from audition.testing.running.interpreter import find_python
from audition.testing.running.newer_syntax import reading_with

MAX_SOURCES = 15


@dataclass(frozen=True)
class ReviewSpec:
    checkout: Checkout
    sources: ReviewRequest
    request: Request
    settings_for: SettingsFor
    earlier: Run | None = None  # what it found is kept for as long as only the tests have changed
    answers: tuple[Answer, ...] = ()


async def review(spec: ReviewSpec, publish: Publish) -> Run:
    """The run is kept, even if it is cancelled, unless there is no change."""
    checkout = spec.checkout
    if len(spec.sources.sources) > MAX_SOURCES:
        raise Refusal(
            f"That is {len(spec.sources.sources)} changes, and a review takes at most {MAX_SOURCES}. "
            "Review them in groups, and then the best of each group together."
        )
    if (head := await checkout.repo.resolve("HEAD")) is None:
        raise Refusal("This repository has no commit yet, so there is nothing to compare with. Commit first.")
    # The settings depend on which files have changed, so those are read before there is a workspace.
    own_settings, _ = spec.settings_for(None)
    async with open_pool(checkout.repo, head, 1, own_settings.scratch_mb) as pool:
        base, sources = await SourceReader(pool, checkout.unsaved, head).read(spec.sources)
        with reading_with(await _python_for(pool.repo, base, sources, own_settings)):
            if await _is_a_merge_in_doubt(spec, pool, head, sources, publish):
                base = head
            changes = await _changes(spec.sources, pool.repo, base, sources)
            return await _review(
                spec, pool, Baseline(spec.sources, base, head, _leading_file(changes)), changes, publish
            )


async def _is_a_merge_in_doubt(
    spec: ReviewSpec, pool: ScratchPool, head: str, sources: Sequence[Source], publish: Publish
) -> bool:
    """Whether an unfinished merge fails a test that neither side fails, or has tests that could not be run.

    Git's own merge of the sides is then no base: a test that they break together would fail there too.
    """
    request, incoming = spec.sources, merging.incoming(pool.repo)
    if not incoming or request.sources or request.base or request.since:
        return False

    def publish_progress(run: Run) -> None:
        if run.state is State.RUNNING:
            publish(replace(run, candidates=(), activity=Activity("Running the tests on the merge")))

    new_failures = []
    for side in (head, *incoming):
        (change,) = await _changes(request, pool.repo, side, sources)
        baseline = Baseline(request, side, head, _leading_file([change]))
        run = await _review(spec, pool, baseline, [change.without_functions()], publish_progress)
        spec.checkout.store.forget(run)
        (merged,) = run.candidates
        assert merged.outcome and merged.review
        if merged.passed or not run.has_change:
            return bool(merged.review.unchecked)
        problem = merged.outcome.problem
        new_failures.append({result.test for result in merged.outcome.failures} | {problem.subject if problem else ""})
    return bool(set.intersection(*new_failures))


async def _review(
    spec: ReviewSpec, pool: ScratchPool, baseline: Baseline, changes: Sequence[Change], publish: Publish
) -> Run:
    checkout, edits = spec.checkout, [edit for change in changes for edit in change.candidate.edits]
    # A change that could edit Audition's settings could choose the tests that judge it.
    former = {checkout.root / edit.path: edit.before or b"" for edit in edits if changes_auditions_settings(edit)}
    settings, warnings = spec.settings_for(project_file(checkout.root / baseline.path, checkout.root, former))
    if former:
        warnings += ("The change edits Audition's settings, and was reviewed under those of its base.",)
    progress = Progress(_new_run(spec, baseline, len(changes), warnings), publish)
    waiting = {added.id: change for change in changes if not (added := progress.add(change.candidate)).outcome}
    if not progress.run.has_change:
        progress.update(state=State.DONE)
        return progress.run
    try:
        if waiting:
            async with open_workspace(checkout, baseline.path, settings) as workspace:
                workspace.pool.borrow_objects(pool.objects)
                await _examine(spec, workspace, progress, baseline, waiting)
    except asyncio.CancelledError:
        progress.finish(State.CANCELLED, checkout.store)
        raise
    except Refusal as refusal:
        if not former:
            raise
        cause = refusal.problem if isinstance(refusal, Blocked) else Problem(Code.QUOTED, detail=str(refusal))
        raise Blocked(Problem(Code.UNDER_FORMER_SETTINGS, cause=cause)) from None
    return progress.finish(State.DONE, checkout.store)


async def _examine(
    spec: ReviewSpec, workspace: Workspace, progress: Progress, baseline: Baseline, changes: dict[str, Change]
) -> None:
    progress.update(
        tree=workspace.snapshot.tree, environment=workspace.project.environment, left_out=workspace.left_out
    )
    attempts = await _attempts(workspace, progress, baseline, changes)
    runner = await workspace.processes.runner(workspace.project, attempts[0].trees.base, baseline)
    tests = ReviewTests(workspace, runner, attempts, baseline.request)

    progress.doing(Activity("Running the tests"))
    await tests.test_each()
    cross_failures = await tests.try_on_each_other()
    progress.update(activity=None)
    if not (spec.earlier and _reuse_comparison(spec.earlier, attempts, progress)):
        comparison = ReviewComparison(runner, attempts, cross_failures)
        await comparison.compare()
        if len(progress.run.candidates) == 1:
            await settle_causes(attempts[0], comparison)
    for attempt in attempts:
        await read_intent(runner, attempt)
        account_for_functions(attempt)


async def _python_for(repo: Repository, base: str, sources: Sequence[Source], settings: Settings) -> str:
    """The interpreter of the first changed Python file, which may know newer syntax than Audition's own does."""
    changed = await repo.fields("diff-tree", "-r", "--name-only", base, sources[0].tree, "--", "*.py")
    folders = (repo.root / next(iter(changed), "any.py")).parents
    try:
        return await find_python(settings.python, next(filter(Path.is_dir, folders)), repo.root, environment())
    except Refusal:  # it comes again if there are tests to run
        return sys.executable


async def _changes(request: ReviewRequest, repo: Repository, base: str, sources: Sequence[Source]) -> list[Change]:
    changes = []
    for name, source in zip(request.sources or [STAGED], sources, strict=True):
        # An answer writes its test into the checkout, so the working tree has it already.
        label, added = (WORKING_TREE, ()) if source.is_working_tree else (name, request.added_tests)
        changes.append(await Change.between(repo, base, source.tree, label, added))
    return changes


def _leading_file(changes: Sequence[Change]) -> str:
    """The file with the most changed functions, or else any Python file, or else any file."""
    reviews = filter(None, (change.candidate.review for change in changes))
    paths = Counter(function.target.path for own in reviews for function in own.functions)
    edited = [edit.path for change in changes for edit in change.candidate.edits]
    return max(edited, key=lambda path: (paths[path], path.endswith(".py")), default="pyproject.toml")


def _new_run(spec: ReviewSpec, baseline: Baseline, count: int, warnings: tuple[str, ...]) -> Run:
    return Run(
        id=new_run_id(),
        started=now(),
        root=str(spec.checkout.root),
        originals=(),
        request=spec.request,
        n=count,
        provider=None,
        notices=warnings,
        parent=spec.earlier.id if spec.earlier else None,
        answers=spec.answers,
        baseline=baseline,
    )


async def _attempts(
    workspace: Workspace, progress: Progress, baseline: Baseline, changes: dict[str, Change]
) -> list[Attempt]:
    """Every tree lists each file that any candidate changes, so that tests always import scratch's copy of it."""
    is_checkout = not (baseline.request.sources or baseline.request.staged)
    # The user's tests see the edits that git overlooks, so both sides get those.
    frozen = workspace.snapshot
    local = (
        await workspace.pool.repo.entries(frozen.tree, *frozen.overlooked) if is_checkout and frozen.overlooked else {}
    )

    async def tree_with(change: Change | None) -> str:
        tree = await workspace.tree_with(f"{baseline.commit}^{{tree}}", {**local, **(change.entries if change else {})})
        return await workspace.extras.laid_over(await workspace.pool.repo.text("rev-parse", tree), not is_checkout)

    base = Revision(await tree_with(None))
    for change in changes.values():
        base = base.with_files(change.unchanged).before(change.candidate.edits)
    attempts = []
    for name, change in changes.items():
        tree = await tree_with(change) if change.entries else base.base
        candidate = Revision(tree, base.files).after(change.candidate.edits)
        trees = ReviewedTrees(base, candidate, change.test_edits, change.source_edits, change.renames)
        attempts.append(Attempt(name, change, trees, progress))
    return attempts


def _reuse_comparison(earlier: Run, attempts: Sequence[Attempt], progress: Progress) -> bool:
    """Keep the earlier comparison, if it was finished and of the same code. Gives whether it was."""

    def code(run: Run) -> list[object]:
        edits = ([edit for edit in c.edits if edit.path not in c.impact.test_files] for c in run.candidates)
        return [run.baseline and run.baseline.commit, *edits]

    if earlier.state is not State.DONE or code(earlier) != code(progress.run):
        return False
    passed, passing = ({candidate.id for candidate in run.passing} for run in (earlier, progress.run))
    if passed and not passing <= passed:  # one that failed beside a passing one was never compared
        return False
    for attempt in attempts:
        found, fresh = earlier.candidate(attempt.id).review, attempt.functions
        kept = [function for function in (found.functions if found else ()) if function.target in fresh]
        # The tests that showed a difference may have been edited or removed since, so they must show it again.
        showed = {test for function in kept for test in function.shown_by}
        attempt.fixed += (test for test in attempt.tested.passing if TestId.of(test).function in showed)
        for function in kept:
            latest = fresh[function.target]
            fresh[function.target] = replace(
                function, shown_by=(), caught_by=latest.caught_by, untested=latest.untested
            )
        attempt.update_functions(list(fresh.values()))
    progress.update(agreement=without_failed(replace(progress.run, agreement=earlier.agreement)))
    return True
