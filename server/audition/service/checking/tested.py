"""All that the tests say about one change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from audition.model.checks import CaseResult, Outcome
from audition.model.code import Target
from audition.model.review import Review
from audition.service.checking.changes import Change
from audition.testing.reviewing.suite import MarkedRun
from audition.testing.running.report import Report


@dataclass
class Tested:
    change: Change
    outcome: Outcome | None
    review: Review | None = None
    run: MarkedRun = field(init=False, repr=False)
    reaching: Mapping[Target, Sequence[str]] = field(default_factory=dict)
    passing: Sequence[str] = ()
    new_tests: Sequence[str] = ()
    showing: Sequence[str] = ()
    on_base: Report | None = None
    stopped_short: Sequence[CaseResult] = ()
