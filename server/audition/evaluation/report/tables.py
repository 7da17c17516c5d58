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
    ends = {len(own.pass_at_k) for own in each}
    draws = sorted(ends | {k for k in _USUAL_K if k < max(ends)})
    heads = [f"{name} {label}".strip() for label in words.labels(evaluation) for name in ("pass@k", "pass^k")]
    return Table(
        ["  k", *heads],
        [
            TableRow(str(k), [percent(curve.get(k)) for own in each for curve in (own.pass_at_k, own.pass_hat_k)])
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
            TableRow(label, [show(get(own)) for own in each]) for label, get in lines.items() if any(map(get, each))
        ]
        yield from [TableRow(heading, []), *found] if found else ()

    def rejection(check: str) -> Figure:
        return lambda own: own.rejected_by.get(check)

    selection: dict[str, Figure] = {
        "a single sample": lambda own: own.selected and own.pass_at_k[1],
        words.SELECTED: lambda own: own.selected,
        "the best possible pick": lambda own: own.best_possible,
    }
    tasks: dict[str, Figure] = {
        "a wrong one was selected": lambda own: own.selected_wrong,
        "a repair was needed": lambda own: own.needed_repair,
        "a repair then passed": lambda own: own.repaired,
    }
    agreement: dict[str, Figure] = {
        "in text": lambda own: own.same_text,
        "in behaviour": lambda own: own.same_behaviour,
    }
    cost: dict[str, Figure] = {
        "seconds a task": lambda own: own.seconds,
        "tokens a task": lambda own: own.tokens,
        "successes a million tokens": lambda own: own.successes_per_million_tokens,
    }
    advice = "" if any(own.selected for own in each) else " To measure the selection too, give --hold-out."
    return Table(
        ["", *words.labels(evaluation)],
        [
            *rows("Passes the held-out tests too", selection, percent),
            *rows("Tasks where", tasks, percent),
            *rows("Two passing samples agree", agreement, percent),
            *rows(
                "Samples rejected by", {check: rejection(check) for own in each for check in own.rejected_by}, percent
            ),
            *rows("Cost", cost, amount),
        ],
        f"Means over tasks, with 95% bootstrap intervals.{advice}",
    )
