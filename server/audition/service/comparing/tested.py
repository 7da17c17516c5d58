"""What the comparison needs to know of a candidate's tests."""

from collections.abc import Collection, Mapping, Sequence

from audition.guest.audition_guest.messages import Job
from audition.model import Value
from audition.model.code import Target
from audition.model.review import Review
from audition.service.checking.changes import Change
from audition.service.checking.testing import CrossFailure
from audition.testing.running.version import Timeout


class Tested(Value, frozen=True):
    change: Change
    job: Job
    timeout: Timeout
    passing: Sequence[str]
    review: Review | None = None
    reaching: Mapping[Target, Sequence[str]] = {}
    showing: Sequence[str] = ()
    new_tests_fit_base: bool = True
    old_tests_fit: bool = True
    unfit_tests: Collection[str] = ()
    cross_failures: Sequence[CrossFailure] = ()
