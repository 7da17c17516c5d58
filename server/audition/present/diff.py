"""A candidate beside the text that it would replace."""

import difflib

from audition.model.run import Candidate, Run
from audition.python.locate import read_module
from audition.python.splice import splice
from audition.python.text import split_lines, with_lf

UNTESTED = "  # ← no test ran this"
_CONTEXT = 3


def proposed(run: Run, candidate: Candidate) -> str:
    """The run's file, with the candidate in it."""
    module = read_module(run.target.path, run.module)
    return splice(module, module.named(run.target.name), candidate.change) if candidate.change else run.module


def unified(run: Run, candidate: Candidate, context: int = _CONTEXT) -> str:
    before, after = (
        split_lines(with_lf(text).removesuffix("\n") + "\n") for text in (run.module, proposed(run, candidate))
    )
    return "".join(difflib.unified_diff(before, after, f"a/{run.target.path}", f"b/{run.target.path}", n=context))


def marked_lines(run: Run, candidate: Candidate) -> list[tuple[str, bool]]:
    """The diff's lines, and whether each begins a statement that no test ran."""
    untested = candidate.outcome.untested if candidate.outcome and candidate.passed else ()
    own = split_lines(candidate.change.function) if candidate.change and untested else []
    lines = split_lines(unified(run, candidate, _reach(split_lines(run.function), own, untested)))
    return [(line, line[0] != "-" and line[1:] in own and line[1:].strip() in untested) for line in lines]


def _reach(old: list[str], new: list[str], untested: tuple[str, ...]) -> int:
    """The lines of context that bring every untested statement into view."""
    edits = [
        (start, end)
        for kind, _, _, start, end in difflib.SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]
    places = (place for place, line in enumerate(new) if line.strip() in untested)
    gaps = (min((max(start - place, place - end + 1) for start, end in edits), default=0) for place in places)
    return max([_CONTEXT, *gaps])


def annotated(run: Run, candidate: Candidate) -> str:
    """The diff, for reading and not for applying: untested statements are marked."""
    return "".join(f"{line[:-1]}{UNTESTED}\n" if marked else line for line, marked in marked_lines(run, candidate))


def test_output(candidate: Candidate) -> str:
    """What each failing test said, and what else explains the verdict."""
    if (outcome := candidate.outcome) is None:
        return ""
    sections = [f"{r.test}: {r.ending}\n{r.detail or r.message}".strip() for r in outcome.failures]
    return "\n\n".join(filter(None, (*sections, outcome.output.strip())))
