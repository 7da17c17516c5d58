"""Review some changes: read each from git, and check them against their base."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model import now
from audition.model.code import Revision
from audition.model.problems import Blocked, Code, Problem
from audition.model.review import STAGED, WORKING_TREE, Baseline, ReviewRequest
from audition.model.run import MAX_INTENT, Request, Run, State, new_run_id
from audition.model.samples import Activity
from audition.repo import merging
from audition.repo.git import Entry, Repository
from audition.repo.sources import Source, SourceReader
from audition.repo.tree_changes import changed_paths
from audition.service.checking.changes import Change
from audition.service.checking.check import check
from audition.service.checking.configuration import changes_auditions_settings
from audition.service.checking.kinds import Tree
from audition.service.checking.lineage import Lineage
from audition.service.checking.progress import Progress, Publish
from audition.service.checkout import Checkout
from audition.service.frozen import Frozen, freeze
from audition.service.workspace import Workspace, open_workspace, reading_newer_syntax
from audition.settings import SettingsFor, project_file

MAX_SOURCES = 15
_MOST_MESSAGES = 50


@dataclass(frozen=True)
class ReviewSpec:
    checkout: Checkout
    sources: ReviewRequest
    request: Request
    settings_for: SettingsFor


async def review(spec: ReviewSpec, publish: Publish, lineage: Lineage | None = None) -> Run:
    """The run is kept, even if it is cancelled, unless there is no change."""
    checkout = spec.checkout
    if len(spec.sources.sources) > MAX_SOURCES:
        raise Refusal(
            f"That is {len(spec.sources.sources)} changes, and a review takes at most {MAX_SOURCES}. "
            "Review them in groups, and then the best of each group together."
        )
    # The project's settings depend on which files have changed, so those are read before there is a workspace.
    users_settings, _ = spec.settings_for(None)
    async with freeze(checkout, users_settings.scratch_mb, keep_warm=True) as frozen:
        if (head := frozen.head) is None:
            raise Refusal("This repository has no commit yet, so there is nothing to compare with. Commit first.")
        pool = frozen.pool
        base, sources = await SourceReader(pool, frozen.snapshot, head).read(spec.sources)
        changed = (path for path in await changed_paths(pool.repo, base, sources[0].tree) if path.endswith(".py"))
        with reading_newer_syntax(checkout.root, next(changed, "any.py"), users_settings):
            if await _is_a_merge_in_doubt(spec, frozen, head, sources, publish):
                base = head
            changes = await _changes(spec.sources, pool.repo, base, sources)
            messages = await _messages(pool.repo, base, sources) if spec.sources.sources or spec.sources.base else ""
            baseline = Baseline(spec.sources, base, head, _leading_file(changes), messages)
            return await _check(spec, frozen, baseline, changes, lineage or Lineage(), publish)


async def _is_a_merge_in_doubt(
    spec: ReviewSpec, frozen: Frozen, head: str, sources: Sequence[Source], publish: Publish
) -> bool:
    """Whether an unfinished merge fails a test that neither side fails, or has tests that could not be run.

    Git's own merge of the sides is then no base: a test that they break together would fail there too.
    """
    request, incoming = spec.sources, merging.incoming(frozen.pool.repo)
    if not incoming or request.sources or request.base or request.since:
        return False

    def publish_progress(run: Run) -> None:
        if run.state is State.RUNNING:
            publish(replace(run, candidates=(), activity=Activity("Running the tests on the merge")))

    new_failures = []
    for side in (head, *incoming):
        (change,) = await _changes(request, frozen.pool.repo, side, sources)
        baseline = Baseline(request, side, head, _leading_file([change]))
        run = await _check(
            spec, frozen, baseline, [change.without_functions()], Lineage(is_kept=False), publish_progress
        )
        (merged,) = run.candidates
        assert merged.outcome and merged.review
        if merged.passed or not run.has_change:
            return bool(merged.review.unchecked)
        problem = merged.outcome.problem
        new_failures.append({result.test for result in merged.outcome.failures} | {problem.subject if problem else ""})
    return bool(set.intersection(*new_failures))


async def _check(
    spec: ReviewSpec,
    frozen: Frozen,
    baseline: Baseline,
    changes: Sequence[Change],
    lineage: Lineage,
    publish: Publish,
) -> Run:
    checkout, edits = spec.checkout, [edit for change in changes for edit in change.candidate.edits]
    # A change that could edit Audition's settings could choose the tests that judge it.
    former = {checkout.root / edit.path: edit.before or b"" for edit in edits if changes_auditions_settings(edit)}
    settings, warnings = spec.settings_for(project_file(checkout.root / baseline.path, checkout.root, former))
    if former:
        warnings += ("The change edits Audition's settings, and was reviewed under those of its base.",)
    run = _new_run(spec, baseline, changes, warnings)
    if not run.has_change:
        publish(run := replace(lineage.passed_on_to(run), state=State.DONE))
        return run
    try:
        with Progress(run, lineage, publish, checkout.store) as progress:
            if waiting := [change for change in changes if not change.candidate.outcome]:  # not a syntax error
                async with open_workspace(checkout, baseline.path, settings, frozen=frozen) as workspace:
                    await _check_in(workspace, baseline, waiting, progress)
    except Refusal as refusal:
        if not former:
            raise
        cause = refusal.problem if isinstance(refusal, Blocked) else Problem(Code.QUOTED, detail=str(refusal))
        raise Blocked(Problem(Code.UNDER_FORMER_SETTINGS, cause=cause)) from None
    return progress.run


async def _check_in(workspace: Workspace, baseline: Baseline, changes: Sequence[Change], progress: Progress) -> None:
    # Every tree lists each file that any candidate changes, so that tests always import scratch's copy of it.
    base = Revision(await _tree_in(workspace, baseline, {}))
    for change in changes:
        base = base.with_files(change.unchanged).before(change.candidate.edits)
    async with check(workspace, base, progress) as session:
        for change in changes:
            tree = await _tree_in(workspace, baseline, change.entries) if change.entries else base.base
            session.add(dataclasses.replace(change, base=base, tree=tree))


async def _changes(request: ReviewRequest, repo: Repository, base: str, sources: Sequence[Source]) -> list[Change]:
    changes: list[Change] = []
    for name, source in zip(request.sources or [STAGED], sources, strict=True):
        # An answer writes its test into the checkout, so the working tree has it already.
        label, added = (WORKING_TREE, ()) if source.is_working_tree else (name, request.added_tests)
        change = await Change.between(repo, base, source.tree, label, added)
        if len(sources) == 1:  # several share one base, which cannot have the names of each
            change = await change.following_renames(Tree(repo, source.tree))
        changes.append(change.with_candidate(id=f"c{len(changes) + 1}"))
    return changes


async def _messages(repo: Repository, base: str, sources: Sequence[Source]) -> str:
    commits = dict.fromkeys(source.commit for source in sources)
    options = "--no-merges", "--no-show-signature", "--format=%B", f"--max-count={_MOST_MESSAGES}"
    log = await repo.output("log", *options, *commits, f"^{base}", "--")
    return log.decode(errors="replace").strip()[:MAX_INTENT]


def _leading_file(changes: Sequence[Change]) -> str:
    """The file with the most changed functions, or else any Python file, or else any file."""
    paths = Counter(function.target.path for change in changes for function in change.functions)
    edited = [edit.path for change in changes for edit in change.candidate.edits]
    return max(edited, key=lambda path: (paths[path], path.endswith(".py")), default="pyproject.toml")


def _new_run(spec: ReviewSpec, baseline: Baseline, changes: Sequence[Change], warnings: tuple[str, ...]) -> Run:
    return Run(
        id=new_run_id(),
        started=now(),
        root=str(spec.checkout.root),
        originals=(),
        request=spec.request,
        n=len(changes),
        provider=None,
        notices=warnings,
        candidates=tuple(change.candidate for change in changes),
        baseline=baseline,
    )


async def _tree_in(workspace: Workspace, baseline: Baseline, entries: Mapping[str, Entry | None]) -> str:
    """The base's tree with those entries, and with all that git lacks and tests need."""
    is_checkout = not (baseline.request.sources or baseline.request.staged)
    repo, frozen = workspace.pool.repo, workspace.snapshot
    if is_checkout and frozen.overlooked:  # the user's tests see the edits that git overlooks, so both sides get those
        entries = {**await repo.entries(frozen.tree, *frozen.overlooked), **entries}
    tree = await workspace.tree_with(await merging.tree_of(repo, baseline.commit), entries)
    return await workspace.extras.laid_over(tree, not is_checkout)
