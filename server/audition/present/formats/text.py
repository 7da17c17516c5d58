"""A page as short plain text, for a model to read."""

from collections.abc import Iterable, Iterator

from audition.present.escape import one_line, plain
from audition.present.page import Comparison, Page, Row, Section

_DECISIONS, _ROWS = 5, 4
_MAX_CALL = 1_200


def text(page: Page, next_steps: Iterable[str], limit: int) -> str:
    """What to do next is never cut off."""
    page = page.shortened(_DECISIONS, _ROWS)
    paragraphs = (
        "\n".join(filter(None, (page.title, page.status, page.advice))),
        "\n".join(f"- {_row(row)}" for row in page.problems),
        *("\n".join(_comparison(comparison)) for comparison in page.leading),
        *map(_section, page.sections),
        "\n".join(page.notes),
    )
    body, ending = plain("\n\n".join(filter(None, paragraphs))), plain("\n".join(next_steps))
    return f"{clipped(body, limit - len(ending) - 2)}\n\n{ending}".strip()


def clipped(words: str, limit: int) -> str:
    return words if len(words) <= limit else f"{words[: limit - 12]}\n[cut short]"


def _comparison(shown: Comparison) -> Iterator[str]:
    yield f"{shown.place} {shown.heading}".strip()
    if shown.cause:
        yield f"  cause: {one_line(shown.cause)}"
    yield from (f"    {line}" for line in shown.call[-_MAX_CALL:].splitlines())
    for side in shown.sides:
        outcome = f"  {side.label}: {side.result.text}"
        yield f"{outcome} ({side.who})" if side.who else outcome
    if shown.remark:
        yield shown.remark


def _section(section: Section) -> str:
    return "\n".join((f"{section.title}:", *(f"- {_row(row)}" for row in section.rows)))


def _row(row: Row) -> str:
    names = ", ".join(member.name + member.after_name for member in row.members)
    return " ".join(filter(None, (str(row.place), names, row.label, row.score, one_line(row.text, 500))))
