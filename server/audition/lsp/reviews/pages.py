"""A review's page as it stands now, and the commands that carry out its steps."""

from lsprotocol import types
from msgspec.structs import replace

from audition.lsp.names import Name
from audition.lsp.reviews.state import ReviewState
from audition.model.review import ReviewedFunction
from audition.model.run import Run
from audition.present.page import Look, Page, Place, Step, Verb
from audition.present.review_page import review_page

_NAMES = {
    Verb.ACCEPT: Name.ACCEPT_REVIEW,
    Verb.ANSWER: Name.ANSWER_REVIEW,
    Verb.CANCEL: Name.CANCEL_REVIEW,
    Verb.REVIEW: Name.REVIEW,
    Verb.SHOW_DIFF: Name.SHOW_REVIEW,
}


def page_of(state: ReviewState, run: Run | None, first: ReviewedFunction | None = None) -> Page:
    """`first` is the function from whose lens the user came."""
    page = review_page(run, False, first) if run else Page("Review", "", "There is no review")
    again = Step(Verb.REVIEW, "Review again" if run else "Review changes")
    if not (state.task or state.edited):
        return replace(page, steps=(*page.steps, again))
    if state.task:
        status, look, step = str(state.doing), Look.BUSY, Step(Verb.CANCEL, "Cancel")
    else:
        status, look, step = f"{min(state.edited).name} has been edited since this review", Look.QUESTION, again
    return replace(page.without_answers(), status=status, look=look, steps=(step,))


def command_for(action: Step | Place, state: ReviewState) -> types.Command:
    if isinstance(action, Place):
        return Name.SHOW_REVIEW.titled(
            str(action), {"uri": (state.root / action.path).as_uri(), "line": action.line - 1}
        )
    base = state.run and state.run.baseline and state.run.baseline.request.base
    argument: dict[str, object] = {"uri": state.uri, "run": action.run, "candidate": action.candidate}
    argument |= {"base": base, "answer": action.answer}
    if state.sources and state.run:
        argument["sources"] = state.sources
    if action.target:
        argument |= {"uri": (state.root / action.target.path).as_uri(), "function": action.target.name}
    return _NAMES[action.verb].titled(action.title, argument)
