"""A candidate beside the text that it would replace."""

import difflib

from audition.model.run import Candidate, Run
from audition.source.locate import read_module
from audition.source.splice import splice
from audition.source.text import split_lines, with_lf


def proposed(run: Run, candidate: Candidate) -> str:
    """The run's file, with the candidate in it."""
    module = read_module(run.target.path, run.module)
    return splice(module, module.named(run.target.name), candidate.change) if candidate.change else run.module


def unified(run: Run, candidate: Candidate) -> str:
    before, after = (
        split_lines(with_lf(text).removesuffix("\n") + "\n") for text in (run.module, proposed(run, candidate))
    )
    return "".join(difflib.unified_diff(before, after, f"a/{run.target.path}", f"b/{run.target.path}"))


def test_output(candidate: Candidate) -> str:
    """What each failing test said, and what else explains the verdict."""
    if (outcome := candidate.outcome) is None:
        return ""
    sections = [f"{r.test}: {r.ending}\n{r.detail or r.message}".strip() for r in outcome.failures]
    return "\n\n".join(filter(None, (*sections, outcome.output.strip())))
