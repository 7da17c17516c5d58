"""Finished runs, reviews and candidates, printed."""

import contextlib
import shlex
import sys
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.text import Text

from audition.cli import drawing, steps
from audition.model.run import Candidate, Run, State
from audition.present import diff
from audition.present.escape import plain
from audition.present.page import Page
from audition.present.review_page import details_of, leading_change, review_page
from audition.present.run_page import candidate_page, run_page
from audition.service.runs.circumstances import Circumstances

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_UNFOLDED = 1_000  # columns
_DECISIONS, _NOTES = 6, 3  # how many of each kind are shown, unless a candidate is asked for by name


def print_run(run: Run, around: Circumstances | None) -> None:
    """With no circumstances, it offers no next step."""
    page = run_page(run, around or Circumstances(), in_terminal=True)
    with _console() as console:
        console.print(drawing.heading(page))
        if run.recommended:
            console.print(Text(f"\n{run.recommended} would make this change:", "bold"))
            _print_diff(console, run.candidate(run.recommended))
        commands = list(steps.commands(page))
        if not run.recommended and (shown := next((own for own in run.candidates if own.is_judged), None)):
            name = next((step.candidate for step in page.steps if step.candidate), shown.id)
            commands.append((f"audition show {run.id} {name}", "Its diff, and its tests' output"))
        _print_body(console, page, commands if around else ())


def print_review(run: Run) -> None:
    page = review_page(run, in_terminal=True)
    with _console() as console:
        if not run.has_change:
            console.print(Text(f"{page.status} To review a branch, name its base: audition review --base main"))
            return
        short = page.shortened(_DECISIONS, _NOTES)
        main = tuple(own for own in page.sections if not own.is_minor)
        is_cut = (short.problems, short.sections) != (page.problems, main)
        commands = list(steps.commands(page))
        if not (commands or run.clear):
            commands.append((_same_review(run), "Once that is mended" * (run.state is State.DONE)))
            if _is_uncommitted_work(run) and run.recommended and page.comparisons and not page.problems:
                commands.append((f"audition accept {run.id}", "If that is meant. No test can be written for it"))
        shown = leading_change(run)
        if is_cut or not shown.passed:
            meaning = "Lists everything" if is_cut else "Its diff, and its tests' output"
            commands.append((f"audition show {run.id} {shown.id}", meaning))
        console.print(drawing.heading(page))
        _print_body(console, short, commands)


def _is_uncommitted_work(run: Run) -> bool:
    request = run.baseline.request if run.baseline else None
    return request is not None and not (request.sources or request.base or request.staged)


def _same_review(run: Run) -> str:
    assert run.baseline
    request = run.baseline.request
    options = [*["--staged"] * request.staged, *["--strict"] * request.strict]
    options += ["--base", request.base] if request.base else []
    options += [word for code in run.request.tries for word in ("--try", code)]
    return plain(shlex.join(["audition", "review", *request.sources, *options]))


def print_candidate(run: Run, candidate: Candidate) -> None:
    with _console() as console:
        if candidate.edits:
            _print_diff(console, candidate)
        else:
            console.print(Text(plain(candidate.origin.reply.text)), soft_wrap=True)
        if output := diff.test_output(candidate):
            console.print(Text(f"\n{plain(output)}"), soft_wrap=True)
        _print_body(console, details_of(run, candidate) if run.baseline else candidate_page(run, candidate), ())


def _print_body(console: Console, page: Page, commands: Iterable[tuple[str, str]]) -> None:
    for paragraph in drawing.body(page):
        console.print("", paragraph, sep="\n")
    if lines := list(drawing.next_steps(commands)):
        console.print("", *lines, sep="\n", soft_wrap=True)


def _print_diff(console: Console, candidate: Candidate) -> None:
    for line, is_untested in diff.marked_lines(candidate):
        line = plain(line).removesuffix("\n")
        text = Text(line, "bold" if line.startswith(("+++ ", "--- ")) else _DIFF_COLOURS.get(line[:1], ""))
        if is_untested:
            text.append(diff.UNTESTED, "yellow")
        console.print(text, soft_wrap=True)


@contextlib.contextmanager
def _console() -> Iterator[Console]:
    """In a log or a pipe, as a build or a coding agent reads it, no line is folded or padded."""
    console = Console(width=None if sys.stdout.isatty() else _UNFOLDED, highlight=False)
    with console.capture() as captured:
        yield console
    sys.stdout.writelines(f"{line.rstrip(' ')}\n" for line in captured.get().splitlines())
