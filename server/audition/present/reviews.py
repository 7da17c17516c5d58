"""A review in words. All of it is plain text that quotes code: escape it where it is written."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from audition.model import Value
from audition.model.agreement import CANDIDATE, CURRENT, Disagreement
from audition.model.checks import Ending, Verdict
from audition.model.problems import Problem
from audition.model.review import ALIKE, STAGED, WORKING_TREE, Behaviour, Cause, Extent, ReviewedFunction, TestChange
from audition.model.run import Candidate, Run, State
from audition.model.test_id import TestId
from audition.present import problems
from audition.present.contrast import contrasted
from audition.present.escape import quoted
from audition.present.page import Place
from audition.present.questions import gives, inline
from audition.present.words import counted, inputs_compared, some
from audition.testing.judging.verdict import problem_of

_IN_A_LENS = 60
_UNCOMPARED = (Behaviour.UNTESTED, Behaviour.NOT_MEASURED)
_DISTINCTIVE = 16  # characters in two outcomes, from which they are unlikely to be the same by chance
_AS_IT_WAS = {Ending.PASSED: "passes", Ending.FAILED: "fails", Ending.INTERRUPTED: "does not finish"}
_AS_IT_WAS |= {Ending.SKIPPED: "skips", Ending.XFAILED: "is an expected failure", Ending.MISSING: "does not run"}


class Item(Value, frozen=True):
    """One thing to say, and the place that it is about."""

    title: str
    path: str = ""
    line: int = 0  # from 1; 0 for the whole file
    function: ReviewedFunction | None = None
    also_through: tuple[str, ...] = ()  # the other functions in which the same difference shows
    is_for_user: bool = False  # its cause lies in the set-up, which an agent should not change of its own accord

    @property
    def place(self) -> Place:
        return Place(self.path, self.line)

    @property
    def difference(self) -> Disagreement | None:
        return next(iter(self.function.differences), None) if self.function else None

    @property
    def remark(self) -> str:
        return f"The same difference shows through {some(self.also_through)}." if self.also_through else ""

    @property
    def sentence(self) -> str:
        said = f"{self.title}: {outcomes(self.difference)}" if self.difference else self.title
        return f"{said}. {self.remark}" if self.remark else said


def heading(run: Run) -> str:
    assert run.baseline
    sources = [candidate.review.source for candidate in run.candidates if candidate.review]
    what = sources[0] if len(sources) == 1 else f"{run.n} changes"
    if what in (WORKING_TREE, STAGED):
        what = f"the {what}"
    if run.baseline.is_start_of_turn:
        return f"Review of {what} against the start of the agent's turn"
    if run.baseline.is_during_a_merge:
        return f"Review of {what} against what the merge carries in"
    base = run.baseline.request.base or ("HEAD" if run.baseline.commit == run.baseline.head else "the merge base")
    return f"Review of {what} against {base} ({run.baseline.commit[:7]})"


def decisions(candidate: Candidate) -> list[Item]:
    """What makes the review exit with 1: failures, unexplained differences, silenced tests, and what is unchecked."""
    outcome, changes = candidate.outcome, candidate.review.test_changes if candidate.review else ()
    failures = [problem_of(result) for result in outcome.failures] if outcome else []
    if outcome and outcome.problem and outcome.verdict is not Verdict.INVALID:
        failures = [outcome.problem, *(failure for failure in failures if failure.subject != outcome.problem.subject)]
    differing = candidate.review.unexplained if candidate.review else []
    return [
        *_by_test_function(failures),
        *_by_cause(differing),
        *(_about_test(change) for change in changes if change.hides_a_failure),
        *not_checked(candidate),
    ]


def _by_test_function(failures: Sequence[Problem]) -> Iterator[Item]:
    """One wrong line can fail every case of a parametrized test. The first case speaks for the rest."""
    cases: dict[str, list[Problem]] = {}
    for failure in failures:
        cases.setdefault(TestId.of(failure.subject).function, []).append(failure)
    for first, *others in cases.values():
        title = problems.said(first).rstrip(".")
        if others:
            title += f" (and {len(others):,} more of its cases)"
        yield Item(title, TestId.of(first.subject).file)


def not_checked(candidate: Candidate) -> list[Item]:
    """Where Audition could not do its job. Of a change that fails its tests, there is no need to know more."""
    if not (candidate.review and candidate.passed):
        return []
    by_obstacle: dict[str, list[ReviewedFunction]] = {}
    for function in candidate.review.functions:
        if function.extent is Extent.NOT_CHECKED and function.obstacle:
            by_obstacle.setdefault(function.obstacle, []).append(function)
    items = [
        Item(f"Could not check: {problems.said(problem)}", _file_of(problem), is_for_user=True)
        for problem in candidate.review.unchecked
    ]
    for why, (first, *rest) in by_obstacle.items():
        names = some([function.target.name for function in (first, *rest)])
        items.append(Item(f"Could not check {names}: {why}", first.target.path, first.line, first))
    return items


def _file_of(problem: Problem) -> str:
    return TestId.of(problem.names[0]).file if problem.names else ""


def notes(candidate: Candidate) -> dict[str, list[Item]]:
    """What is worth knowing and needs no decision, under its headings."""
    functions, changes = _functions(candidate), candidate.review.test_changes if candidate.review else ()

    def is_only_noted(function: ReviewedFunction) -> bool:
        is_a_decision = function.extent is Extent.NOT_CHECKED and function.obstacle and candidate.passed
        has_tests = candidate.outcome and candidate.outcome.total
        replaces_other_code = function.behaviour is Behaviour.NEW and function.gaps
        return bool((function.behaviour in _UNCOMPARED or replaces_other_code) and has_tests and not is_a_decision)

    partly_run = (function for function in functions if function.behaviour is not Behaviour.UNTESTED)
    unreached = candidate.outcome.unreached if candidate.outcome else ()
    found = {
        "Taken as meant": _by_cause(
            [function for function in functions if function.differences and not function.is_unexplained]
        ),
        "Not compared": [about_function(function) for function in functions if is_only_noted(function)],
        "A changed value, which no call showed": list(map(about_function, _silent_readers(functions))),
        "Compared in part": _compared_in_part(functions),
        "No test runs": [
            item
            for function in partly_run
            for item in (
                [Item(f"any of {function.target.name}", function.target.path, function.line)]
                if function.target in unreached and function.untested
                else (
                    Item(f"`{statement.text}`", function.target.path, statement.line) for statement in function.untested
                )
            )
        ],
        "Changed tests": [
            _about_test(change)
            for change in sorted(changes, key=lambda change: change.as_it_was is Ending.PASSED)
            if not change.hides_a_failure
        ],
    }
    return {title: items for title, items in found.items() if items}


def _silent_readers(functions: Sequence[ReviewedFunction]) -> list[ReviewedFunction]:
    """If no reader of a changed value differs, they may only store it, out of sight."""
    readers = [function for function in functions if function.cause is Cause.READS]
    is_shown = any(reader.differences for reader in readers)
    return [] if is_shown else [reader for reader in readers if reader.behaviour in ALIKE]


def _compared_in_part(functions: Sequence[ReviewedFunction]) -> list[Item]:
    by_reason: dict[str, list[ReviewedFunction]] = {}
    for function in functions:
        if function.behaviour in ALIKE and (reasons := function.gaps or function.limits):
            by_reason.setdefault(reasons[0], []).append(function)
    return [
        Item(f"{some([function.target.name for function in found])}: {reason}", found[0].target.path, found[0].line)
        for reason, found in by_reason.items()
    ]


def the_rest(candidate: Candidate) -> list[Item]:
    """The functions that are otherwise only counted."""
    quiet = (*ALIKE, Behaviour.NEW, Behaviour.REMOVED)
    return [about_function(function) for function in _functions(candidate) if function.behaviour in quiet]


def tally(candidate: Candidate) -> str:
    """`52 tests pass · 1 differs · 3 same on 9,120 inputs`"""
    functions, outcome = _functions(candidate), candidate.outcome
    counts = Counter(function.behaviour for function in functions)
    inputs = sum(function.inputs for function in functions if function.behaviour is Behaviour.SAME)
    words = {Behaviour.DIFFERS: "differs" if counts[Behaviour.DIFFERS] == 1 else "differ"}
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
        if run.agreement and (asked := len(run.agreement.disagreements)):
            return f"They behave differently: {counted(asked, 'question')} to decide."
        if not run.clear:
            return "None of them is clear."
        return f"Nothing to decide in {some([clear.id for clear in run.clear])}{_but(run.clear[0])}."
    (candidate,) = run.candidates
    unchecked = len(not_checked(candidate))
    # A difference that a failing test catches is one matter with that failure.
    found = sum(not (item.difference and item.function and item.function.caught_by) for item in decisions(candidate))
    if found > unchecked:
        rest = ", and could not check all of it" if unchecked else ""
        return f"{counted(found - unchecked, 'thing')} to decide{rest}."
    if unchecked:
        return "Could not check this change."
    verdict = "No difference found"
    if shown := sum(bool(function.differences) for function in _functions(candidate)):
        verdict = f"Tests show a change in {counted(shown, 'function')}, so any difference there is taken as meant"
    verdict += f"{_but(candidate)}."
    return verdict if run.clear else f"{verdict} With --strict, all must have been examined, and be the same."


def _but(candidate: Candidate) -> str:
    """What the headline of a clear review must not be taken to cover."""
    if not (review := candidate.review):
        return ""
    unreached = candidate.outcome.unreached if candidate.outcome else ()
    new = (function for function in review.functions if function.behaviour is Behaviour.NEW)
    missed = [function for function in review.functions if function.behaviour in _UNCOMPARED]
    missed += (function for function in new if function.gaps or function.target in unreached)
    partly = sum(function.behaviour is Behaviour.PARTLY_COMPARED for function in review.functions)
    statements = sum(len(function.untested) for function in review.functions if function not in missed)
    files = len({name for remark in review.remarks for name in remark.names})
    parts = []
    if missed or files:
        what = [counted(count, noun) for count, noun in ((len(missed), "function"), (files, "file")) if count]
        parts.append(f"{' and '.join(what)} went uncompared")
    if partly:
        parts.append(f"{counted(partly, 'function')} had only a partial comparison")
    if statements:
        parts.append(f"no test runs {counted(statements, 'changed statement')}")
    if _silent_readers(review.functions):
        parts.append("no call showed a value that changed")
    if lost := sum(change.change != "edited" for change in review.test_changes):
        parts.append(f"{counted(lost, 'test')} stopped running")
    if review.already_failing:
        parts.append(f"{counted(len(review.already_failing), 'test')} failed on both sides")
    return f", but {'; '.join(parts)}" if parts else ""


def state(function: ReviewedFunction) -> str:
    """What was found in a function, in words that can follow its name."""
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
            return f"same on {inputs_compared(function.inputs, function.calls)}"
        case Behaviour.PARTLY_COMPARED:
            return f"partly compared: no difference on {inputs_compared(function.inputs, function.calls)}"
        case Behaviour.NEW if function.gaps:
            return f"new: {function.gaps[0]}"
        case Behaviour.UNTESTED:
            return "untested: no test runs it"
        case Behaviour.NOT_MEASURED:
            return f"not measured: {obstacle(function)}"
    return function.behaviour


def in_brief(function: ReviewedFunction) -> str:
    """For a lens."""
    if not function.is_open:
        return state(function)
    call, results = inline(function.differences[0].call), function.differences[0].results
    wordings = (f"differs: {call} {gives(results[CANDIDATE])}, not {results[CURRENT]}", f"differs at {call}")
    return next((wording for wording in wordings if len(wording) <= _IN_A_LENS), state(function))


def obstacle(function: ReviewedFunction) -> str | None:
    return "the review ended before it was compared" if function.is_waiting else function.obstacle


def outcomes(difference: Disagreement) -> str:
    new, old = (result.brief(120) for result in contrasted([difference.results[side] for side in (CANDIDATE, CURRENT)]))
    return f"{quoted(inline(difference.call))} gives {quoted(new)}, not {quoted(old)}"


def since_its_record(function: ReviewedFunction) -> list[str]:
    if function.differences:
        return [f"It differs from its recorded version: {outcomes(found)}." for found in function.differences]
    return [
        f"Against its recorded version: {state(function)}.",
        *(f"In comparing, {limit}." for limit in function.limits),
    ]


def _functions(candidate: Candidate) -> tuple[ReviewedFunction, ...]:
    return candidate.review.functions if candidate.review else ()


def about_function(function: ReviewedFunction) -> Item:
    why = " (it reads a changed value)" if function.cause is Cause.READS else ""
    why = f" (moved from {function.moved_from})" if function.moved_from else why
    name = function.target.name if function.line else str(function.target)
    verb = " " if function.behaviour is Behaviour.DIFFERS else ": "
    return Item(f"{name}{why}{verb}{state(function)}", function.target.path, function.line, function)


def _by_cause(functions: Sequence[ReviewedFunction]) -> list[Item]:
    """One change can show through many functions. The first of them speaks for the rest."""
    folded: list[list[ReviewedFunction]] = []
    for function in functions:
        if same := next((group for group in folded if _show_the_same(group[0], function)), None):
            same.append(function)
        else:
            folded.append([function])
    return [
        replace(about_function(first), also_through=tuple(function.target.name for function in rest))
        for first, *rest in folded
    ]


def _show_the_same(one: ReviewedFunction, other: ReviewedFunction) -> bool:
    def is_same(a: Disagreement, b: Disagreement) -> bool:
        readings = {found.call.rpartition(")")[2] for found in (a, b)}  # such as the attribute that is read at the end
        is_telling = len("".join(a.results.values())) >= _DISTINCTIVE and not a.results[CANDIDATE].startswith("raises ")
        return a.results == b.results and (
            a.call == b.call or is_telling or (len(readings) == 1 and "" not in readings)
        )

    return state(one) == state(other) and any(is_same(a, b) for a in one.differences for b in other.differences)


def _about_test(change: TestChange) -> Item:
    why = f": {change.message}" if change.message and change.as_it_was is not Ending.PASSED else ""
    return Item(
        f"{change.test} was {change.change}. As it was, it {_AS_IT_WAS[change.as_it_was]}{why}",
        TestId.of(change.test).file,
    )
