"""The one operation behind every run and every review: candidates come in, and are tested, compared and ranked."""

import contextlib
from collections.abc import AsyncIterator, Sequence

from msgspec.structs import replace

from audition.model.code import Revision
from audition.model.run import Run, State
from audition.sampling.sampler import Sampler
from audition.service.checking.examined.functions import with_account_of_functions
from audition.service.checking.intent import with_intent
from audition.service.checking.new_code import add_strength, share_for_new_code
from audition.service.checking.opinions import add_opinions
from audition.service.checking.progress import Progress
from audition.service.checking.reuse import inherited_comparison
from audition.service.checking.session import Session
from audition.service.checking.tested import Tested
from audition.service.comparing.budget import Budget
from audition.service.comparing.comparison import Comparison, compare
from audition.service.comparing.first_passes import FirstPasses
from audition.service.comparing.suggestions import Suggestions
from audition.service.runs.spec import RunSpec
from audition.service.workspace import Workspace
from audition.testing.running.runner import Runner

_LEAST_SECONDS = 2  # a shorter search would end before any reply came, and the reply would be paid for in vain


@contextlib.asynccontextmanager
async def check(
    workspace: Workspace, base: Revision, progress: Progress, model: RunSpec | None = None
) -> AsyncIterator[Session]:
    """The block adds the candidates, while their tests are being chosen. A review has no `model`, and so no targets."""
    progress.update(
        tree=workspace.snapshot.tree, environment=workspace.project.environment, left_out=workspace.left_out
    )
    checker = await workspace.checker(model.parsed if model else (), progress.run.request, base)
    first_passes = FirstPasses(base, model.targets, workspace.pool.size) if model and model.compare else None
    session = Session(workspace, checker, first_passes, progress)
    async with session.taking_changes():
        yield session
    tested = await session.against_each_other()
    if _is_usable_uncompared(progress.run):
        progress.state_if_cancelled = State.DONE
    budget, is_wanted = Budget(session.runner.project.settings), model is None or model.compare
    async with _suggestions(session, model) as suggestions:
        with budget.holding_back(share_for_new_code(progress.run)):
            comparison = await _compare(session, tested, budget, suggestions, is_wanted)
        await _attribute(session.runner, tested, comparison, progress)
        if suggestions and progress.run.is_review:
            await add_opinions(progress, suggestions)
    if is_wanted and (model is None or model.weighs_the_pass):
        await add_strength(session.runner, tested, budget, progress)


async def _compare(
    session: Session, tested: Sequence[Tested], budget: Budget, suggestions: Suggestions | None, is_wanted: bool
) -> Comparison:
    progress, lineage = session.progress, session.progress.lineage
    comparison = inherited_comparison(lineage, progress.run, tested) or await compare(
        session.runner,
        progress.run,
        tested,
        lambda so_far: _show(so_far, progress),
        watched=session.first_passes.watched if session.first_passes else {},
        lineage=lineage,
        budget=budget,
        suggestions=suggestions,
        is_wanted=is_wanted,
    )
    _show(comparison, progress)
    return comparison


@contextlib.asynccontextmanager
async def _suggestions(session: Session, model: RunSpec | None) -> AsyncIterator[Suggestions | None]:
    """A run asks the model that wrote its candidates. A review sends code to one only if the user has said so."""
    workspace, settings = session.workspace, session.runner.project.settings
    files = workspace.snapshot.paths, workspace.checkout.text, workspace.has_private_data
    seconds = min(settings.compare_seconds, settings.budget_seconds or settings.compare_seconds)
    if seconds < _LEAST_SECONDS or session.progress.lineage.is_for_tries:
        yield None
    elif model is None and settings.review_with_model:
        async with Sampler(settings) as sampler:
            yield Suggestions(sampler, *files, is_wanted=True, intent=session.progress.run.intent)
    # The embedded model would take the cores that the search needs, for longer than the search lasts.
    elif model and isinstance(model.source, Sampler) and settings.provider != "embedded":
        yield Suggestions(model.source, *files, is_wanted=False, intent=session.progress.run.intent)
    else:
        yield None


def _show(comparison: Comparison, progress: Progress) -> None:
    candidates = []
    for candidate in progress.run.candidates:
        known, review = comparison.candidates.get(candidate.id), candidate.review
        if known and review:
            review = replace(review.with_functions(known.functions), differences=known.differences)
        candidates.append(replace(candidate, review=review, tried=known.tried) if known else candidate)
    progress.update(
        agreement=comparison.agreement,
        candidates=tuple(candidates),
        activity=comparison.activity,
        coverage=comparison.coverage,
    )


async def _attribute(runner: Runner, all_tested: Sequence[Tested], comparison: Comparison, progress: Progress) -> None:
    """Say which differences a change's own tests show, and how far each of its functions was examined."""
    for tested in all_tested:
        name = tested.change.id
        if review := progress.run.candidate(name).review:
            review = await with_intent(runner, tested, review, comparison.candidates[name])
            review = replace(review, unchecked=(*review.unchecked, *comparison.candidates[name].unchecked))
            progress.change(name, review=with_account_of_functions(review, tested))


def _is_usable_uncompared(run: Run) -> bool:
    """Stopping the comparison loses no verdict, so a model's candidates can be used with what was found so far.

    But a review is about its comparison, a child has a parent to go back to, and an answer's test is unwritten.
    """
    return not (run.is_review or run.parent or run.answers)
