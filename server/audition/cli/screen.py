"""A run drawn in the terminal: a live table that fills in as verdicts arrive, then what to do next."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from audition.model.checks import Verdict
from audition.model.run import Candidate, Run, State
from audition.present import diff, problems, questions, words
from audition.present.escape import one_line, plain
from audition.present.hints import hints

_COLOURS = {Verdict.PASSED: "green", Verdict.FAILED: "red", Verdict.INVALID: "dim"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@contextlib.contextmanager
def live_table() -> Iterator[Callable[[Run], None]]:
    console, spinner, told = Console(stderr=True), Spinner("dots"), set()
    with Live(console=console, transient=True, refresh_per_second=8) as live:

        def show(run: Run) -> None:
            for notice in run.notices:
                if notice not in told:
                    told.add(notice)
                    console.print(Text(plain(notice), "yellow"))
            spinner.update(text=Text(one_line(words.activity(run))))
            fraction = run.activity.fraction if run.activity else None
            bar = [ProgressBar(1, fraction, width=60)] if fraction is not None else []
            asked = questions.asked(run)
            found = [Text(one_line(f"They differ at {questions.question(run, asked)}"), "yellow")] if asked else []
            live.update(Group(_heading(run), *([_table(run)] if run.candidates else []), *found, spinner, *bar))

        yield show


def print_run(run: Run, next_step: bool = True, notices: bool = True) -> None:
    console = Console()
    summary = " · ".join(filter(None, (words.pass_count(run), words.agreement(run))))
    parts: list[RenderableType] = [_heading(run), _table(run), Text(summary, "bold")]
    facts = (questions.measure(run), *words.estimates(run), words.source(run))
    parts += [Text(one_line(line), "dim") for line in facts if line]
    parts += [Text(plain(hint), "yellow") for hint in hints(run) if notices or hint not in run.notices]
    console.print(Group(*parts))
    print_questions(console, run)
    if run.recommended:
        console.print(Text(f"\nRecommended: {run.recommended}{questions.reservation(run)}", "bold"))
        _print_differences(console, run, run.candidate(run.recommended))
        print_diff(console, run.candidate(run.recommended))
    if next_step:
        console.print(Text.assemble("\nNext: ", (f"audition {_next_command(run)}", "bold")))
        if asked := questions.asked(run):
            picks = "|".join((*(side.groups[0] for side in questions.sides(run, asked)), "neither", "any"))
            console.print(Text.assemble("  or: ", (f"audition answer {run.id} {picks}", "bold")))


def _next_command(run: Run) -> str:
    if run.recommended:
        return f"accept {run.id} {run.recommended}"
    if scope := run.wider_scope:
        return f"retry {run.id} --scope {scope}"
    return f"show {run.id} {run.candidates[0].id}"


def print_candidate(run: Run, candidate: Candidate) -> None:
    console, outcome = Console(), candidate.outcome
    console.print(Text.assemble((f"{candidate.id} ", "bold"), verdict_of(candidate), f" {words.score(outcome)}"))
    for line in filter(None, (problems.reason(outcome), "; ".join(words.remarks(run, candidate)))):
        console.print(Text(plain(line)))
    for part in candidate.dropped:
        console.print(Text(f"Dropped from its reply: {one_line(words.dropped(part))}", "yellow"))
    _print_differences(console, run, candidate)
    console.print()
    if candidate.edits:
        print_diff(console, candidate)
    else:
        console.print(Text(plain(candidate.origin.reply.text)), soft_wrap=True)
    if output := diff.test_output(candidate):
        console.print(Text(f"\n{plain(output)}"), soft_wrap=True)


def print_questions(console: Console, run: Run) -> None:
    if not (run.agreement and (asked := questions.asked(run))):
        return
    if "\n" in asked.call:
        console.print("\nThey pass, but differ. Which is right for the last line?", _code(asked.call), sep="\n")
    else:
        console.print(Text.assemble("\nThey pass, but differ. Which is right for ", (plain(asked.call), "bold"), "?"))
    for side in questions.sides(run, asked):
        count = f"  ({words.counted(side.candidates, 'candidate')})"
        console.print(Text.assemble((f"  {', '.join(side.groups)}  ", "bold"), one_line(side.result), (count, "dim")))
    for other in run.agreement.disagreements[1:]:
        console.print(Text(f"Also {one_line(questions.question(run, other))}", "dim"))


def _print_differences(console: Console, run: Run, candidate: Candidate) -> None:
    for found in questions.differences(run, candidate):
        if "\n" in found.call:
            console.print(Text("It differs from current at", "yellow"), _code(found.call), sep="\n")
            console.print(Text(one_line(f"  which gives `{found.candidate}`, not `{found.current}`", 700), "yellow"))
        else:
            console.print(Text(f"It {one_line(questions.difference(found), 1_000)}", "yellow"))


def _code(lines: str) -> RenderableType:
    return Padding(Text(plain(lines), "bold"), (0, 0, 0, 4), expand=False)


def _heading(run: Run) -> Text:
    return Text.assemble(
        (one_line(words.title(run)), "bold"), (f"  {words.tests(run)}" if run.selection else "", "dim")
    )


def _table(run: Run) -> RenderableType:
    table = Table(box=None, header_style="dim", padding=(0, 2, 0, 0), pad_edge=False)
    for title in ("", "verdict", "tests", "group"):
        table.add_column(
            title, no_wrap=True, justify="right" if title == "tests" else "left", min_width=len(title) or 4
        )
    table.add_column("", overflow="fold")
    if run.current:
        table.add_row(
            "c0",
            "current",
            words.score(run.current),
            "",
            Text(one_line(problems.short_reason(run.current), 120)),
            style="dim",
        )
    for candidate in run.candidates:
        notes = "; ".join(filter(None, (*words.remarks(run, candidate), problems.short_reason(candidate.outcome))))
        table.add_row(
            Text(f"{candidate.id} ★", "bold") if candidate.id == run.recommended else candidate.id,
            verdict_of(candidate),
            words.tally(candidate),
            (run.agreement.group_of(candidate.id) if run.agreement and run.agreement.inputs else None) or "",
            Text(one_line(notes, 120 if run.state is not State.RUNNING else 60)),
        )
    return Padding(table, (1, 0, 1, 2), expand=False)


def verdict_of(candidate: Candidate) -> Text:
    if candidate.outcome is None:
        return Text("checking", "dim")
    return Text(candidate.outcome.verdict, _COLOURS.get(candidate.outcome.verdict, "yellow"))


def print_diff(console: Console, candidate: Candidate) -> None:
    for line, is_untested in diff.marked_lines(candidate):
        line = plain(line).removesuffix("\n")
        text = Text(line, "bold" if line.startswith(("+++ ", "--- ")) else _DIFF_COLOURS.get(line[:1], ""))
        if is_untested:
            text.append(diff.UNTESTED, "yellow")
        console.print(text, soft_wrap=True)
