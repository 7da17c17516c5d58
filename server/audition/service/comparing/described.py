"""From what was seen of a function, to what a review says of it."""

from msgspec.structs import replace

from audition.model.agreement import Observation
from audition.model.review import Behaviour, ReviewedFunction
from audition.service.comparing.limits import Gap, Obstacle

_BASE = 0  # its place among the programs


def described(function: ReviewedFunction, seen: Observation, place: int, is_reached: bool) -> ReviewedFunction:
    """With what was seen of it in the program at that place."""
    obstacle: str | None = None
    gaps: tuple[str, ...] = ()
    unreached = seen.unreached.get(place, ())
    if any(finding.parts(_BASE, place) for finding in seen.findings):
        # Versions that differ go on to make other calls, which is no further gap.
        behaviour, gaps = Behaviour.DIFFERS, tuple(gap for gap in seen.gaps if gap != Gap.UNMATCHED)
        obstacle = seen.obstacle
    elif not (is_reached or seen.inputs or _has_failed(seen)):
        behaviour = Behaviour.UNTESTED
    elif seen.obstacle:
        behaviour, obstacle = Behaviour.NOT_MEASURED, seen.obstacle
    elif seen.inputs:
        behaviour, gaps = (Behaviour.PARTLY_COMPARED if seen.gaps or unreached else Behaviour.SAME), seen.gaps
    else:
        behaviour, obstacle, gaps = Behaviour.NOT_MEASURED, next(iter(seen.gaps), None), seen.gaps
    return replace(
        function,
        behaviour=behaviour,
        inputs=seen.inputs,
        calls=seen.calls,
        obstacle=obstacle,
        limits=seen.limits if is_reached else (),
        gaps=gaps,
        unreached=unreached,
    )


def _has_failed(seen: Observation) -> bool:
    """Whether the comparison itself did. That a docstring's examples crash only leaves a function untested."""
    return seen.obstacle is not None and not Obstacle.ONLY_CRASHES.gave(seen.obstacle)
