"""Add what a later search of the same versions found to a finished run. What is on the screen stays."""

from collections.abc import Sequence

from msgspec.structs import replace

from audition.behaviour.groups import in_place_of
from audition.behaviour.ranking import recommend
from audition.model.agreement import Agreement, Difference
from audition.model.review import ALIKE, Behaviour, Extent, ReviewedFunction
from audition.model.run import Candidate, Run, State
from audition.service.comparing.limits import Gap

_UNFINISHED = (Gap.CUT_SHORT, Gap.OUT_OF_TIME)
_FOR_WANT_OF_AN_INPUT = (Gap.NO_CALLS, Gap.NOTHING_SHOWS, Gap.NOTHING_TO_VARY, Gap.ONLY_GUESSES, Gap.NONE_ENDED)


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


def with_news(kept: Run, again: Run) -> Run:
    agreement, found = kept.agreement, None
    if agreement and again.agreement:
        found = improved(agreement, in_place_of(agreement, again.agreement, kept.answers))
        agreement = found or agreement
        # Code that reaches nothing leaves nothing compared, which says nothing against the earlier comparison.
        if again.state is State.DONE and again.agreement.obstacle and again.request.tries == kept.request.tries:
            agreement = replace(agreement, obstacle=again.agreement.obstacle)
    candidates = tuple(_with_later_results(candidate, again.candidate(candidate.id)) for candidate in kept.candidates)
    better = replace(kept, agreement=agreement, candidates=candidates)
    if better == kept:
        return kept
    # What a search has reached counts only once what it found there is in the run.
    is_taken_in = again.state is State.DONE and (found or kept.is_of_one_change)
    coverage = {each.key: each for each in (*kept.coverage, *(again.coverage if is_taken_in else ()))}
    return replace(better, recommended=recommend(better), coverage=tuple(coverage.values()))


def _with_later_results(kept: Candidate, again: Candidate) -> Candidate:
    kept = replace(kept, tried=tuple({each.call: each for each in (*kept.tried, *again.tried)}.values()))
    if not (kept.review and again.review):
        return kept
    later = {function.target: function for function in again.review.functions}
    functions = tuple(_after_both(shown, later.get(shown.target, shown)) for shown in kept.review.functions)
    differences = _with_further(kept.review.differences, again.review.differences)
    return replace(kept, review=replace(kept.review, functions=functions, differences=differences))


def _after_both(shown: ReviewedFunction, found: ReviewedFunction) -> ReviewedFunction:
    """The later search began with all that the earlier one had reached, so its `unreached` is that of both."""
    differs = Behaviour.DIFFERS in (shown.behaviour, found.behaviour)
    if shown.extent is Extent.NOT_CHECKED or not (found.inputs and found.behaviour in (*ALIKE, Behaviour.DIFFERS)):
        return replace(shown, behaviour=Behaviour.DIFFERS) if differs else shown
    earlier = [Gap.CUT_SHORT if gap in _FOR_WANT_OF_AN_INPUT else gap for gap in shown.gaps]
    gaps = _gaps_after(earlier if shown.inputs else [*earlier, Gap.CUT_SHORT], found.gaps)
    alike = Behaviour.PARTLY_COMPARED if gaps or found.unreached else Behaviour.SAME
    return replace(
        shown,
        behaviour=Behaviour.DIFFERS if differs else alike,
        inputs=max(shown.inputs, found.inputs),
        obstacle=found.obstacle,
        gaps=gaps,
        unreached=found.unreached,
    )


def _with_further(shown: tuple[Difference, ...], found: tuple[Difference, ...]) -> tuple[Difference, ...]:
    """A further one is numbered after those that are shown, and one that needs a decision goes before the rest."""
    known = {(difference.identity, difference.is_unexplained) for difference in shown}
    showing = {test for difference in shown for test in difference.shown_by}
    new = (difference for difference in found if (difference.identity, difference.is_unexplained) not in known)
    new = (difference for difference in new if not (difference.shown_by and showing >= set(difference.shown_by)))
    highest = max((int(difference.id[1:]) for difference in shown), default=0)
    numbered = (replace(difference, id=f"d{number}") for number, difference in enumerate(new, highest + 1))
    return tuple(sorted((*shown, *numbered), key=lambda difference: not difference.is_unexplained))


def _gaps_after(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    """The gaps of both searches, except that it is enough for one of them to have got to its end."""
    has_ended = any(set(gaps).isdisjoint((*_UNFINISHED, *_FOR_WANT_OF_AN_INPUT)) for gaps in (first, second))
    return tuple(str(gap) for gap in dict.fromkeys((*first, *second)) if not (has_ended and gap in _UNFINISHED))
