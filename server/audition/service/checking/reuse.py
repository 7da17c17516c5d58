"""An answer adds only a test, so the review that follows it need not compare the same code again."""

from collections.abc import Sequence

from msgspec.structs import replace

from audition.behaviour.groups import without_failed
from audition.model.review import ReviewedFunction
from audition.model.run import Run, State
from audition.model.test_id import TestId
from audition.service.checking.lineage import Lineage
from audition.service.checking.tested import Tested
from audition.service.comparing.comparison import Comparison


def inherited_comparison(lineage: Lineage, run: Run, all_tested: Sequence[Tested]) -> Comparison | None:
    """The parent's, if it was finished and of the same code."""
    parent = lineage.parent
    if parent is None or lineage.seed or not _has_compared_the_same(parent, run):
        return None
    functions: dict[str, list[ReviewedFunction]] = {}
    fixed: dict[str, list[str]] = {}
    for tested in all_tested:
        name, before = tested.change.id, parent.candidate(tested.change.id).review
        assert before and tested.review
        fresh = {function.target: function for function in tested.review.functions}
        kept = [(function, fresh[function.target]) for function in before.functions if function.target in fresh]
        functions[name] = [
            replace(old, shown_by=(), caught_by=new.caught_by, untested=new.untested) for old, new in kept
        ]
        # The tests that showed a difference may have been edited or removed since, so they must show it again.
        showed = {test for old, _ in kept for test in old.shown_by}
        fixed[name] = [test for test in tested.passing if TestId.of(test).function in showed]
    return Comparison(without_failed(replace(run, agreement=parent.agreement)), functions, fixed)


def _has_compared_the_same(parent: Run, run: Run) -> bool:
    """Replies have no base that could be told to be the same, so they are always compared again."""
    if not (parent.baseline and run.baseline and parent.baseline.commit == run.baseline.commit):
        return False
    passed, passing = ({candidate.id for candidate in one.passing} for one in (parent, run))
    # A change that failed was never searched, so once it passes it is compared afresh.
    return parent.state is State.DONE and _source_edits(parent) == _source_edits(run) and passing <= passed


def _source_edits(run: Run) -> list[object]:
    return [[edit for edit in c.edits if edit.path not in c.impact.test_files] for c in run.candidates]
