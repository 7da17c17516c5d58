"""A review for a build to show: as Markdown, and as the annotations of a GitHub workflow."""

from collections.abc import Iterator

from audition.model.run import Run
from audition.present import flaws, reviews
from audition.present.escape import one_line
from audition.present.formats.markdown import document
from audition.present.review_page import details_of, review_page
from audition.present.reviews import Item

_LISTED = 20


def markdown(run: Run) -> str:
    """Of several changes, the recommended one comes with the overview, and the others follow."""
    others = [
        candidate for candidate in run.candidates if candidate.edits and candidate.id != (run.recommended or "c1")
    ]
    pages = (review_page(run, in_terminal=True), *(details_of(run, candidate) for candidate in others))
    return "\n".join(document(page.shortened(_LISTED, _LISTED)) for page in pages)


def annotations(run: Run) -> Iterator[str]:
    for candidate in run.candidates:
        yield from (_annotation("error", item, item.sentence) for item in reviews.decisions(run, candidate))
        for flaw in flaws.open_in(candidate):
            yield _annotation("warning", Item("", *flaws.place(flaw)), f"{flaws.title(flaw)}: {flaws.sentence(flaw)}")
        for title, items in reviews.notes(run, candidate).items():
            yield from (_annotation("notice", item, f"{title}: {item.sentence}") for item in items)


def _annotation(level: str, item: Item, text: str) -> str:
    """With `%` and line ends escaped, no text can begin a command of its own."""
    path = one_line(item.path, 1_000).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
    place = [f"file={path}"] if "." in path else []
    if item.line:
        place.append(f"line={item.line}")
    return f"::{level} {','.join((*place, 'title=Audition'))}::{one_line(text, 2_000).replace('%', '%25')}"
