"""An evaluation drawn in the terminal."""

from collections.abc import Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from audition.evaluation.document import Evaluation
from audition.evaluation.report import tables, words
from audition.present.escape import one_line

_LISTED = 5


def print_evaluation(evaluation: Evaluation) -> None:
    console = Console()

    def say(line: str, style: str = "") -> None:
        console.print(Text(one_line(line, 1000), style))

    def listing(heading: str, lines: Sequence[str]) -> None:
        if lines:
            console.print()
            say(heading, "bold")
            more = [f"and {len(lines) - _LISTED} more, in the JSON and the report"] if len(lines) > _LISTED else []
            for line in (*lines[:_LISTED], *more):
                console.print(Padding(Text(one_line(line, 240)), (0, 0, 0, 2), expand=False))

    say(words.title(evaluation), "bold")
    for label, measured in zip(words.labels(evaluation), evaluation.procedures, strict=True):
        say(f"{label}  {words.procedure(measured)}".strip())
    for table in (tables.curves(evaluation), tables.figures(evaluation)):
        console.print(_drawn(table))
        say(table.note, "dim")
    if evaluation.comparison:
        listing("A compared with B", words.comparison(evaluation.comparison))
    listing(words.SUSPECTS, [words.suspect(suspect) for suspect in evaluation.suspects])
    listing("Left out", [f"{unfit.task}: {unfit.why}" for unfit in evaluation.left_out])
    if evaluation.warnings:
        console.print()
    for warning in evaluation.warnings:
        say(warning, "yellow")


def _drawn(table: tables.Table) -> RenderableType:
    drawn = Table(box=None, header_style="bold", padding=(0, 2, 0, 0), pad_edge=False, show_header=any(table.heads))
    for head in table.heads:
        drawn.add_column(head, overflow="fold")
    for row in table.rows:
        cells = [Text.assemble(f"{cell.value:>6} ", (cell.interval, "dim")) for cell in row.cells]
        drawn.add_row(Text(one_line(f"  {row.label}" if cells else row.label), "" if cells else "bold"), *cells)
    return Padding(drawn, (1, 0, 1, 0), expand=False)
