"""A review in words. All of it is plain text that quotes code: escape it where it is written."""

from collections import Counter
from collections.abc import Iterator, Sequence

from audition.behaviour.ranking import recommend
from audition.model import Value
from audition.model.agreement import Difference
from audition.model.checks import Ending, Verdict
from audition.model.problems import Code, Problem
from audition.model.review import ALIKE, STAGED, WORKING_TREE, Behaviour, Extent, Reason, ReviewedFunction, TestChange
from audition.model.run import Candidate, Run, State
from audition.model.strength import IdleTest
from audition.model.test_id import TestId
from audition.present import differences, flaws, problems
from audition.present.page import Place
from audition.present.unreached import in_function, only_untested, what
from audition.present.words import counted, inputs_compared, some
from audition.service.answering.questions import id_of
from audition.testing.judging.verdict import problem_of

_COMPARED_BY_USE = (Code.MODULE_CODE_CHANGED, Code.DATA_CHANGED)
_UNCOMPARED = (Behaviour.UNTESTED, Behaviour.NOT_MEASURED)
_AS_IT_WAS = {Ending.PASSED: "passes", Ending.FAILED: "fails", Ending.INTERRUPTED: "does not finish"}
_AS_IT_WAS |= {Ending.SKIPPED: "skips", Ending.XFAILED: "is an expected failure", Ending.MISSING: "does not run"}


class Item(Value, frozen=True):
    """One thing to say, and the place that it is about."""

    title: str
    path: str = ""
    line: int = 0  # from 1; 0 for the whole file
    difference: Difference | None = None
    id: str = ""  # by which that difference can be answered
    is_for_user: bool = False  # its cause lies in the set-up, which an agent should not change of its own accord

    @property
    def place(self) -> Place:
        return Place(self.path, self.line)

    @property
    def sentence(self) -> str:
        return f"{self.id} · {self.title}: {differences.outcomes(self.difference)}" if self.difference else self.title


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


