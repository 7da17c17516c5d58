"""Failures in the editor's words: the next step is a lens, an action or a setting, and never a flag."""

from audition.model.problems import Blocked, Code, Problem
from audition.present import problems


def explain(error: BaseException) -> str | None:
    """What happened and what to do next. None for a bug in Audition."""
    if isinstance(error, BaseExceptionGroup):
        return explain(error.exceptions[0])
    if isinstance(error, Blocked):
        return f"{problems.said(error.problem)} {_next_step(error.problem)}".strip()
    return problems.explain(error, in_terminal=False)


def _next_step(problem: Problem) -> str:
    match problem.code:
        case Code.NO_TEST_CAN_JUDGE if "," in problem.subject:
            return "Write a test that calls them, or generate one at a time."
        case Code.NO_TEST_CAN_JUDGE:
            return "Write a test that calls it, or choose “Propose examples”."
        case Code.SUITE_DID_NOT_START:
            return f"Check that `{problem.subject}` works in the project, or change the `python` setting."
        case Code.RELEVANT_TEST_CANNOT_WORK_HERE:
            return "Or leave it out, in the `pytest_args` or the `test_command` setting."
        case Code.NEEDS_UNCOMMITTED_FILES:
            return "Commit those first, or choose “Apply only”."
        case Code.FAILED_AS_REFORMATTED:
            return "Nothing was committed. Generate again, or choose “Apply only” and mend it by hand."
    return ""
