"""The tests that could not judge a change, for a reason that may lie in how Audition ran them.

Such a test fails on the base too, so its failure does not count. But where the user runs it, it might object.
"""

import re
from collections.abc import Iterator

from audition.behaviour.search.places import callee_of
from audition.model.checks import CaseResult, Ending
from audition.model.problems import Code, Problem
from audition.model.test_id import TestId
from audition.python.locate import module_if_python
from audition.python.paths import is_prose
from audition.service.checking.tested import Tested
from audition.service.workspace import Workspace
from audition.testing.judging.verdict import stopped_by_the_sandbox
from audition.testing.running.survey import DID_NOT_FINISH


def tests_not_checked(tested: Tested, workspace: Workspace) -> Iterator[Problem]:
    candidate = tested.change.candidate
    if all(is_prose(edit.path) for edit in candidate.edits) and not (candidate.review and candidate.review.left_out):
        return
    if tested.run.not_run and tested.run.is_late:
        yield Problem(Code.SUITE_CUT_SHORT, detail=f"{len(tested.run.not_run):,}")
    counting = {failure.test for failure in tested.outcome.failures}
    excused = [end for end in tested.stopped_short if end.test not in counting]
    if stopped := stopped_by_the_sandbox(excused):
        yield stopped
    by_code: dict[Code, list[Problem]] = {}
    for end in excused:
        if not end.obstacle and (problem := _hindrance(end, tested, workspace)):
            by_code.setdefault(problem.code, []).append(problem)
    for first, *rest in by_code.values():
        yield Problem(first.code, first.subject, first.detail, first.names + tuple(other.names[0] for other in rest))


def _hindrance(end: CaseResult, tested: Tested, workspace: Workspace) -> Problem | None:
    """None for a test that has a fault of its own, and no visible bearing on the change."""
    is_about_the_change = _is_about_the_change(TestId.of(end.test), tested, workspace)
    if end.ending is Ending.SKIPPED and not is_about_the_change:  # most suites skip some, wherever they run
        return None
    if end.message == DID_NOT_FINISH:
        return Problem(Code.TESTS_TOO_SLOW, names=(end.test,))
    text = f"{end.message}\n{end.detail}"
    # A `.env` file acts through variables, so no error need name it.
    if lacking := [path for path in workspace.left_out if ".env" in path or path.rstrip("/") in text]:
        return Problem(Code.TESTS_LACK_FILES, lacking[0], end.message, (end.test,))
    if is_about_the_change:
        return Problem(Code.TESTS_CANNOT_WORK_HERE, detail=end.message, names=(end.test,))
    return None


def _is_about_the_change(test: TestId, tested: Tested, workspace: Workspace) -> bool:
    """Whether it names a changed function that it never got to."""
    content = tested.change.trees.candidate.files.get(test.file) or (workspace.checkout.text(test.file) or "").encode()
    if not (module := module_if_python(test.file, content)):
        return False
    assert tested.review
    words = set(re.findall(r"\w+", module.functions.get(test.qualified_name, module).text))
    missed = (f.target for f in tested.review.compared if test.text not in tested.reaching.get(f.target, ()))
    return any(callee_of(tested.change.after[target.path].functions[target.name]) in words for target in missed)
