"""A page in the terminal. Its end is what stays on the screen, so the decision and the next step come last."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from audition.cli import steps
from audition.present import questions
from audition.present.escape import one_line, plain
from audition.present.page import Comparison, Look, Page, Place, Row, Section, Verb

COLOURS = {Look.PASSED: "green", Look.QUESTION: "yellow", Look.FAILED: "red", Look.UNJUDGED: "dim", Look.BUSY: "dim"}


def heading(page: Page) -> Text:
    return Text.assemble((one_line(page.title), "bold"), (f"  {page.subtitle}", "dim"))


def body(page: Page) -> Iterator[RenderableType]:
    """One paragraph at a time."""
    yield from map(section, page.sections)
    if page.further:
        yield Group(*map(_in_a_line, page.further))
    remarks = [*(_prose(line, "dim") for line in page.figures), *(_prose(note, "yellow") for note in page.notes)]
    if remarks:
        yield Group(*remarks)
    yield from (_sentence(row, "red") for row in page.problems)
    yield from map(comparison, page.leading)
    status = _prose(page.status, f"bold {COLOURS.get(page.look, '')}")
    yield Group(status, _prose(page.advice)) if page.advice else status


def next_steps(commands: Iterable[tuple[str, str]]) -> Iterator[Text]:
    """A command is never folded, so that it can be copied."""
    listed = list(commands)
    width = max((len(command) for command, meaning in listed if meaning), default=0)
    for place, (command, meaning) in enumerate(listed):
        yield Text.assemble(
            "  or: " if place else "Next: ", (f"{command:{width}}", "bold"), (f"  {one_line(meaning)}", "dim")
        )


def section(shown: Section) -> RenderableType:
    if shown.is_table:
        return _indented(_table(shown.rows), 2)
    return Group(Text(shown.title, "bold"), _indented(Group(*map(_sentence, shown.rows)), 2))


def comparison(shown: Comparison) -> RenderableType:
    sides = Table.grid(padding=(0, 2))
    sides.add_column(no_wrap=True)
    sides.add_column(overflow="fold")
    for side in shown.sides:
        before, differing, after = side.result
        style = "bold reverse" if before or after else "bold"
        sides.add_row(side.label, Text.assemble(before, (differing, style), after), Text(side.who, "dim"))
    title = Text.assemble(*_place(shown.place), (one_line(shown.heading, 600), "yellow"))
    cause = [Text.assemble(("  caused by  ", "dim"), one_line(shown.cause))] if shown.cause else []
    remark = [_prose(shown.remark, "dim")] if shown.remark else []
    return Group(title, *cause, _indented(Group(Text(plain(shown.call), "bold"), sides, *remark), 4))


def _in_a_line(shown: Comparison) -> Text:
    outcomes = "; ".join(f"{side.label} {side.result.brief(40)}" for side in shown.sides)
    return _prose(f"{shown.heading}: {questions.inline(shown.call, 100)} gives {outcomes}", "dim")


def _table(rows: Sequence[Row]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(max_width=23)
    table.add_column(no_wrap=True, justify="right")
    table.add_column(overflow="fold")
    for row in rows:
        # Without spaces, so that a line is never folded between a name and its score.
        names = ", ".join(member.name + member.after_name.replace(" ", "") for member in row.members)
        table.add_row(
            Text(row.label, COLOURS.get(row.look, "dim")), names, row.score, _prose(row.text.replace("`", ""))
        )
    return table


def _sentence(row: Row, style: str = "") -> Text:
    commands = [(f"  {steps.command(step)}", "dim") for step in row.steps if step.verb is not Verb.ANSWER]
    return Text.assemble(*_place(row.place), _prose(row.text, style), *commands)


def _place(place: Place) -> list[tuple[str, str]]:
    return [(f"{one_line(str(place))}  ", "cyan")] if place.line else []


def _prose(text: str, style: str = "") -> Text:
    return Text(one_line(text, 2_000), style)


def _indented(part: RenderableType, columns: int) -> Padding:
    return Padding(part, (0, 0, 0, columns))
