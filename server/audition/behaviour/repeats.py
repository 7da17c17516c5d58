"""How often every version runs an input before a difference counts. The tests' own calls and trials share this.

Runs follow each other. So a clock that stands still in one version's three runs also stood still in the middle one of
another's, and cannot make that one differ every time.
"""

from collections.abc import Sequence

from audition.behaviour.differences import at, is_steady
from audition.behaviour.partings import Parting
from audition.guest.audition_guest.behaviour.messages import Call, Seen
from audition.guest.audition_guest.behaviour.subjects import TIME

USUAL_RUNS, RUNS_AGAINST_LUCK = 3, 8
OTHER_HASH_SEED = 2  # than the usual waiting processes have, so that the order of a set shows as noise


def may_be_luck(parting: Parting, versions: Sequence[Sequence[Call | Seen]]) -> bool:
    """Whether it may be noise that has looked steady so far. `versions` holds each one's runs."""
    if any(run["by_chance"] for runs in versions for run in runs):
        return True
    place = (*parting.path, *parting.detail)
    if not all(is_steady([at(view, place) for view in views]) for views in parting.runs if views):
        return True
    return parting.is_by_a_few and any(map(varies, versions))


def varies(runs: Sequence[Call | Seen]) -> bool:
    """In anything but the time that it takes."""
    outcomes = [{**run["outcome"], TIME: None} for run in runs]
    return any(outcome != outcomes[0] for outcome in outcomes[1:])
