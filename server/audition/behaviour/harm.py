"""What kind of change a difference is, by the harm that it can do."""

from audition.behaviour.differences import differ, kind_of
from audition.behaviour.partings import Parting, _without_message
from audition.guest.audition_guest.behaviour.messages import EFFECT, View
from audition.model import Value
from audition.model.agreement import Kind
from audition.model.causes import End, Turn


class Harm(Value, frozen=True):
    kind: Kind
    is_minor: bool = False  # it needs no decision


def harm_of(parting: Parting, before: int, after: int) -> Harm:
    """For two versions that the parting sets apart."""
    old, new = parting.runs[before][0], parting.runs[after][0]
    if parting.subject.startswith(EFFECT):
        return Harm(Kind.EFFECT)
    if is_crash(new) and not is_crash(old):
        return Harm(Kind.CRASH)
    if kind_of(old).startswith("raises") and not differ([_without_message(old)], [_without_message(new)]):
        return Harm(Kind.WORDING, is_minor=True)
    return Harm(Kind.RESULT)


def turn_of(parting: Parting, before: int, after: int) -> Turn:
    ends = (_end_of(parting.runs[version][0]) for version in (before, after))
    return Turn(harm_of(parting, before, after).kind, *ends)


def _end_of(view: View) -> End:
    if is_crash(view):
        return End.CRASHES
    return End.REFUSES if kind_of(view).startswith("raises") else End.RETURNS


def is_crash(view: View) -> bool:
    """Whether it hangs, or raises by accident."""
    return kind_of(view) == "hangs" or (kind_of(view).startswith("raises") and not view[3])
