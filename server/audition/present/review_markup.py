"""A review for other programs to show: as Markdown, and as the annotations of a GitHub workflow."""

from collections.abc import Iterator

from audition.model.agreement import Disagreement
from audition.model.review import CANDIDATE, CURRENT, ReviewedFunction
from audition.model.run import Candidate, Run
from audition.present import questions, reviews
from audition.present.escape import markdown_code, markdown_text, one_line, plain
from audition.present.hints import hints
from audition.present.reviews import Item
from audition.python.text import fenced

_LISTED = 20


def markdown(run: Run, in_terminal: bool = True) -> str:
    parts = [f"### {markdown_text(reviews.heading(run))}", f"**{markdown_text(reviews.conclusion(run))}**"]
    if asked := questions.asked(run):
        parts.append(f"They differ at {markdown_text(questions.question(run, asked))}")
    for candidate in (own for own in run.candidates if own.edits):
        if len(run.candidates) > 1 and candidate.review:
            recommended = " (recommended)" * (candidate.id == run.recommended)
            parts.append(f"#### {candidate.id}: {markdown_code(candidate.review.source)}{recommended}")
        parts += _about(candidate)
    return "\n\n".join((*parts, *map(markdown_text, hints(run, in_terminal)))) + "\n"


def function_markdown(function: ReviewedFunction) -> str:
    """For a hover."""
    parts = [f"**{markdown_text(reviews.state(function))}**", *map(_difference, function.differences)]
    if function.untested:
        parts.append(f"No test runs {', '.join(markdown_code(own.text, 60) for own in function.untested[:3])}")
    return "\n\n".join((*parts, *(markdown_text(f"In comparing, {limit}.") for limit in function.limits)))


def annotations(run: Run) -> Iterator[str]:
    for candidate in run.candidates:
        yield from (_annotation("error", item, item.sentence) for item in reviews.decisions(candidate))
        for title, items in reviews.notes(candidate).items():
            yield from (_annotation("notice", item, f"{title}: {item.sentence}") for item in items)


def _about(candidate: Candidate) -> Iterator[str]:
    decisions = reviews.decisions(candidate)
    for item in decisions[:_LISTED]:
        yield _placed(item, item.title)
        yield from [_difference(item.difference)] if item.difference else ()
    yield from [f"… and {len(decisions) - _LISTED} more"] * (len(decisions) > _LISTED)
    yield markdown_text(reviews.tally(candidate))
    for title, items in reviews.notes(candidate).items():
        more = [f"… and {len(items) - _LISTED} more"] * (len(items) > _LISTED)
        rows = (*(_placed(item, item.sentence) for item in items[:_LISTED]), *more)
        yield f"{title}:\n\n" + "\n".join(f"- {row}" for row in rows)


def _placed(item: Item, text: str) -> str:
    return f"{markdown_code(item.place)} " * bool(item.place) + markdown_text(text)


def _difference(found: Disagreement) -> str:
    sides = (f"{side}: {markdown_code(found.results[side])}" for side in (CURRENT, CANDIDATE))
    return f"{fenced(plain(found.call))}\n\n" + "  \n".join(sides)


def _annotation(level: str, item: Item, text: str) -> str:
    """With `%` and line ends escaped, no text can begin a command of its own."""
    path = one_line(item.path, 1_000).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
    place = [f"file={path}"] * ("." in path) + [f"line={item.line}"] * bool(item.line)
    return f"::{level} {','.join((*place, 'title=Audition'))}::{one_line(text, 2_000).replace('%', '%25')}"
