"""One candidate while it is being reviewed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from audition.model.code import Revision, Target
from audition.model.review import Behaviour, Cause, Review, ReviewedFunction
from audition.model.run import Candidate
from audition.service.checking.changes import Change
from audition.service.checking.progress import Progress
from audition.testing.reviewing.change_tests import Tested
from audition.testing.reviewing.trees import ReviewedTrees


@dataclass(eq=False)
class Attempt:
    id: str
    change: Change
    trees: ReviewedTrees
    progress: Progress
    tested: Tested = field(init=False)  # once its tests have run
    reaching: dict[Target, list[str]] = field(default_factory=dict)  # the tests that run each of its functions
    fixed: list[str] = field(default_factory=list)  # tests that it passes, and that were seen to fail on the base
    needing_it: set[str] = field(default_factory=set)  # test functions that fail once one of its functions is put back
    unfit_tests: set[str] = field(default_factory=set)  # the candidates whose test files cannot be imported with it

    @property
    def candidate(self) -> Candidate:
        return self.progress.run.candidate(self.id)

    @property
    def review(self) -> Review:
        assert self.candidate.review
        return self.candidate.review

    @property
    def functions(self) -> dict[Target, ReviewedFunction]:
        return {function.target: function for function in self.review.functions}

    @property
    def compared(self) -> list[ReviewedFunction]:
        """Those that the base has too, and whose behaviour may have changed."""
        both = (f for f in self.review.functions if f.behaviour not in (Behaviour.NEW, Behaviour.REMOVED))
        return [function for function in both if function.cause is not Cause.WORDING]

    def update(self, **fields: object) -> None:
        self.progress.change(self.id, review=replace(self.review, **fields))

    def update_functions(self, functions: Sequence[ReviewedFunction]) -> None:
        self.update(functions=tuple((self.functions | {own.target: own for own in functions}).values()))

    def without_change_to(self, function: ReviewedFunction) -> Revision | None:
        return self.change.without_change_to(function)
