"""A run as Markdown, for the hover. What comes from a model or a test is escaped, so only our own links exist."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from audition.model.run import Candidate, Run, State
from audition.present import problems, questions, words
from audition.present.escape import markdown_code, markdown_text, plain
from audition.present.hints import hints
from audition.python.text import fenced

_MAX_ROWS = 24
_MAX_QUESTIONS = 3
_MAX_NOTES = 6
_Row = tuple[str, ...]


class Links(NamedTuple):
    """Where a candidate's diff and its test output are, by its id."""

    diff: Callable[[str], str]
    output: Callable[[str], str]


def hover(run: Run, links: Links | None = None) -> str:
    running = words.activity(run) if run.state is State.RUNNING else None
    headline = " · ".join(map(markdown_text, filter(None, (words.agreement(run), running, words.tests(run)))))
    asked = [_question(run, place) for place in range(len(run.agreement.disagreements))] if run.agreement else []
    hidden = len(run.candidates) - _MAX_ROWS
    about = filter(None, (*words.estimates(run), questions.measure(run), f"{run.id} · {words.source(run)}"))
    advice = map(markdown_text, hints(run, in_terminal=False))
    sections = (
        f"**{words.pass_count(run)}** · {headline}",
        *asked[:1],  # a hover is cut off after a few lines, and this matters most
        _table(run, links),
        f"{hidden} more: `audition show {run.id}`" if hidden > 0 else "",
        _list([*asked[1:_MAX_QUESTIONS], *list(_notes(run))[:_MAX_NOTES], *advice]),
        "  \n".join(map(markdown_text, about)),
    )
    return "\n\n".join(filter(None, sections))


def _question(run: Run, place: int) -> str:
    assert run.agreement
    disagreement = run.agreement.disagreements[place]
    sides = (
        f"{'+'.join(side.groups)} → {markdown_code(side.result, 60)}" for side in questions.sides(run, disagreement)
    )
    if "\n" in disagreement.call and not place:
        return f"They differ at\n\n{fenced(plain(disagreement.call))}\n\n{', '.join(sides)}"
    call = markdown_code(questions.inline(disagreement.call, 100))
    return f"They {'also ' * bool(place)}differ at {call}: {', '.join(sides)}"


def _table(run: Run, links: Links | None) -> str:
    rows = [_row(run, candidate, links) for candidate in run.candidates[:_MAX_ROWS]]
    if run.current:
        rows.insert(0, ("c0", "current", words.score(run.current), "", _cell(problems.short_reason(run.current))))
    if not rows:
        return ""
    head = ("", "verdict", "tests", "group", "")
    # Padded for editors that show Markdown as it is written. The last column may be ragged.
    widths = [1 if links else max(len(row[column]) for row in (head, *rows)) for column in range(len(head) - 1)] + [1]
    gap = "&emsp;" if links else ""  # VS Code gives cells no padding
    lines = [
        " | ".join(f"{cell:{width}}{gap}" for cell, width in zip(row, widths, strict=True)) for row in (head, *rows)
    ]
    lines.insert(1, " | ".join(":".ljust(max(width, 2), "-") for width in widths))
    return "\n".join(f"| {line} |" for line in lines)


def _row(run: Run, candidate: Candidate, links: Links | None) -> _Row:
    outcome, name = candidate.outcome, candidate.id
    verdict = str(outcome.verdict) if outcome else "checking"
    if links and candidate.edits:
        name = f'[{name}]({links.diff(candidate.id)} "Show diff")'
    if links and outcome and not candidate.passed:
        verdict = f'[{verdict}]({links.output(candidate.id)} "Show output")'
    group = run.agreement.group_of(candidate.id) if run.agreement and run.agreement.inputs else None
    notes = ["**recommended**"] * (candidate.id == run.recommended)
    notes += [*map(markdown_text, words.remarks(run, candidate)), _cell(problems.short_reason(outcome))]
    return name, verdict, words.tally(candidate), group or "", "; ".join(filter(None, notes))


def _notes(run: Run) -> Iterator[str]:
    """What the tests did not see, once for all the candidates that share it. The recommended one comes first."""
    shared: dict[str, list[str]] = {}
    for candidate in sorted(run.passing, key=lambda candidate: candidate.id != run.recommended):
        said = [
            f"differs from current at {markdown_code(questions.inline(found.call, 100))}: "
            f"{markdown_code(found.candidate, 60)}, not {markdown_code(found.current, 60)}"
            for found in questions.differences(run, candidate)[:1]
        ]
        if candidate.outcome and (untested := candidate.outcome.untested):
            shown = [markdown_code(statement, 60) for statement in untested[:3]] + ["…"] * (len(untested) > 3)
            said.append(f"no test ran {', '.join(shown)}")
        for text in said:
            shared.setdefault(text, []).append(candidate.id)
    return (f"{', '.join(names)}: {text}" for text, names in shared.items())


def _list(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _cell(text: str) -> str:
    return markdown_code(text, 64, in_table=True) if text else ""
