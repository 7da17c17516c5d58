"""What a face draws of a run. Only here is it asked whether a model or the user made the candidates."""

from msgspec.structs import replace

from audition.model.code import Target
from audition.model.run import Candidate, Run, State
from audition.model.samples import THINKING, WAITING
from audition.present import review_page, run_page, words
from audition.present.page import Page
from audition.service.runs.circumstances import Circumstances


def page_of(
    run: Run, around: Circumstances | None = None, in_terminal: bool = False, first: Target | None = None
) -> Page:
    """In a review, all the differences in `first` come before any other."""
    if not run.is_review:
        return run_page.run_page(run, around or Circumstances(), in_terminal)
    page = review_page.review_page(run, in_terminal, first)
    return replace(page, status=activity(run)) if run.state is State.RUNNING and run.has_change else page


def details_of(run: Run, candidate: Candidate) -> Page:
    """All that was found in one candidate."""
    return review_page.details_of(run, candidate) if run.is_review else run_page.candidate_page(run, candidate)


def activity(run: Run) -> str:
    """What is being done now."""
    if run.activity and run.activity not in (WAITING, THINKING):
        return run.activity.text
    if run.awaited:
        what = "revision" if run.parent or len(run.samples) == run.n else "sample"
        return f"{(run.activity or WAITING).text}: {words.counted(run.awaited, what)} to come"
    checked = sum(candidate.outcome is not None for candidate in run.candidates)
    if run.selection is None and not checked:
        return "Finding the relevant tests"
    if checked == len(run.candidates) and run.passing:
        return "Comparing behaviour"
    slow = next((f" ({c.id}: {words.tally(c)})" for c in run.candidates if c.so_far), "")
    return f"Checking {checked}/{len(run.candidates)}{slow}"
