"""A review in the extension's side view: what needs a decision, and then the rest under its headings."""

from audition.lsp.extension import Look, Row
from audition.lsp.names import Name
from audition.lsp.reviews.state import ReviewState
from audition.model.run import Run
from audition.present import reviews
from audition.present.escape import one_line
from audition.present.reviews import Item

_MAX_LISTED = 50


def review_row(state: ReviewState, run: Run) -> Row:
    (candidate,), base = run.candidates, run.baseline and run.baseline.request.base
    whole: dict[str, object] = {"uri": state.uri, "run": run.id, "base": base}

    def row_of(item: Item, name: str, look: Look) -> Row:
        place = {"uri": (state.root / item.path).as_uri(), "line": item.line - 1} if item.line else whole
        said = reviews.outcomes(item.difference).replace("`", "") if item.difference else item.place
        return Row(name, one_line(item.title), one_line(said), look, command=Name.SHOW_REVIEW, argument=place)

    said = state.doing if state.task else "Edited since." if state.edited else reviews.conclusion(run)
    row = Row(run.id, "Review", one_line(said), "busy" if state.task else "passed" if run.clear else "question")
    row.role = "reviewing" if state.task else "passingReview" if run.passing and not state.edited else "review"
    row.expanded, row.command, row.argument = True, Name.SHOW_REVIEW, whole
    for place, item in enumerate(reviews.decisions(candidate)[:_MAX_LISTED]):
        row.children.append(row_of(item, f"{run.id}/{place}", "question" if item.difference else "failed"))
    lists = {} if state.task else reviews.notes(candidate) | {"The other functions": reviews.the_rest(candidate)}
    for title, items in (each for each in lists.items() if each[1]):
        children = [row_of(item, f"{run.id}/{title}/{place}", "run") for place, item in enumerate(items[:_MAX_LISTED])]
        row.children.append(Row(f"{run.id}/{title}", title, f"{len(items):,}", "group", children=children))
    return row
