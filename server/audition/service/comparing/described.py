"""From what was seen of a function, to what a review says of it."""

from msgspec.structs import replace

from audition.model.agreement import CANDIDATE, CURRENT, Disagreement, Finding, Observation
from audition.model.review import Behaviour, ReviewedFunction
from audition.service.comparing.limits import Gap

_BASE = 0  # its place among the programs
_DIFFERENCES = 3


def described(function: ReviewedFunction, seen: Observation, place: int, is_reached: bool) -> ReviewedFunction:
    """With what was seen of it in the program at that place."""
    differences = tuple(_difference_in(found, place) for found in seen.findings if found.parts(_BASE, place))
    obstacle: str | None = None
    gaps: tuple[str, ...] = ()
    if differences:
        # Versions that differ go on to make other calls, which is no further gap.
        behaviour, gaps = Behaviour.DIFFERS, tuple(gap for gap in seen.gaps if gap != Gap.UNMATCHED)
    elif not (is_reached or seen.inputs):
        behaviour = Behaviour.UNTESTED
    elif seen.obstacle:
        behaviour, obstacle = Behaviour.NOT_MEASURED, seen.obstacle
    elif seen.inputs:
        behaviour, gaps = (Behaviour.PARTLY_COMPARED if seen.gaps else Behaviour.SAME), seen.gaps
    else:
        behaviour, obstacle, gaps = Behaviour.NOT_MEASURED, next(iter(seen.gaps), None), seen.gaps
    return replace(
        function,
        behaviour=behaviour,
        inputs=seen.inputs,
        calls=seen.calls,
        obstacle=obstacle,
        limits=seen.limits if is_reached else (),
        differences=differences[:_DIFFERENCES],
        gaps=gaps,
    )


def _difference_in(finding: Finding, place: int) -> Disagreement:
    results = {side: result for side, at in ((CURRENT, _BASE), (CANDIDATE, place)) if (result := finding.result_of(at))}
    checks = {side: result.check for side, result in results.items() if result.check}
    return Disagreement(finding.call, {side: result.shown for side, result in results.items()}, checks)
