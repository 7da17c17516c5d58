"""A run as Markdown, for the hover."""

from audition.model.run import Candidate, Run, State
from audition.present import words
from audition.present.escape import markdown_code, markdown_text
from audition.present.hints import hints

_MAX_ROWS = 24


def hover(run: Run) -> str:
    running = words.activity(run) if run.state is State.RUNNING else None
    headline = " · ".join(map(markdown_text, filter(None, (words.agreement(run), running, words.tests(run)))))
    rows = [_row(run, candidate) for candidate in run.candidates[:_MAX_ROWS]]
    if run.current:
        rows.insert(0, f"| c0 | current | {words.score(run.current)} | | {_code(words.short_reason(run.current))} |")
    table = "\n".join(("| | verdict | tests | group | |", "|---|---|---|---|---|", *rows)) if rows else ""
    hidden = len(run.candidates) - _MAX_ROWS
    sections = (
        f"**{words.pass_count(run)}** · {headline}",
        table,
        f"{hidden} more: `audition show {run.id}`" if hidden > 0 else "",
        "  \n".join(map(markdown_text, words.estimates(run))),
        "\n".join(f"- {markdown_text(hint)}" for hint in hints(run)),
        markdown_text(f"{run.id} · {words.source(run)}"),
    )
    return "\n\n".join(filter(None, sections))


def _row(run: Run, candidate: Candidate) -> str:
    outcome = candidate.outcome
    name = f"**{candidate.id}** ★" if candidate.id == run.recommended else candidate.id
    group = run.agreement.group_of(candidate.id) if run.agreement else None
    notes = "; ".join(filter(None, (*words.remarks(run, candidate), _code(words.short_reason(outcome)))))
    return (
        f"| {name} | {outcome.verdict if outcome else 'checking'} | {words.score(outcome)} | {group or ''} | {notes} |"
    )


def _code(text: str) -> str:
    return markdown_code(text, 70, in_table=True) if text else ""
