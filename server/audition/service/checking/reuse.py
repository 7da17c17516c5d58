"""An answer adds only a test, so the review that follows it need not compare the same code again."""

from collections.abc import Sequence

from msgspec.structs import replace

from audition.behaviour.groups import without_failed
from audition.model.problems import Code
from audition.model.run import Run, State
from audition.model.test_id import TestId
from audition.service.checking.answered import answer_to, is_test_of
from audition.service.checking.lineage import Lineage
from audition.service.checking.tested import Tested
from audition.service.comparing.comparison import Comparison, OfCandidate


def inherited_comparison(lineage: Lineage, run: Run, all_tested: Sequence[Tested]) -> Comparison | None:
    """The parent's, if it was finished and of the same code."""
    parent = lineage.parent
    if parent is None or lineage.seed or not _has_compared_the_same(parent, run):
        return None
    candidates = {tested.change.id: _inherited(parent, run, tested) for tested in all_tested}
    return Comparison(without_failed(replace(run, agreement=parent.agreement)), candidates)


def _inherited(parent: Run, run: Run, tested: Tested) -> OfCandidate:
    earlier = parent.candidate(tested.change.id)
    assert earlier.review and tested.review
    fresh = {function.target: function for function in tested.review.functions}
    functions = [
        replace(old, shown_by=(), caught_by=fresh[old.target].caught_by, untested=fresh[old.target].untested)
        for old in earlier.review.functions
        if old.target in fresh
    ]
    # A test that showed a difference may have been edited or removed since. One that was edited must show it again.
    unedited = (test for test in tested.passing if test not in tested.new_tests)
    still_showing = {TestId.of(test).function for test in (*tested.showing, *unedited)}
    differences = []
    for difference in earlier.review.differences:
        shown_by = tuple(test for test in difference.shown_by if test in still_showing)
        if answer := answer_to(difference, run.answers):  # or its test would seem to show some further difference
            shown_by += tuple(test for test in still_showing if is_test_of(answer, test))
        function = fresh.get(difference.function) if difference.function else None
        differences.append(replace(difference, shown_by=shown_by, caught_by=function.caught_by if function else ()))
    unchecked = [problem for problem in earlier.review.unchecked if problem.code is Code.CALLERS_NOT_COMPARED]
    return OfCandidate(functions, inherited=differences, unchecked=unchecked, tried=earlier.tried)


def _has_compared_the_same(parent: Run, run: Run) -> bool:
    """Replies have no base that could be told to be the same, so they are always compared again."""
    if not (parent.baseline and run.baseline and parent.baseline.commit == run.baseline.commit):
        return False
    passed, passing = ({candidate.id for candidate in one.passing} for one in (parent, run))
    # A change that failed was never searched, so once it passes it is compared afresh.
    return parent.state is State.DONE and _source_edits(parent) == _source_edits(run) and passing <= passed


def _source_edits(run: Run) -> list[object]:
    return [[edit for edit in c.edits if edit.path not in c.impact.test_files] for c in run.candidates]
