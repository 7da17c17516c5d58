"""Finished runs and their candidates, printed."""

import contextlib
import sys
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.text import Text

from audition.cli import drawing, steps
from audition.model.run import Candidate, Run
from audition.present import diff
from audition.present.escape import plain
from audition.present.page import Page
from audition.present.pages import details_of, page_of
from audition.service.runs.circumstances import Circumstances

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_UNFOLDED = 1_000  # columns
_DECISIONS, _NOTES = 6, 3  # how many of each kind are shown, unless a candidate is asked for by name


def print_run(run: Run, around: Circumstances | None) -> None:
    """With no circumstances, it offers no next step."""
    page = page_of(run, around, in_terminal=True)
    with _console() as console:
        if run.is_review and not run.has_change:
            console.print(Text(f"{page.status} To review a branch, name its base: audition review --base main"))
            return
        console.print(drawing.heading(page))
        if run.is_review:  # its reader knows the diff, and it may be about any number of functions
            shown = page.shortened(_DECISIONS, _NOTES)
        else:
            shown = page
            if run.recommended:
                console.print(Text(f"\n{run.recommended} would make this change:", "bold"))
                _print_diff(console, run.candidate(run.recommended))
        main_sections = tuple(section for section in page.sections if not section.is_minor)
        is_cut = (shown.problems, shown.sections) != (page.problems, main_sections)
        _print_body(console, shown, steps.commands(run, page, is_cut) if around else ())


def print_candidate(run: Run, candidate: Candidate) -> None:
    with _console() as console:
        if candidate.edits:
            _print_diff(console, candidate)
        else:
            console.print(Text(plain(candidate.origin.reply.text)), soft_wrap=True)
        if output := diff.test_output(candidate):
            console.print(Text(f"\n{plain(output)}"), soft_wrap=True)
        _print_body(console, details_of(run, candidate), ())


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
