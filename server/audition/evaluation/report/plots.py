"""The report's plots, as SVG."""

import io
import warnings
from collections.abc import Callable, Iterator

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from audition.evaluation.document import Evaluation, Measurement
from audition.evaluation.report import words
from audition.present.escape import one_line

_COLOURS = ("#1f62b8", "#d1690a")  # colour-blind readers can tell these apart
_MOST_NAMED_TASKS = 40
_WIDTH = 10


def curves(evaluation: Evaluation) -> str:
    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2, sharey=True)
        for measured, name, colour in _series(evaluation):
            for axes, curve in ((left, measured.figures.pass_at_k), (right, measured.figures.pass_hat_k)):
                draws, points = list(curve), curve.values()
                axes.plot(draws, [p.value for p in points], "o-" if len(draws) <= 16 else "-", color=colour, label=name)
                axes.fill_between(
                    draws, [p.low for p in points], [p.high for p in points], color=colour, alpha=0.14, lw=0
                )
        for axes, title in ((left, "pass@k: any of k samples is right"), (right, "pass^k: all k samples are right")):
            axes.set(title=title, xlabel="k")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
            _rate_axis(axes)
        _legend(figure, left)

    return _svg("curves", 3.7, draw)


def by_task(evaluation: Evaluation) -> str:
    rates = [{result.task: result.pass_rate for result in each.results} for each in evaluation.procedures]
    tasks = sorted(rates[0], key=lambda task: [-rate_of.get(task, 0) for rate_of in rates])
    is_named, share = len(tasks) <= _MOST_NAMED_TASKS, 0.8 / len(rates)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for order, (_, name, colour) in enumerate(_series(evaluation)):
            placed = {place - 0.4 + share * (order + 0.5): rates[order].get(task) for place, task in enumerate(tasks)}
            bars = {place: rate for place, rate in placed.items() if rate is not None}
            drawn = (axes.barh if is_named else axes.bar)(
                list(bars), list(bars.values()), share, color=colour, label=name
            )
            if is_named:  # a bar of no length would look like a task that was not run
                axes.bar_label(drawn, [f"{rate:.0%}" for rate in bars.values()], padding=3, fontsize=8)
        if is_named:
            axes.set_yticks(range(len(tasks)), [one_line(task.rpartition("::")[2], 40) for task in tasks])
            axes.set(xlim=(0, 1.05), ylim=(len(tasks) - 0.5, -0.5), xlabel="samples that are right")
            axes.xaxis.set_major_formatter(PercentFormatter(1))
            axes.grid(False, axis="y")
        else:
            axes.set(xlim=(-1, len(tasks)), xlabel="tasks, the easiest first", ylabel="samples that are right")
            _rate_axis(axes)
        _legend(figure, axes)

    return _svg("tasks", 1.2 + len(tasks) * (0.1 + 0.14 * len(rates)) if is_named else 3.4, draw)


def cost(evaluation: Evaluation) -> str:
    first = evaluation.procedures[0].figures

    def draw(figure: Figure) -> None:
        costs = {"seconds a task": [each.figures.seconds for each in evaluation.procedures]}
        if all(each.figures.tokens for each in evaluation.procedures):
            costs["tokens a task"] = [each.figures.tokens for each in evaluation.procedures if each.figures.tokens]
        panels = figure.subplots(1, len(costs), sharey=True, squeeze=False)[0]
        for axes, (unit, spent) in zip(panels, costs.items(), strict=True):
            for x, (measured, name, colour) in zip(spent, _series(evaluation), strict=True):
                y = (first.selected and measured.figures.selected) or measured.figures.pass_at_k[1]
                axes.plot([x.low, x.high], [y.value] * 2, [x.value] * 2, [y.low, y.high], color=colour, alpha=0.5)
                axes.plot(x.value, y.value, "o", markersize=8, color=colour, label=name)
            axes.set(xlabel=unit, xlim=(0, 1.1 * max(x.high for x in spent) or 1))
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
            _rate_axis(axes)
        panels[0].set_ylabel(words.success(first))
        _legend(figure, panels[0])

    return _svg("cost", 3.4, draw)


def _series(evaluation: Evaluation) -> Iterator[tuple[Measurement, str, str]]:
    for measured, label, colour in zip(evaluation.procedures, words.labels(evaluation), _COLOURS, strict=False):
        yield measured, f"{label}: {one_line(words.model(measured), 50)}", colour


def _rate_axis(axes: Axes) -> None:
    axes.set_ylim(-0.03, 1.03)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _legend(figure: Figure, axes: Axes) -> None:
    handles, names = axes.get_legend_handles_labels()
    if len(names) > 1:
        figure.legend(handles, names, loc="outside lower center", ncols=2, frameon=False)


def _svg(name: str, height: float, draw: Callable[[Figure], None]) -> str:
    with warnings.catch_warnings(), matplotlib.rc_context():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with its own fonts
        matplotlib.rcdefaults()
        matplotlib.rc("svg", fonttype="none", hashsalt=name)
        matplotlib.rc("text", parse_math=False)  # or a `$` in a name would start a formula
        matplotlib.rc("axes", grid=True, axisbelow=True, edgecolor="#9aa3ad", titlesize=11, titlelocation="left")
        matplotlib.rc("axes.spines", top=False, right=False)
        matplotlib.rc("grid", color="#e8ebee")
        matplotlib.rc("lines", markersize=4)
        draw(figure := Figure((_WIDTH, height), layout="constrained"))
        figure.savefig(
            text := io.StringIO(), format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return "<svg" + text.getvalue().partition("<svg")[2]
