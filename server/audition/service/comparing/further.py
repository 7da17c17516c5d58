"""Go on looking for differences in a run or a review that has finished, while a person reads it."""

import contextlib
import itertools
import time

from msgspec.structs import replace

from audition.behaviour.groups import distinct_programs, in_place_of
from audition.behaviour.ranking import recommend
from audition.model.agreement import Agreement, Difference
from audition.model.review import ALIKE, Behaviour, ReviewedFunction
from audition.model.run import Candidate, Run, State
from audition.sampling.sampler import Sampler
from audition.service.again import check_again
from audition.service.checking.progress import Publish
from audition.service.checkout import Checkout
from audition.service.comparing.budget import USUAL_SECONDS
from audition.service.comparing.limits import Gap
from audition.settings import Settings, SettingsFile, SettingsFor

_LONGER = 6  # times `compare_seconds`
_STEADY_REPORTS = 3  # in a row, with the same first witness


class _ProjectChanged(Exception):
    """The checkout is no longer what the run saw."""


def could_find_more(run: Run) -> bool:
    """Whether a search was made, and in a run, whether some two versions have not been told apart."""
    if run.state is not State.DONE or not (run.agreement and run.agreement.inputs > run.agreement.calls):
        return False
    if run.is_review:
        return any(function.inputs for candidate in run.passing for function in _functions(candidate))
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
        if kept and _passing(kept) == _passing(again) and (better := _with_news(kept, again)) != kept:
            checkout.store.save(better)
            publish(better)

    try:
        with contextlib.suppress(_ProjectChanged):
            await check_again(checkout, run, for_longer, take, sampler, seed=time.time_ns(), keep=False)
    finally:  # a difference that was held back must not be lost to a cancel
        if reports:
            keep(reports[-1])


def improved(shown: Agreement, found: Agreement) -> Agreement | None:
    """What to show instead, if `found` adds something."""
    # The earlier witnesses are tried again first. Until they have been, less is known than is on the screen.
    is_as_fine = all(len({shown.group_of(name) for name in members}) == 1 for members in found.groups.values())
    if not (found.inputs and is_as_fine and found.differences.keys() >= shown.differences.keys()):
        return None
    parts_more = len(found.groups) > len(shown.groups) or len(found.differences) > len(shown.differences)
    # Later reports of such a search bring smaller witnesses.
    has_other_witnesses = bool(found.witnesses) and found.witnesses != shown.witnesses
    if not (parts_more or has_other_witnesses or found.inputs > shown.inputs):
        return None
    gaps, left = _gaps_after(shown.gaps, found.gaps), found.unreached
    if not parts_more:  # a candidate that either search saw whole has been seen whole
        left = {name: places for name, places in left.items() if name in shown.unreached}
    return replace(found, inputs=max(found.inputs, shown.inputs), gaps=gaps, unreached=left)


def _with_news(kept: Run, again: Run) -> Run:
    if not (kept.agreement and again.agreement):
        return kept
    agreement = kept.agreement
    if found := improved(agreement, in_place_of(agreement, again.agreement, kept.answers)):
        agreement = found
    if again.state is State.DONE and again.agreement.obstacle:
        agreement = replace(agreement, obstacle=again.agreement.obstacle)
    candidates = tuple(_with_later_results(candidate, again.candidate(candidate.id)) for candidate in kept.candidates)
    better = replace(kept, agreement=agreement, candidates=candidates)
    return kept if better == kept else replace(better, recommended=recommend(better))


def _with_later_results(kept: Candidate, again: Candidate) -> Candidate:
    """A difference that is on the screen stays as it is."""
    if not (kept.review and again.review):
        return kept
    later = {function.target: function for function in again.review.functions}
    functions = []
    for shown in kept.review.functions:
        found = later.get(shown.target, shown)
        if shown.behaviour is not Behaviour.DIFFERS and found.behaviour is Behaviour.DIFFERS:
            functions.append(found)
        elif shown.behaviour in ALIKE and found.behaviour in ALIKE and found.inputs > shown.inputs:
            gaps = _gaps_after(shown.gaps, found.gaps)
            left = min(found.unreached, shown.unreached, key=len)
            behaviour = Behaviour.PARTLY_COMPARED if gaps or left else Behaviour.SAME
            functions.append(replace(shown, behaviour=behaviour, inputs=found.inputs, gaps=gaps, unreached=left))
        else:
            functions.append(shown)
    differences = _with_further(kept.review.differences, again.review.differences)
    return replace(kept, review=replace(kept.review, functions=tuple(functions), differences=differences))


def _with_further(shown: tuple[Difference, ...], found: tuple[Difference, ...]) -> tuple[Difference, ...]:
    """A further one is numbered after those that are shown, and one that needs a decision goes before the rest."""
    known = {(difference.identity, difference.is_unexplained) for difference in shown}
    new = (difference for difference in found if (difference.identity, difference.is_unexplained) not in known)
    highest = max((int(difference.id[1:]) for difference in shown), default=0)
    numbered = (replace(difference, id=f"d{number}") for number, difference in enumerate(new, highest + 1))
    return tuple(sorted((*shown, *numbered), key=lambda difference: not difference.is_unexplained))


def _gaps_after(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    """The gaps of both searches, except that it is enough for one of them to have got to its end."""
    unfinished = {Gap.CUT_SHORT, Gap.OUT_OF_TIME}
    has_ended = unfinished.isdisjoint(first) or unfinished.isdisjoint(second)
    return tuple(gap for gap in dict.fromkeys((*first, *second)) if not (has_ended and gap in unfinished))


def _functions(candidate: Candidate) -> tuple[ReviewedFunction, ...]:
    return candidate.review.functions if candidate.review else ()


def _passing(run: Run) -> list[object]:
    """A review's sources are read anew, so the same id may have other edits."""
    return [len(run.candidates), *((candidate.id, candidate.edits) for candidate in run.passing)]
