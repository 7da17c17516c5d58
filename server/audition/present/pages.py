"""What a face draws of a run. Only here is it asked whether a model or the user made the candidates."""

from audition.model.review import ReviewedFunction
from audition.model.run import Candidate, Run
from audition.present import review_page, reviews, run_page, words
from audition.present.page import Page
from audition.service.runs.circumstances import Circumstances


def page_of(
    run: Run, around: Circumstances | None = None, in_terminal: bool = False, first: ReviewedFunction | None = None
) -> Page:
    """In a review, all the differences in `first` come before any other."""
    if run.is_review:
        return review_page.review_page(run, in_terminal, first)
    return run_page.run_page(run, around or Circumstances(), in_terminal)


def details_of(run: Run, candidate: Candidate) -> Page:
    """All that was found in one candidate."""
    return review_page.details_of(run, candidate) if run.is_review else run_page.candidate_page(run, candidate)


def activity(run: Run) -> str:
    """What is being done now."""
    return reviews.activity(run) if run.is_review else words.activity(run)
