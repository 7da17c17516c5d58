"""Go on looking for differences in a run or a review that has finished: for longer, or with given code."""

import contextlib
import itertools
import time
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from audition.behaviour.groups import distinct_programs
from audition.errors import Refusal
from audition.model.run import Run, State
from audition.sampling.sampler import Sampler
from audition.service.again import check_again
from audition.service.checking.lineage import Lineage
from audition.service.checking.progress import Publish
from audition.service.checkout import Checkout
from audition.service.comparing.budget import USUAL_SECONDS
from audition.service.comparing.limits import Obstacle
from audition.service.comparing.news import with_news
from audition.settings import Settings, SettingsFile, SettingsFor

MAX_TRIES = 30
_AROUND_A_TRY = 0.3  # seconds
_LONGER = 6  # times `compare_seconds`
_STEADY_REPORTS = 3  # in a row, with the same first witness


class _ProjectChanged(Exception):
    """The checkout is no longer what the run saw."""


def could_find_more(run: Run) -> bool:
    """Whether a search was made, and in a run, whether some two versions have not been told apart."""
    if run.state is not State.DONE or not (run.agreement and run.agreement.inputs > run.agreement.calls):
        return False
    if run.is_review:
        return any(function.inputs for each in run.passing if each.review for function in each.review.functions)
    programs = [candidate.id for candidate in distinct_programs(run)]
    groups = [run.agreement.group_of(name) for name in programs]
    is_like_current = not run.stub and not all(map(run.agreement.differences.get, programs))
    return is_like_current or any(one == other for one, other in itertools.combinations(groups, 2))


async def look_further(
    checkout: Checkout, run: Run, settings_for: SettingsFor, publish: Publish, sampler: Sampler | None = None
) -> None:
    """The kept run gains what is found. Nothing is done if the project has changed since, or the run's verdicts."""
    reports: list[Run] = []

    def for_longer(file: SettingsFile | None) -> tuple[Settings, tuple[str, ...]]:
        settings, warnings = settings_for(file)
        budget = USUAL_SECONDS if settings.budget_seconds is None else settings.budget_seconds
        return replace(settings, compare_seconds=_LONGER * settings.compare_seconds, budget_seconds=budget), warnings

    def take(again: Run) -> None:
        if again.tree and again.tree != run.tree:
            raise _ProjectChanged
        if again.agreement is None:
            return
        reports[:] = [*reports[1 - _STEADY_REPORTS :], again]
        # A question stays once it is on the screen, so a witness that is still being made smaller is held back.
        is_steady = len({report.agreement.witnesses[:1] for report in reports if report.agreement}) == 1
        # Only at its end does a review know which function causes a difference, and whether a test shows it.
        if is_steady and not run.is_review:
            keep(again)

    def keep(again: Run) -> None:
        kept = checkout.store.find(run.id)
        if kept and _is_of_the_same(kept, again) and (better := with_news(kept, again)) != kept:
            checkout.store.save(better)
            publish(better)

    try:
        with contextlib.suppress(_ProjectChanged):
            await check_again(checkout, run, for_longer, take, sampler, Lineage(run, time.time_ns(), is_kept=False))
    finally:  # a difference that was held back must not be lost to a cancel
        if reports:
            keep(reports[-1])


async def try_more(
    checkout: Checkout, run: Run, codes: Sequence[str], settings_for: SettingsFor, publish: Publish
) -> Run:
    """Compare the run's versions on this code, and briefly on variations of it. The kept run gains what is found."""
    if run.state is not State.DONE:
        raise Refusal(f"Run {run.id} did not finish, so it cannot go on. Start it again, and give it the code to try.")
    if not 0 < len(codes) <= MAX_TRIES:
        raise Refusal(f"That is {len(codes)} pieces of code. Give from 1 to {MAX_TRIES} at a time.")

    def briefly(file: SettingsFile | None) -> tuple[Settings, tuple[str, ...]]:
        settings, warnings = settings_for(file)
        return replace(settings, budget_seconds=0 if settings.budget_seconds == 0 else _AROUND_A_TRY), warnings

    def take(again: Run) -> None:
        if again.tree and again.tree != run.tree:
            raise _ProjectChanged
        publish(replace(run, state=State.RUNNING, activity=again.activity))

    asked = replace(run, request=replace(run.request, tries=tuple(codes)))
    lineage = Lineage(run, time.time_ns(), is_kept=False, is_for_tries=True)
    with contextlib.suppress(_ProjectChanged):
        again = await check_again(checkout, asked, briefly, take, lineage=lineage)
        if _is_of_the_same(run, again):
            kept = checkout.store.find(run.id) or run  # another search may have added to it meanwhile
            tries = tuple(dict.fromkeys((*kept.request.tries, *codes)))
            better = replace(with_news(kept, again), request=replace(kept.request, tries=tries))
            checkout.store.save(better)  # a difference stands, whatever went wrong afterwards
            if obstacle := next(_obstacles(again), None):
                raise Refusal(f"Not all of that could be tried: {obstacle}. Run {run.id} has what was found before.")
            return better
    again_how = "Review again" if run.is_review else "Check its candidates again"
    raise Refusal(f"The project or its tests' results have changed since run {run.id}. {again_how}, with that code.")


def _obstacles(run: Run) -> Iterator[str]:
    """Those that are Audition's own."""
    functions = (function for each in run.candidates if each.review for function in each.review.functions)
    found = [*(function.obstacle for function in functions), run.agreement.obstacle if run.agreement else None]
    found += (each.strength.gap for each in run.candidates if each.strength)
    return (each for each in found if each and Obstacle.is_ours(each))


def _is_of_the_same(kept: Run, again: Run) -> bool:
    """A review's sources are read anew, so the same id may have other edits."""

    def facts(run: Run) -> list[object]:
        candidates = ((candidate.id, candidate.edits, candidate.passed) for candidate in run.candidates)
        return [run.tree, run.baseline and run.baseline.commit, *candidates]

    return facts(kept) == facts(again)
