"""A review's answer, under the names that the faces still use."""

from audition.model.agreement import Disagreement
from audition.model.code import Target
from audition.model.review import ReviewedFunction
from audition.model.run import Candidate, Run
from audition.service.answering.answer import answer
from audition.service.answering.questions import open_differences, open_question

__all__ = ["answer", "open_differences"]


def first_open(run: Run, about: Target | None) -> tuple[Candidate, ReviewedFunction]:
    target = open_question(run, about).target
    return next(pair for pair in open_differences(run) if pair[1].target == target)


def function_asked_about(run: Run, question: Disagreement) -> Target:
    return open_question(run).target
