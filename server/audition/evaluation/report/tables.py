"""The figures as rows of text, for the terminal and the report."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from audition.evaluation.document import Evaluation
from audition.evaluation.figures import Estimate, Figures
from audition.evaluation.report import words

_USUAL_K = (1, 3, 10, 30, 100)


class Cell(NamedTuple):
    value: str
    interval: str = ""


class TableRow(NamedTuple):
    label: str
    cells: list[Cell]  # none, for a heading


class Table(NamedTuple):
    heads: list[str]
    rows: list[TableRow]
    note: str


def percent(estimate: Estimate | None) -> Cell:
    if estimate is None:
        return Cell("-")
    return Cell(f"{estimate.value:.1%}", f"({100 * estimate.low:.0f} to {100 * estimate.high:.0f})")


def amount(estimate: Estimate | None) -> Cell:
    if estimate is None:
        return Cell("-")
    style = ",.1f" if estimate.high < 100 else ",.0f"
    return Cell(f"{estimate.value:{style}}", f"({estimate.low:{style}} to {estimate.high:{style}})")


def curves(evaluation: Evaluation) -> Table:
    each = [measured.figures for measured in evaluation.procedures]
    ends = {len(found.pass_at_k) for found in each}
    draws = sorted(ends | {k for k in _USUAL_K if k < max(ends)})
    heads = [f"{name} {label}".strip() for label in words.labels(evaluation) for name in ("pass@k", "pass^k")]
    return Table(
        ["  k", *heads],
        [
            TableRow(str(k), [percent(curve.get(k)) for found in each for curve in (found.pass_at_k, found.pass_hat_k)])
            for k in draws
        ],
        "Use pass@k (any of k is right) where you can check and retry, and pass^k (all k are) where it must work "
        "every time.",
    )


def figures(evaluation: Evaluation) -> Table:
    each = [measured.figures for measured in evaluation.procedures]
    Figure = Callable[[Figures], Estimate | None]

    def rows(heading: str, lines: dict[str, Figure], show: Callable[[Estimate | None], Cell]) -> Iterator[TableRow]:
        found = [
            TableRow(label, [show(get(measured)) for measured in each])
            for label, get in lines.items()
            if any(map(get, each))
        ]
        yield from [TableRow(heading, []), *found] if found else ()

    def rejection(check: str) -> Figure:
        return lambda measured: measured.rejected_by.get(check)

    selection: dict[str, Figure] = {
        "a single sample": lambda measured: measured.selected and measured.pass_at_k[1],
        words.SELECTED: lambda measured: measured.selected,
        "the best possible pick": lambda measured: measured.best_possible,
    }
    tasks: dict[str, Figure] = {
        "a wrong one was selected": lambda measured: measured.selected_wrong,
        "a repair was needed": lambda measured: measured.needed_repair,
        "a repair then passed": lambda measured: measured.repaired,
    }
    agreement: dict[str, Figure] = {
        "in text": lambda measured: measured.same_text,
        "in behaviour": lambda measured: measured.same_behaviour,
    }
    cost: dict[str, Figure] = {
        "seconds a task": lambda measured: measured.seconds,
        "tokens a task": lambda measured: measured.tokens,
        "successes a million tokens": lambda measured: measured.successes_per_million_tokens,
    }
    advice = "" if any(measured.selected for measured in each) else " To measure the selection too, give --hold-out."
    return Table(
        ["", *words.labels(evaluation)],
        [
            *rows("Passes the held-out tests too", selection, percent),
            *rows("Tasks where", tasks, percent),
            *rows("Two passing samples agree", agreement, percent),
            *rows(
                "Samples rejected by",
                {check: rejection(check) for measured in each for check in measured.rejected_by},
                percent,
            ),
            *rows("Cost", cost, amount),
        ],
        f"Means over tasks, with 95% bootstrap intervals.{advice}",
    )
