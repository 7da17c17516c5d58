"""A review drawn in the terminal: first what needs a decision, then what is worth knowing, and the rest as a count."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from audition.cli.screen import print_diff, print_questions, verdict_of
from audition.model.review import CANDIDATE, CURRENT
from audition.model.run import Candidate, Run
from audition.present import diff, questions, reviews, words
from audition.present.escape import one_line, plain
from audition.present.hints import hints
from audition.present.reviews import Item
from audition.service.reviews.answer import open_differences

_UNFOLDED = 1_000  # columns
_DECISIONS, _NOTES = 6, 3  # that are shown of each kind, unless a candidate is asked for by name


@contextlib.contextmanager
def live_review() -> Iterator[Callable[[Run], None]]:
    spinner = Spinner("dots")
    with Live(console=Console(stderr=True), transient=True, refresh_per_second=8) as live:

        def show(run: Run) -> None:
            spinner.update(text=Text(reviews.activity(run)))
            functions = (function for own in run.candidates if own.review for function in own.review.functions)
            found = [f"{f.target}: {reviews.outcomes(f.differences[0])}" for f in functions if f.differences]
            failed = [item.title for own in run.candidates if not own.passed for item in reviews.decisions(own)[:1]]
            lines = (Text(one_line(line), "yellow", no_wrap=True) for line in [*failed, *found][-_DECISIONS:])
            live.update(Group(*([_heading(run)] if run.candidates else []), *lines, spinner))

        yield show


def print_review(run: Run) -> None:
    with _page() as console:
        _print_review(console, run)


def print_reviewed(candidate: Candidate) -> None:
    print_diff(Console(), candidate)
    with _page() as console:
        if output := diff.test_output(candidate):
            console.print(Text(f"\n{plain(output)}"), soft_wrap=True)
        _print_findings(console, candidate)


@contextlib.contextmanager
def _page() -> Iterator[Console]:
    """In a log or a pipe, as a build or a coding agent reads it, no line is folded or padded."""
    console = Console(width=None if sys.stdout.isatty() else _UNFOLDED)
    with console.capture() as page:
        yield console
    sys.stdout.writelines(f"{line.rstrip(' ')}\n" for line in page.get().splitlines())


def _print_review(console: Console, run: Run) -> None:
    if not run.has_change:
        console.print(Text(f"{reviews.conclusion(run)} To review a branch, name its base: audition review --base main"))
        return
    console.print(_heading(run))
    shown = run.candidate(run.recommended or "c1")
    if len(run.candidates) > 1:
        console.print(_table(run), Text(reviews.conclusion(run), "bold"), sep="\n")
        print_questions(console, run)
        console.print(Text(f"\n{'Recommended: ' * bool(run.recommended)}{shown.id}", "bold"))
    else:
        console.print(Text(reviews.conclusion(run), "bold green" if run.clear else "bold yellow"))
    is_cut = _print_findings(console, shown, _DECISIONS, _NOTES)
    console.print(*(Text(plain(hint), "yellow") for hint in hints(run)), sep="\n", end="\n" * bool(hints(run)))
    steps = [*_next_steps(run), *[(f"show {run.id} {shown.id}", "lists everything")] * is_cut]
    grid = Table.grid(padding=(0, 2))
    for place, (command, meaning) in enumerate(steps):
        grid.add_row("  or:" if place else "Next:", Text(f"audition {command}", "bold"), Text(meaning, "dim"))
    console.print(*(["", grid] if steps else []), sep="\n", end="\n" * bool(steps))


def _print_findings(
    console: Console, candidate: Candidate, decisions: int | None = None, notes: int | None = None
) -> bool:
    """With no limits, every function is listed. Gives whether anything was left out."""
    every, listed = reviews.decisions(candidate), reviews.notes(candidate)
    for item in every[:decisions]:
        console.print("", _decision(item), sep="\n")
    console.print(*_more(every, decisions), end="\n" * bool(_more(every, decisions)))
    if notes is None and (rest := reviews.the_rest(candidate)):
        listed["The other functions"] = rest
    for title, items in listed.items():
        lines = (Text.assemble(*_place(item), one_line(item.sentence, 600)) for item in items[:notes])
        console.print(
            Text(f"\n{title}", "bold"),
            Padding(Group(*lines, *_more(items, notes)), (0, 0, 0, 2), expand=False),
            sep="\n",
        )
    console.print(Text(f"\n{reviews.tally(candidate)}"))
    return bool(_more(every, decisions) or any(_more(items, notes) for items in listed.values()))


def _heading(run: Run) -> Text:
    return Text.assemble((one_line(reviews.heading(run)), "bold"), (f"  {run.id}", "dim"))


def _decision(item: Item) -> RenderableType:
    title = Text.assemble(*_place(item), (one_line(item.title, 600), "yellow" if item.difference else "red"))
    if item.difference is None:
        return title
    sides = Table.grid(padding=(0, 2))
    sides.add_column(style="dim")
    sides.add_column(overflow="fold")
    for side in (CURRENT, CANDIDATE):
        sides.add_row(side, Text(one_line(item.difference.results[side], 400)))
    call = Text(plain(item.difference.call), "bold")
    return Group(title, Padding(Group(call, sides), (0, 0, 0, 4), expand=False))


def _place(item: Item) -> list[tuple[str, str]]:
    return [(f"{one_line(item.place)}  ", "cyan")] * bool(item.place)


def _more(items: Sequence[Item], shown: int | None) -> list[Text]:
    return [Text(f"… and {len(items) - shown} more", "dim")] if shown is not None and len(items) > shown else []


def _table(run: Run) -> RenderableType:
    table = Table(box=None, header_style="dim", padding=(0, 2, 0, 0), pad_edge=False)
    for title in ("", "", "verdict", "tests", "group", "others' tests"):
        table.add_column(title, overflow="fold")
    table.add_column("", overflow="fold")
    for candidate, review in ((own, own.review) for own in run.candidates if own.review):
        passed, total = (sum(counts[place] for counts in review.on_others_tests.values()) for place in (0, 1))
        table.add_row(
            Text(f"{candidate.id} ★", "bold") if candidate.id == run.recommended else candidate.id,
            Text(one_line(review.source, 40)),
            verdict_of(candidate),
            words.score(candidate.outcome),
            (run.agreement.group_of(candidate.id) if run.agreement and run.agreement.inputs else None) or "",
            f"{passed}/{total}" * bool(total),
            Text(one_line(next((item.title for item in reviews.decisions(candidate)), ""), 80)),
        )
    return Padding(table, (1, 0, 1, 2), expand=False)


def _next_steps(run: Run) -> Iterator[tuple[str, str]]:
    if asked := questions.asked(run):
        picks = "|".join((*(side.groups[0] for side in questions.sides(run, asked)), "neither", "any"))
        yield f"answer {run.id} {picks}", "makes the right result a test"
    elif found := open_differences(run):
        name = one_line(found[0][1].target.name, 40)
        yield f"answer {run.id} {CURRENT}", f"adds a test of {name}'s old outcome"
        yield f"answer {run.id} {CANDIDATE}", "adds one of its new outcome"
    assert run.baseline
    is_committed = run.baseline.request.base and len(run.candidates) == 1
    if run.recommended and (len(run.candidates) > 1 or run.clear) and not is_committed:
        yield f"accept {run.id} {run.recommended}", "commits it, with its record"
