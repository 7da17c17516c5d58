"""A review in words. All of it is plain text that quotes code: escape it where it is written."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from audition.model.agreement import Disagreement
from audition.model.checks import Ending, Verdict
from audition.model.review import CANDIDATE, CURRENT, WORKING_TREE, Behaviour, Cause, ReviewedFunction, TestChange
from audition.model.run import Candidate, Run, State
from audition.model.test_id import TestId
from audition.present import problems
from audition.present.escape import one_line
from audition.present.hints import hints
from audition.present.questions import inline
from audition.present.words import counted, some
from audition.testing.verdict import problem_of

_AS_IT_WAS = {Ending.PASSED: "passes", Ending.FAILED: "fails", Ending.INTERRUPTED: "does not finish"}
_AS_IT_WAS |= {Ending.SKIPPED: "skips", Ending.XFAILED: "is an expected failure", Ending.MISSING: "does not run"}


@dataclass(frozen=True)
class Item:
    """One thing to say, and the place that it is about."""

    title: str
    path: str = ""
    line: int = 0  # from 1; 0 for the whole file
    difference: Disagreement | None = None

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else ""

    @property
    def sentence(self) -> str:
        return f"{self.title}: {outcomes(self.difference)}" if self.difference else self.title


def heading(run: Run) -> str:
    assert run.baseline
    sources = [candidate.review.source for candidate in run.candidates if candidate.review]
    what = (
        f"the {WORKING_TREE}" if sources == [WORKING_TREE] else sources[0] if len(sources) == 1 else f"{run.n} changes"
    )
    base = run.baseline.request.base or ("HEAD" if run.baseline.commit == run.baseline.head else "the merge base")
    return f"Review of {what} against {base} ({run.baseline.commit[:7]})"


def activity(run: Run) -> str:
    if run.activity or not any(candidate.outcome for candidate in run.candidates):
        return run.activity.text if run.activity else "Starting"
    functions = [function for candidate in run.candidates for function in _functions(candidate)]
    begun = sum(not function.is_waiting for function in functions)
    return f"Comparing behaviour: {begun}/{counted(len(functions), 'function')}"


def decisions(candidate: Candidate) -> list[Item]:
    """What makes the review exit with 1: failures, differences that nothing explains, and silenced tests."""
    outcome, changes = candidate.outcome, candidate.review.test_changes if candidate.review else ()
    failures = [problem_of(result) for result in outcome.failures] if outcome else []
    if outcome and outcome.problem and outcome.verdict is not Verdict.INVALID:
        failures = [outcome.problem, *(own for own in failures if own.subject != outcome.problem.subject)]
    differing = candidate.review.unexplained if candidate.review else []
    return [
        *(Item(problems.said(failure).rstrip("."), TestId.of(failure.subject).file) for failure in failures),
        *map(about_function, differing),
        *(_about_test(change) for change in changes if change.hides_a_failure),
    ]


def notes(candidate: Candidate) -> dict[str, list[Item]]:
    """What is worth knowing and needs no decision, under its headings."""
    functions, changes = _functions(candidate), candidate.review.test_changes if candidate.review else ()
    unknown = (Behaviour.UNTESTED, Behaviour.NOT_MEASURED) if candidate.outcome and candidate.outcome.total else ()
    partly_run = (own for own in functions if own.behaviour is not Behaviour.UNTESTED)
    unreached = candidate.outcome.unreached if candidate.outcome else ()
    found = {
        "Taken as meant": [about_function(own) for own in functions if own.differences and not own.is_unexplained],
        "Not compared": [about_function(own) for own in functions if own.behaviour in unknown],
        "A changed value, which no call showed": [
            about_function(own) for own in functions if own.behaviour is Behaviour.SAME and own.cause is Cause.READS
        ]
        * (not any(own.differences for own in functions if own.cause is Cause.READS)),
        "Compared in part": [
            Item(f"{own.target.name}: {limit}", own.target.path, own.line)
            for own in functions
            for limit in own.limits[: own.behaviour is Behaviour.SAME]
        ],
        "No test runs": [
            item
            for own in partly_run
            for item in (
                [Item(f"any of {own.target.name}", own.target.path, own.line)]
                if own.target in unreached and own.untested
                else (Item(f"`{statement.text}`", own.target.path, statement.line) for statement in own.untested)
            )
        ],
        "Changed tests": [
            _about_test(change)
            for change in sorted(changes, key=lambda own: own.as_it_was is Ending.PASSED)
            if not change.hides_a_failure
        ],
    }
    return {title: items for title, items in found.items() if items}


def the_rest(candidate: Candidate) -> list[Item]:
    """The functions that are otherwise only counted."""
    quiet = (Behaviour.SAME, Behaviour.NEW, Behaviour.REMOVED)
    return [about_function(function) for function in _functions(candidate) if function.behaviour in quiet]


def tally(candidate: Candidate) -> str:
    """`52 tests pass · 1 differs · 3 same on 9,120 inputs`"""
    functions, outcome = _functions(candidate), candidate.outcome
    counts = Counter(function.behaviour for function in functions)
    inputs = sum(function.inputs for function in functions if function.behaviour is Behaviour.SAME)
    words = {Behaviour.DIFFERS: "differ" + "s" * (counts[Behaviour.DIFFERS] == 1)}
    words |= {Behaviour.SAME: f"same on {counted(inputs, 'input')}"} if inputs else {}
    parts = [f"{counts[behaviour]} {words.get(behaviour, behaviour)}" for behaviour in Behaviour if counts[behaviour]]
    tests = [f"{outcome.passed:,}/{counted(outcome.total, 'test')} pass"] if outcome and outcome.total else []
    return " · ".join(
        (*tests, f"{counted(len(functions), 'function')}: {', '.join(parts)}" if parts else "no function changed")
    )


def conclusion(run: Run) -> str:
    if not run.has_change:
        return "There is no change to review."
    if run.state is State.CANCELLED:
        return "Cancelled, with what had been found so far."
    if len(run.candidates) > 1:
        return f"Nothing to decide in {some([own.id for own in run.clear])}." if run.clear else "None of them is clear."
    if count := len(decisions(run.candidates[0])):
        return f"{counted(count, 'thing')} to decide."
    return (
        "Nothing to decide." if run.clear else "With --strict, every function must have been compared and be the same."
    )


def state(function: ReviewedFunction) -> str:
    """What follows its name."""
    match function.behaviour:
        case Behaviour.DIFFERS if function.shown_by:
            return f"differs, as {some([TestId.of(test).within_file for test in function.shown_by])} shows"
        case Behaviour.DIFFERS if function.is_indirect:
            return "differs through another changed function"
        case Behaviour.DIFFERS if function.caught_by:
            return f"differs, and {TestId.of(function.caught_by[0]).within_file} fails"
        case Behaviour.DIFFERS:
            return "differs, and no test shows it"
        case Behaviour.SAME if function.cause is Cause.WORDING:
            return "same: no code that runs has changed"
        case Behaviour.SAME:
            more = function.inputs - function.calls
            calls = f"the tests' {counted(function.calls, 'call')}" + f" and {more:,} more" * bool(more)
            return f"same on {calls if function.calls else counted(more, 'input')}"
        case Behaviour.UNTESTED:
            return "untested: no test runs it"
        case Behaviour.NOT_MEASURED:
            return f"not measured: {obstacle(function)}"
    return function.behaviour


def in_brief(function: ReviewedFunction) -> str:
    """For a lens."""
    return f"differs: {outcomes(function.differences[0])}".replace("`", "") if function.is_open else state(function)


def in_full(run: Run) -> Iterator[str]:
    """A review of one change, as paragraphs."""

    def listed(title: str, items: list[Item]) -> str:
        return "\n".join((title, *(f"  {item.place} {one_line(item.sentence, 2_000)}" for item in items)))

    (candidate,) = run.candidates
    lists = {"To decide": decisions(candidate), **notes(candidate), "The other functions": the_rest(candidate)}
    yield "\n".join((heading(run), f"{conclusion(run)} {tally(candidate)}.", *hints(run, in_terminal=False)))
    yield from (listed(title, items) for title, items in lists.items() if items)


def question(difference: Disagreement) -> str:
    return f"What should {inline(difference.call)} give? Your answer becomes a test."


def answer_title(difference: Disagreement, side: str) -> str:
    return f"Add a test of the {'old' if side == CURRENT else 'new'} outcome: {one_line(difference.results[side], 60)}"


def obstacle(function: ReviewedFunction) -> str | None:
    return "the review ended before it was compared" if function.is_waiting else function.obstacle


def outcomes(difference: Disagreement) -> str:
    return f"`{inline(difference.call)}` gives `{difference.results[CANDIDATE]}`, not `{difference.results[CURRENT]}`"


def since_its_record(function: ReviewedFunction) -> list[str]:
    if function.differences:
        return [f"It differs from its recorded version: {outcomes(found)}." for found in function.differences]
    return [f"Against its recorded version: {state(function)}.", *(f"In comparing, {own}." for own in function.limits)]


def _functions(candidate: Candidate) -> tuple[ReviewedFunction, ...]:
    return candidate.review.functions if candidate.review else ()


def about_function(function: ReviewedFunction) -> Item:
    why = " (it reads a changed value)" if function.cause is Cause.READS else ""
    why = f" (moved from {function.moved_from})" if function.moved_from else why
    name = function.target.name if function.line else str(function.target)
    verb = " " if function.behaviour is Behaviour.DIFFERS else ": "
    return Item(
        f"{name}{why}{verb}{state(function)}",
        function.target.path,
        function.line,
        next(iter(function.differences), None),
    )


def _about_test(change: TestChange) -> Item:
    why = f": {change.message}" if change.message and change.as_it_was is not Ending.PASSED else ""
    return Item(
        f"{change.test} was {change.change}. As it was, it {_AS_IT_WAS[change.as_it_was]}{why}",
        TestId.of(change.test).file,
    )
