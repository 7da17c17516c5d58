"""A run in short phrases."""

from collections.abc import Sequence

from audition.model.agreement import Agreement
from audition.model.checks import Ending, Outcome, Verdict
from audition.model.code import Dropped, Scope
from audition.model.estimates import pass_at_k, pass_hat_k, pass_rate_interval
from audition.model.problems import Code
from audition.model.run import Candidate, Run, State
from audition.model.test_id import TestId
from audition.present.escape import quoted

_NAMED = 3
SCOPES = {
    Scope.BODY: "The body alone",
    Scope.FUNCTION: "The signature, decorators and docstring too",
    Scope.FILE: "Anything in this file",
    Scope.PROJECT: "Any source file, but no test",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = _NAMED, separator: str = ", ") -> str:
    """`a, b, c and 2 more`"""
    return separator.join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def inputs_compared(inputs: int, calls: int) -> str:
    """`calls` of the inputs are the tests' own."""
    if not calls:
        return counted(inputs, "input")
    return f"the tests' {counted(calls, 'call')}" + (f" and {inputs - calls:,} more" if inputs > calls else "")


def pass_count(run: Run) -> str:
    """`6/8 pass`, and whatever must be shown wherever that count is."""
    replies = [sample for sample in run.samples if not sample.is_lost]
    checked = [reply for reply in replies if reply.outcome and not was_cancelled(reply)]
    passed, lost = sum(sample.passed for sample in checked), len(run.samples) - len(replies)
    revisions = [candidate for candidate in run.candidates if candidate.origin.parent]
    revised = [revision.id for revision in revisions if revision.passed]
    is_partial = len(checked) + lost < run.n
    if revised and not passed:
        tried = sum(not candidate.is_lost for candidate in run.candidates)
        parts = [f"{_revisions(revised)} {'passes' if len(revised) == 1 else 'pass'} ({tried} tried)"]
    else:
        so_far = " so far" if is_partial and run.state is State.RUNNING else ""
        parts = [f"{passed}/{len(checked)} pass{so_far}"]
        if revised:
            parts.append(f"and {_revisions(revised).lower()}")
        failed = [revision.id for revision in run.requested_revisions or revisions if revision.is_judged]
        if failed and not set(failed) & set(revised):
            parts.append(f"{_revisions(failed).lower()} {'fails' if len(failed) == 1 else 'fail'}")
    if requests := lost + sum(revision.is_lost for revision in revisions):
        parts.append(f"{counted(requests, 'request')} failed")
    if run.selection and run.selection.excluded:
        parts.append(f"{counted(len(run.selection.excluded), 'test')} excluded")
    if is_partial and run.state is not State.RUNNING:
        parts.append(f"{run.n - len(checked) - lost} cancelled")
    elif run.state is State.CANCELLED:
        parts.append("then cancelled")
    return ", ".join(parts)


def was_cancelled(candidate: Candidate) -> bool:
    return bool(candidate.outcome and candidate.outcome.problem and candidate.outcome.problem.code is Code.CANCELLED)


def _revisions(names: Sequence[str]) -> str:
    return f"Revision {names[0]}" if len(names) == 1 else f"{len(names)} revisions"


def title(run: Run) -> str:
    """Its targets, with each file and each class named once."""
    names: dict[str, list[str]] = {}
    for target in run.targets:
        owner, dot, name = target.name.partition(".") if "." in target.name else ("", "", target.name)
        names.setdefault(f"{target.path}::{owner}{dot}", []).append(name)
    return "  ".join(place + ", ".join(members) for place, members in names.items())


def dropped(part: Dropped) -> str:
    where = f"{part.path}::{part.name}" if part.name else part.path
    return f"the {part.part} of {where}" if part.part in ("signature", "decorators") else where


def agreement(run: Run, is_comparing: bool = False) -> str | None:
    """How many agree, for a lens. Agreement is not correctness, and is never worded so."""
    if run.agreement is None or len(run.passing) < 2:
        return None
    largest = max(map(len, run.agreement.groups.values()))
    others = len(run.passing) - largest
    if run.state is State.RUNNING and not (others and run.agreement.inputs):
        return None  # the input that parts them may be the next one
    if not run.agreement.inputs:
        return f"{largest} agree: the same program" if len(run.agreement.groups) == 1 else "agreement not measured"
    if largest <= others:
        return "none agree" if largest == 1 else f"{len(run.agreement.groups)} groups disagree"
    differing = f", {others} {'differs' if others == 1 else 'differ'}" if others else ""
    members = max(run.agreement.groups.values(), key=len)
    if not run.agreement.is_whole and len({run.candidate(name).program for name in members}) > 1:
        return f"{largest} alike{differing}, {extent(run.agreement)}"
    return f"{largest} agree" + (" so far" if is_comparing and not others else differing)


def groups(run: Run) -> dict[str, tuple[str, ...]]:
    """Those that are worth naming: none, unless some input told the passing candidates apart."""
    found = run.agreement
    return found.groups if found and found.inputs and len(found.groups) > 1 else {}


def extent(found: Agreement) -> str:
    """For a comparison that is not whole."""
    return "then the comparison failed" if found.obstacle else "partly compared"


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


def result_of(candidate: Candidate) -> str:
    return f"{candidate.outcome.verdict} {score(candidate.outcome)}".strip() if candidate.outcome else "checking"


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
    """What else is worth saying of a candidate, beside its verdict, its reason and its behaviour."""
    said = [f"revises {candidate.origin.parent}"] if candidate.origin.parent else []
    if candidate.unchanged:
        said.append("same as the current function")
    elif (effect := against_current(run, candidate)) and effect[0]:
        fixes, breaks = f"fixes {counted(effect[0], 'test')}", effect[1]
        said.append(f"{fixes}, breaks {breaks}" if breaks else fixes)
    if others := _other_changes(run, candidate):
        said.append(f"also changes {others}")
    if candidate.dropped:
        said.append(f"{counted(len(candidate.dropped), 'change')} dropped")
    if candidate.passed and candidate.outcome and candidate.outcome.unreached:
        said.append(f"no test runs {', '.join(target.name for target in candidate.outcome.unreached)}")
    elif candidate.passed and candidate.outcome and candidate.outcome.untested:
        statements = [quoted(statement, 50) for statement in candidate.outcome.untested]
        said.append(f"no test ran {some(statements, 1)}")
    return said


def estimates(run: Run) -> list[str]:
    """The pass rate, pass@k and pass^k. A run that was cancelled before it had all its samples has none.

    They are of the replies that came, since a request that failed says nothing about the model.
    """
    replies = [sample for sample in run.samples if not sample.is_lost]
    if not (run.is_complete and replies):
        return []
    n, passed = len(replies), sum(reply.passed for reply in replies)
    low, high = pass_rate_interval(n, passed)
    lost = f" of the {n} of {run.n} samples that arrived" if n < run.n else ""
    lines = [f"Pass rate {passed / n:.0%}{lost} (95% interval {low:.0%} to {high:.0%})"]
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
    return some(names, 2)
