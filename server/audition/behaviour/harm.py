"""What kind of change a difference is, by the harm that it can do."""

from audition.behaviour.differences import differ, kind_of
from audition.behaviour.partings import Parting, _without_message
from audition.guest.audition_guest.behaviour.messages import EFFECT, View
from audition.model import Value
from audition.model.agreement import Kind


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


def is_crash(view: View) -> bool:
    """Whether it hangs, or raises by accident."""
    return kind_of(view) == "hangs" or (kind_of(view).startswith("raises") and not view[3])
