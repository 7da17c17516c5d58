"""A run in short phrases."""

from collections.abc import Sequence

from audition.model.checks import Ending, Outcome, Verdict
from audition.model.code import Dropped, Scope
from audition.model.estimates import pass_at_k, pass_hat_k, pass_rate_interval
from audition.model.run import Candidate, Run, State
from audition.model.test_id import TestId

_NAMED = 3
SCOPES = {
    Scope.BODY: "The body alone",
    Scope.FUNCTION: "The signature, decorators and docstring too",
    Scope.FILE: "Anything in this file",
    Scope.PROJECT: "Any source file, but no test",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")


def pass_count(run: Run) -> str:
    """`6/8 pass`, and whatever must be shown wherever that count is."""
    repairs = [candidate for candidate in run.candidates if candidate.origin.parent]
    total = len(run.samples) if run.state is State.CANCELLED else run.n
    parts = [f"{sum(candidate.passed for candidate in run.samples)}/{total} pass"]
    if repairs:
        parts.append(f"{sum(repair.passed for repair in repairs)}/{counted(len(repairs), 'revision')}")
    if run.selection and run.selection.excluded:
        parts.append(f"{counted(len(run.selection.excluded), 'test')} excluded")
    return ", ".join(parts) + (" (cancelled)" if run.state is State.CANCELLED else "")


def title(run: Run) -> str:
    """Its targets, with each file named once."""
    files = dict.fromkeys(target.path for target in run.targets)
    return "  ".join(f"{path}::{', '.join(t.name for t in run.targets if t.path == path)}" for path in files)


def dropped(part: Dropped) -> str:
    where = f"{part.path}::{part.name}" if part.name else part.path
    return f"the {part.part} of {where}" if part.part in ("signature", "decorators") else where


def activity(run: Run) -> str:
    if run.activity:
        return run.activity.text + (f" {run.activity.fraction:.0%}" if run.activity.fraction is not None else "")
    if len(run.samples) < run.n:
        return f"Sampling {len(run.samples)}/{run.n}"
    if run.selection is None:
        return "Finding the relevant tests"
    checked = sum(candidate.outcome is not None for candidate in run.candidates)
    if checked == len(run.candidates) and run.passing:
        return "Comparing behaviour" + (
            f": {counted(run.agreement.inputs, 'input')}" if run.agreement and run.agreement.inputs else ""
        )
    slow = next((f" ({c.id}: {tally(c)})" for c in run.candidates if c.so_far), "")
    return f"Checking {checked}/{len(run.candidates)}{slow}"


def agreement(run: Run) -> str | None:
    """The lens. Agreement is not correctness, and is never worded so."""
    if run.agreement is None or len(run.passing) < 2:
        return None
    largest = max(map(len, run.agreement.groups.values()))
    if not run.agreement.inputs:
        return f"{largest} agree: the same program" if len(run.agreement.groups) == 1 else "agreement not measured"
    return f"{largest} agree" if largest > 1 else "none agree"


def tests(run: Run) -> str:
    """How many tests judge the candidates, of how many."""
    if (selection := run.selection) is None:
        return "the relevant tests are not known yet"
    relevant = max([len(selection.tests), *(c.outcome.total for c in run.passing if c.outcome)])
    parts = [f"{relevant:,} of {counted(max(selection.collected, relevant), 'test')} can judge it"]
    for number, what in (
        (selection.unprobed, "not probed"),
        (len(selection.excluded), "excluded"),
        (len(selection.set_aside), "set aside"),
    ):
        parts += [f"{number:,} {what}"] if number else []
    return ", ".join(parts)


def score(outcome: Outcome | None) -> str:
    return f"{outcome.passed}/{outcome.total}" if outcome and outcome.total else ""


def tally(candidate: Candidate) -> str:
    """Its score, or how far its tests have got."""
    return "{}/{}…".format(*candidate.so_far) if candidate.so_far else score(candidate.outcome)


def against_current(run: Run, candidate: Candidate) -> tuple[int, int] | None:
    """How many tests it fixes, and how many it breaks."""
    if not (run.current and candidate.outcome and candidate.outcome.total):
        return None
    before = {result.test: result.ending is Ending.PASSED for result in run.current.results}
    # A wider change faces tests that the current code was not run on. Assume that those passed before, unless the
    # current code left a whole file unable to be imported, which may be why they have no result.
    unknown = run.current.verdict is Verdict.PASSED or not any(
        TestId.of(r.test).name == "" for r in run.current.failures
    )
    results = [(before.get(r.test, unknown), r.ending is Ending.PASSED) for r in candidate.outcome.results]
    return results.count((False, True)), results.count((True, False))


def remarks(run: Run, candidate: Candidate) -> list[str]:
    """What else a candidate's row says, beside its verdict and its reason."""
    said = [f"revises {candidate.origin.parent}"] if candidate.origin.parent else []
    if candidate.unchanged:
        said.append("same as the current function")
    elif effect := against_current(run, candidate):
        said.append(f"fixes {effect[0]}, breaks {effect[1]}")
    if others := _other_changes(run, candidate):
        said.append(f"also changes {others}")
    if candidate.dropped:
        said.append(f"{counted(len(candidate.dropped), 'change')} dropped")
    if run.agreement and run.agreement.differences.get(candidate.id):
        said.append("differs from current")
    if candidate.passed and candidate.outcome and candidate.outcome.unreached:
        said.append(f"no test runs {', '.join(target.name for target in candidate.outcome.unreached)}")
    elif candidate.passed and candidate.outcome and candidate.outcome.untested:
        said.append(f"{counted(len(candidate.outcome.untested), 'statement')} untested")
    return said


def estimates(run: Run) -> list[str]:
    """The pass rate, pass@k and pass^k. A run that is unfinished or cancelled has none."""
    if run.state is not State.DONE:
        return []
    n, passed = len(run.samples), sum(candidate.passed for candidate in run.samples)
    low, high = pass_rate_interval(n, passed)
    lines = [f"Pass rate {passed / n:.0%} (95% interval {low:.0%} to {high:.0%})"]
    if (k := min(3, n)) > 1:
        lines.append(f"pass@{k} {pass_at_k(n, passed, k):.0%}: at least one of {k} samples passes")
        lines.append(f"pass^{k} {pass_hat_k(n, passed, k):.0%}: all {k} pass")
    return lines


def source(run: Run) -> str:
    """Which models answered, and what it cost."""
    models = dict.fromkeys(
        c.origin.reply.model.partition(" sha256:")[0] for c in run.candidates if c.origin.reply.model
    )
    read, written = (
        sum(getattr(c.origin.reply, kind) for c in run.candidates) for kind in ("input_tokens", "output_tokens")
    )
    name = ", ".join(models) or run.provider or "replies from a file"
    return f"{name}, {read:,} tokens in and {written:,} out" if read or written else name


def _other_changes(run: Run, candidate: Candidate) -> str:
    """What a reader would not expect it to touch: existing functions beyond the targets, and other files."""
    own_files = {target.path for target in run.targets}
    functions = [t.name for t in candidate.impact.changed if t not in run.targets and t.path in own_files]
    names = [*functions, *(edit.path for edit in candidate.edits if edit.path not in own_files)]
    return ", ".join(names[:2]) + (f" and {len(names) - 2} more" if len(names) > 2 else "")