def decisions(run: Run, candidate: Candidate) -> list[Item]:
    """What makes the review exit with 1: failures, unexplained differences, silenced tests, and what is unchecked."""
    outcome, changes = candidate.outcome, candidate.review.test_changes if candidate.review else ()
    failures = [problem_of(result) for result in outcome.failures] if outcome else []
    if outcome and outcome.problem and outcome.verdict is not Verdict.INVALID:
        failures = [outcome.problem, *(failure for failure in failures if failure.subject != outcome.problem.subject)]
    unexplained = [found for found in run.differences_of(candidate) if found.is_unexplained]
    unexplained.sort(key=lambda found: not found.is_open)
    return [
        *_by_test_function(failures),
        *(about_difference(run, candidate, found) for found in unexplained),
        *(_about_test(change) for change in changes if change.hides_a_failure),
        *(_about_an_idle_test(each) for each in (candidate.review.idle_tests if candidate.review else ())),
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
        items.append(Item(f"Could not check {names}: {why}", first.target.path, first.line))
    return items


def _file_of(problem: Problem) -> str:
    return TestId.of(problem.names[0]).file if problem.names else ""


def notes(run: Run, candidate: Candidate) -> dict[str, list[Item]]:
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
        **_explained(run, candidate),
        "Not compared": [_about_function(function) for function in functions if is_only_noted(function)],
        "A changed value, which no call showed": list(map(_about_function, _silent_readers(functions))),
        "Compared in part": _compared_in_part(functions),
        "No input reached": [
            Item(what(place), place.path, function.line if place.is_in_base else place.line)
            for function in functions
            for place in in_function(function)
        ],
        "No test runs": [
            item
            for function in partly_run
            for item in (
                [Item(f"any of {function.target.name}", function.target.path, function.line)]
                if function.target in unreached and function.untested
                else (
                    Item(f"`{statement.text}`", function.target.path, statement.line)
                    for statement in only_untested(function)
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


def _explained(run: Run, candidate: Candidate) -> dict[str, list[Item]]:
    found: dict[str, list[Item]] = {"Taken as meant": [], "Waived": [], "Minor differences": []}
    meant, waived, minor = found.values()
    for difference in run.differences_of(candidate):
        if not difference.is_unexplained:
            items = meant if difference.shown_by else waived if difference.is_waived else minor
            items.append(about_difference(run, candidate, difference))
    return found


def _silent_readers(functions: Sequence[ReviewedFunction]) -> list[ReviewedFunction]:
    """If no reader of a changed value differs, they may only store it, out of sight."""
    readers = [function for function in functions if function.reason is Reason.READS]
    is_shown = any(reader.behaviour is Behaviour.DIFFERS for reader in readers)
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
    return [_about_function(function) for function in _functions(candidate) if function.behaviour in quiet]


def tally(candidate: Candidate) -> str:
    """`52 tests pass · 1 differs · 3 same on 9,120 inputs`"""
    functions, outcome = _functions(candidate), candidate.outcome
    counts = Counter(function.behaviour for function in functions)
    inputs = sum(function.inputs for function in functions if function.behaviour is Behaviour.SAME)
    words = {Behaviour.DIFFERS: "differs" if counts[Behaviour.DIFFERS] == 1 else "differ"}
    words |= {Behaviour.SAME: f"same on {counted(inputs, 'input')}"} if inputs else {}
    parts = [f"{counts[behaviour]} {words.get(behaviour, behaviour)}" for behaviour in Behaviour if counts[behaviour]]
    tests = [f"{outcome.passed:,}/{counted(outcome.total, 'test')} pass"] if outcome and outcome.total else []
    changed = f"{counted(len(functions), 'function')}: {', '.join(parts)}" if parts else "no function changed"
    return " · ".join(filter(None, (*tests, changed, flaws.in_brief(candidate))))


def conclusion(run: Run) -> str:
    if not run.has_change:
        return "There is no change to review."
    if run.state is State.CANCELLED:
        return "Cancelled, with what had been found so far."
    if len(run.candidates) > 1:
        if run.recommended and (tests := run.tests_in_question(run.candidate(run.recommended))):
            said = f"{run.recommended} does best by the intent, but fails {some(tests)}. Is that test out of date?"
            best_passing = recommend(run, among=run.passing)
            return f"{said} If not, {best_passing} does best." if best_passing else said
        if run.agreement and (asked := len(run.agreement.disagreements)):
            return f"They behave differently: {counted(asked, 'question')} to decide."
        if not run.clear:
            return "None of them is clear."
        best = run.candidate(recommend(run, among=run.clear) or run.clear[0].id)
        rest = _waivers(run, best) + _but(run, best)
        return f"Nothing to decide in {some([clear.id for clear in run.clear])}{rest}."
    (candidate,) = run.candidates
    unchecked = len(not_checked(candidate))
    # A difference that a failing test catches is one matter with that failure.
    found = sum(not (item.difference and item.difference.caught_by) for item in decisions(run, candidate))
    if found > unchecked:
        rest = ", and could not check all of it" if unchecked else ""
        return f"{counted(found - unchecked, 'thing')} to decide{rest}{_waivers(run, candidate)}."
    if unchecked:
        return "Could not check this change."
    verdict = f"{_without_decisions(run, candidate)}{_waivers(run, candidate)}{_but(run, candidate)}."
    if run.clear:
        return verdict
    if flaws.open_in(candidate):
        return f"{verdict} With --strict, mend each, or answer it."
    return f"{verdict} With --strict, all must have been examined, and be the same."


def _without_decisions(run: Run, candidate: Candidate) -> str:
    found = run.differences_of(candidate)
    if not (found or any(function.behaviour is Behaviour.DIFFERS for function in _functions(candidate))):
        is_only_new = candidate.new_functions and not (candidate.review and candidate.review.compared)
        return "Nothing to decide" if is_only_new else "No difference found"
    parts = []
    if meant := sum(bool(difference.shown_by) for difference in found):
        parts.append(f"tests show {counted(meant, 'difference')}")
    if minor := sum(difference.is_minor and not (difference.shown_by or difference.is_waived) for difference in found):
        parts.append(counted(minor, "minor difference"))
    return f"Nothing to decide: {', and '.join(parts)}" if parts else "Nothing to decide"


def _waivers(run: Run, candidate: Candidate) -> str:
    """Whoever reads only the headline must learn that something was set aside, above all if an agent did that."""
    waived = [found for found in run.differences_of(candidate) if found.is_waived and not found.shown_by]
    if not waived:
        return ""
    who = dict.fromkeys(differences.who_waived(run, found) for found in waived)
    return f" ({counted(len(waived), 'difference')} waived by {' and '.join(who)})"


def _but(run: Run, candidate: Candidate) -> str:
    """What the headline of a clear review must not be taken to cover."""
    if not (review := candidate.review):
        return ""
    unreached = candidate.outcome.unreached if candidate.outcome else ()
    new = (function for function in review.functions if function.behaviour is Behaviour.NEW)
    missed = [function for function in review.functions if function.behaviour in _UNCOMPARED]
    missed += (function for function in new if function.gaps or function.target in unreached)
    partly = sum(f.behaviour is Behaviour.PARTLY_COMPARED and bool(f.gaps) for f in review.functions)
    branches = sum(len(in_function(function)) for function in review.functions)
    statements = sum(len(only_untested(function)) for function in review.functions if function not in missed)
    by_use = {name for remark in review.remarks if remark.code in _COMPARED_BY_USE for name in remark.names}
    files = len({name for remark in review.remarks for name in remark.names} - by_use)
    parts = list(flaws.caveats(run, candidate))
    if missed or files:
        what = [counted(count, noun) for count, noun in ((len(missed), "function"), (files, "file")) if count]
        parts.append(f"{' and '.join(what)} went uncompared")
    if partly:
        parts.append(f"{counted(partly, 'function')} had only a partial comparison")
    if by_use:
        parts.append(f"the comparison of {counted(len(by_use), 'file')} went only as far as the tests do")
    if branches:
        parts.append(f"no input reached {counted(branches, 'changed place')}")
    if statements:
        parts.append(f"no test runs {counted(statements, 'changed statement')}")
    if _silent_readers(review.functions):
        parts.append("no call showed a value that changed")
    if lost := sum(change.change != "edited" for change in review.test_changes):
        parts.append(f"{counted(lost, 'test')} stopped running")
    if left_out := next((remark.subject for remark in review.remarks if remark.code is Code.OUT_OF_REACH), None):
        parts.append(f"{left_out} other {'test was' if left_out == '1' else 'tests were'} left to an accept")
    if review.already_failing:
        parts.append(f"{counted(len(review.already_failing), 'test')} failed on both sides")
    return f", but {'; '.join(parts)}" if parts else ""


def state(function: ReviewedFunction) -> str:
    """What was found in a function, in words that can follow its name."""
    match function.behaviour:
        case Behaviour.SAME if function.reason is Reason.WORDING:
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


def state_in(run: Run, function: ReviewedFunction) -> str:
    """For a review of one change: with how its gravest difference stands."""
    (candidate,) = run.candidates
    if found := candidate.review.differences_in(function.target) if candidate.review else []:
        return differences.state(run, min(found, key=lambda one: (not one.is_open, not one.is_unexplained)))
    if function.behaviour is Behaviour.DIFFERS and run.state is State.DONE:
        return "differs through a change elsewhere"
    return state(function)


def obstacle(function: ReviewedFunction) -> str | None:
    return "the review ended before it was compared" if function.is_waiting else function.obstacle


def since_its_record(function: ReviewedFunction, found: Sequence[Difference]) -> list[str]:
    if found:
        return [f"It differs from its recorded version: {differences.outcomes(one)}." for one in found]
    return [
        f"Against its recorded version: {state(function)}.",
        *(f"In comparing, {limit}." for limit in function.limits),
    ]


def _functions(candidate: Candidate) -> tuple[ReviewedFunction, ...]:
    return candidate.review.functions if candidate.review else ()


def about_difference(run: Run, candidate: Candidate, difference: Difference) -> Item:
    path, line = differences.place(difference)
    return Item(differences.title(run, difference), path, line, difference, id_of(run, candidate, difference))


def _about_function(function: ReviewedFunction) -> Item:
    why = " (it reads a changed value)" if function.reason is Reason.READS else ""
    why = f" (moved from {function.moved_from})" if function.moved_from else why
    name = function.target.name if function.line else str(function.target)
    return Item(f"{name}{why}: {state(function)}", function.target.path, function.line)


def _about_an_idle_test(idle: IdleTest) -> Item:
    test = TestId.of(idle.test)
    return Item(f"{test.within_file} cannot fail: it {idle.why}", test.file, idle.line)


def _about_test(change: TestChange) -> Item:
    why = f": {change.message}" if change.message and change.as_it_was is not Ending.PASSED else ""
    return Item(
        f"{change.test} was {change.change}. As it was, it {_AS_IT_WAS[change.as_it_was]}{why}",
        TestId.of(change.test).file,
    )
