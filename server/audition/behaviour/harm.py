"""What kind of change a difference is, by the harm that it can do."""

import itertools

from audition.behaviour.differences import at, differ, kind_of
from audition.behaviour.partings import Parting
from audition.behaviour.wording import without_wording
from audition.guest.audition_guest.behaviour.messages import View
from audition.guest.audition_guest.behaviour.subjects import LOGS, QUERIES, SECRET_ARGUMENT, TIME
from audition.model import Value
from audition.model.agreement import Finding, Kind
from audition.model.causes import OTHER_TYPE, End, Turn

TIMES_AS_SLOW = 10
_TIMES_THE_QUERIES, _MORE_QUERIES = 2, 3


class Harm(Value, frozen=True):
    kind: Kind
    is_minor: bool = False  # it needs no decision


def harm_of(parting: Parting, before: int, after: int) -> Harm:
    """For two versions that the parting sets apart."""
    old, new = parting.runs[before][0], parting.runs[after][0]
    if parting.subject == QUERIES:
        is_clearly_worse = new[2] >= max(_TIMES_THE_QUERIES * old[2], old[2] + _MORE_QUERIES)
        return Harm(Kind.COST, is_minor=not is_clearly_worse)
    if parting.subject == TIME:  # whatever disturbs a run makes it slower, so the quickest is the truest
        old_seconds, new_seconds = (min(view[2] for view in parting.runs[version]) for version in (before, after))
        return Harm(Kind.COST, is_minor=new_seconds < TIMES_AS_SLOW * old_seconds)
    if parting.subject in LOGS:
        return Harm(Kind.LOG, is_minor=_secrets_in(new) <= _secrets_in(old))
    if parting.is_of_an_effect:
        return Harm(Kind.EFFECT)
    if _breaks(old, new) or _breaks(parting.views[before], parting.views[after]):
        return Harm(Kind.CRASH)
    if kind_of(old).startswith("raises") and not differ([without_wording(old)], [without_wording(new)]):
        return Harm(Kind.WORDING, is_minor=True)
    return Harm(Kind.RESULT)


def harms_of(parting: Parting) -> tuple[Harm, ...]:
    """For each two sides."""
    firsts = dict.fromkeys(side for side in parting.sides if side is not None)
    return tuple(harm_of(parting, *pair) for pair in itertools.combinations(firsts, 2))


def is_minor(finding: Finding) -> bool:
    return all(result.is_minor for result in finding.results[1:])


def turn_of(parting: Parting, before: int, after: int) -> Turn:
    kind = harm_of(parting, before, after).kind
    if not parting.is_of_an_effect:
        ends = _end_of(parting.runs[before][0]), _end_of(parting.runs[after][0])
        types = {kind_of(at(parting.views[version], parting.detail)) for version in (before, after)} - {"unknown"}
        return Turn(kind, *ends, OTHER_TYPE if len(types) > 1 and set(ends) == {End.RETURNS} else "")
    return Turn(kind, End.RETURNS, End.RETURNS, "" if kind is Kind.COST else parting.topic)  # queries take time too


def _end_of(view: View) -> End:
    if is_crash(view):
        return End.CRASHES
    return End.REFUSES if kind_of(view).startswith("raises") else End.RETURNS


def is_crash(view: View) -> bool:
    """Whether it hangs, or raises by accident."""
    return kind_of(view) == "hangs" or (kind_of(view).startswith("raises") and not view[3])


def _breaks(old: View, new: View) -> bool:
    """Whether what worked now crashes. An input that was refused did not work, but a hang on it is still a crash."""
    has_worked = not kind_of(old).startswith(("raises", "hangs"))
    return kind_of(new) == "hangs" or (has_worked and is_crash(new))


def _secrets_in(log: View) -> set[str]:
    """The names of the arguments whose values it holds."""
    return {rest.partition("\u203a")[0] for line in log[2] for rest in line.split(SECRET_ARGUMENT)[1:]}
