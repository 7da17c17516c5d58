"""What running the project's tests has shown of the targets."""

from collections.abc import Mapping, Sequence

from audition.model import Value
from audition.model.checks import CaseResult
from audition.model.code import Target


class ObservedCall(Value, frozen=True):
    function: str
    arguments: Mapping[str, str]  # by parameter, as text
    classes: Sequence[str]  # the names of those of the objects among them


class Observed(Value, frozen=True):
    tests: Sequence[str] = ()  # the relevant tests' ids; empty while they are not known
    files: Sequence[str] = ()  # these reach a target while being imported, so every test in them counts
    failures: Sequence[CaseResult] = ()  # those that a model should hear of
    ran: Sequence[Target] = ()  # the functions that those tests ran, the most often first. A name may lack its class
    calls: Sequence[ObservedCall] = ()
