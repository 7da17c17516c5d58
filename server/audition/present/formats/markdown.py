"""A page as Markdown. What comes from a model or a test is escaped, so only our own links exist."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from audition.present import questions
from audition.present.escape import markdown_code, markdown_text, plain
from audition.present.page import Comparison, Member, Page, Row, Section, Side, Step, Verb
from audition.present.words import some
from audition.python.text import fenced

Link = Callable[[Step], str]  # the address that carries out a step which only shows something

_ACROSS = 72  # characters that the outcomes of one call share
_HOVER_DECISIONS, _HOVER_ROWS = 6, 3
_MEMBERS = 8
_PADDED = 48  # characters, up to which a column is lined up


def hover(page: Page, link: Link | None = None, whole: str | None = None) -> str:
    """An editor shows about twelve lines of it at first, and squeezes a table. `whole` is the address of the page."""
    page = page.shortened(_HOVER_DECISIONS, _HOVER_ROWS)
    opening = f"**{markdown_text(page.status)}**"
    if whole:
        opening += f" · [Open]({whole})"
    tables = [row for section in page.sections if section.is_table for row in section.rows]
    parts = (
        _lines((opening, markdown_text(page.advice), *map(_sentence, page.problems))),
        *(part for shown in page.leading[:1] for part in (_code(shown), _lines(map(_outcome, shown.sides)))),
        _lines(map(_in_a_line, page.leading[1:])),
        _lines(_candidates(row, link) for row in tables),
        _lines(map(_in_a_line, page.further)),
        *(_section(section) for section in page.sections if not section.is_table),
        *_remarks(page),
    )
    return "\n\n".join(filter(None, parts))


def document(page: Page) -> str:
    parts = (
        f"### {markdown_text(page.title)}",
        f"**{markdown_text(page.status)}**",
        markdown_text(page.advice),
        _list(map(_sentence, page.problems)),
        *(part for shown in page.leading for part in _in_full(shown)),
        *map(_section, page.sections),
        *(part for shown in page.further for part in _in_full(shown)),
        *_remarks(page),
    )
    return "\n\n".join(filter(None, parts)) + "\n"


def _remarks(page: Page) -> Iterator[str]:
    yield _list(map(markdown_text, page.notes))
    yield _lines(map(markdown_text, (page.subtitle, *page.figures)))


def _in_full(comparison: Comparison) -> Iterator[str]:
    yield f"#### {_sentence(Row(comparison.heading, place=comparison.place))}"
    if comparison.cause:
        yield f"Caused by {markdown_code(comparison.cause)}"
    yield _code(comparison)
    yield _outcomes(comparison.sides)
    if any(len(side.result.text) > _width(comparison.sides) for side in comparison.sides):
        lines = (
            f"{side.label}:\n{side.result.text}\n{' ' * len(side.result.before)}{'^' * len(side.result.differing)}"
            for side in comparison.sides
        )
        yield fenced("\n".join(line.rstrip() for line in lines), "text")
    yield markdown_text(comparison.remark)


def _code(comparison: Comparison) -> str:
    return fenced(plain(comparison.call))


def _width(sides: Sequence[Side]) -> int:
    return max(20, _ACROSS // len(sides))


def _outcomes(sides: Sequence[Side]) -> str:
    """Side by side."""
    heads = [markdown_text(": ".join(filter(None, (side.label, side.who)))) for side in sides]
    return _table(heads, [[markdown_code(side.result.brief(_width(sides)), in_table=True) for side in sides]])


def _outcome(side: Side) -> str:
    return f"**{side.label}** {markdown_code(side.result.brief(56))} {markdown_text(side.who)}".strip()


def _in_a_line(comparison: Comparison) -> str:
    sides = (f"**{side.label}** {markdown_code(side.result.brief(24))}" for side in comparison.sides)
    return f"{comparison.id} · {markdown_code(questions.inline(comparison.call, 56))} {' '.join(sides)}"


def _candidates(row: Row, link: Link | None) -> str:
    output = (step for member in row.members[:1] for step in member.steps if step.verb is Verb.SHOW_OUTPUT)
    label = f"**{_linked(row.label, next(output, None), link)}** {_members(row.members, link)}".strip()
    return " · ".join(filter(None, (label, row.score, markdown_text(row.text))))


def _section(section: Section) -> str:
    title = f"**{markdown_text(section.title)}**\n\n"
    if not section.is_table:
        return title + _list(map(_sentence, section.rows))
    rows = [[row.label, _members(row.members), row.score, markdown_text(row.text, True)] for row in section.rows]
    return title + _table(["verdict", "", "tests", ""], rows)


def _members(members: Sequence[Member], link: Link | None = None) -> str:
    names = [_linked(member.name, next(iter(member.steps), None), link) + member.after_name for member in members]
    return some(names, _MEMBERS)


def _linked(text: str, step: Step | None, link: Link | None) -> str:
    return f'[{text}]({link(step)} "{step.title}")' if step and link else text


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Padded, for editors that show Markdown as it is written. A long cell makes its own row ragged."""
    widths = [min(max(3, *map(len, column)), _PADDED) for column in zip(heads, *rows, strict=True)]
    cells = (heads, ["-" * width for width in widths], *rows)
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def _sentence(row: Row) -> str:
    text = markdown_text(row.text)
    return f"{markdown_code(str(row.place))} {text}" if row.place.line else text


def _lines(lines: Iterable[str]) -> str:
    return "  \n".join(filter(None, lines))


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
