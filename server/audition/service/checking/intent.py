"""Which differences the change's own tests show, and which are therefore taken as meant.

A test shows a difference if it fails once the cause is put back, sees the outcome turn in the same way, and runs the
changed branches that go with it. So it excuses no other difference, even in the same line.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from audition.behaviour.partings import Topic
from audition.guest.audition_guest.messages import Finished, Job
from audition.model.agreement import Difference, Kind
from audition.model.causes import OTHER_TYPE, End, Hunks, TestTrace, Turn, Way
from audition.model.code import Target
from audition.model.review import ALIKE, Behaviour, Extent, Reason, Review, ReviewedFunction, TestChange
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.python.calls import does_not_fit
from audition.python.changes.hunks import without
from audition.service.checking.rivals import OTHER_INTERFACE
from audition.service.checking.tested import Tested
from audition.service.comparing.comparison import OfCandidate
from audition.service.comparing.listing import Found, listed, numbered
from audition.testing.marking import marks_of
from audition.testing.reviewing.former_tests import missing_name
from audition.testing.running.report import BROKEN
from audition.testing.running.runner import Runner
from audition.testing.running.survey import survey
from audition.testing.running.version import Version

_UNKNOWN_NAME = re.compile(r"(Name|UnboundLocal|Import|ModuleNotFound)Error\b")
_EXCEPTION = re.compile(r"(?!AssertionError|Failed|Expected)[\w.]+(:|$)")  # else a check failed, or a doctest


async def with_intent(runner: Runner, tested: Tested, review: Review, compared: OfCandidate) -> Review:
    passing = set(tested.passing)
    showing = [test for test in dict.fromkeys((*tested.showing, *compared.fixed)) if test in passing]
    failures = _Failures(runner, tested, showing)
    await failures.learn(hunks for found in compared.found for hunks in found.causes)
    all_found = [_if_shown(found, failures, compared.in_tests) for found in compared.found]
    differences = [*compared.inherited, *listed([_if_caught(found, review) for found in all_found])]

    # A test that fails on the base proves a difference, whether or not the comparison saw it.
    accounted = {test for found in all_found for test in found.difference.shown_by}
    accounted.update(test for difference in compared.inherited for test in difference.shown_by)
    left = [test for test in showing if TestId.of(test).function not in accounted]
    differences += await _seen_by_tests_alone(failures, review, left, differences)
    review = _with_differences(review, numbered(differences), tested, showing)
    if unproven := _proving_a_difference(tested, left, differences):
        readers = (f for f in review.compared if f.behaviour in ALIKE and f.reason is Reason.READS)
        review = review.with_functions(_in_doubt(function, unproven[0]) for function in readers)
    needing = accounted | failures.all_tests
    return replace(review, test_changes=tuple(_excused_if_shown(change, needing) for change in review.test_changes))


class _Failures:
    """How the tests that fail on the base end, once some of the change is put back."""

    def __init__(self, runner: Runner, tested: Tested, showing: Sequence[str]) -> None:
        self.tested = tested
        self._runner, self._showing = runner, showing
        self._without: dict[Hunks, list[Finished]] = {}

    @property
    def all_tests(self) -> set[str]:
        """Those that were seen to need some part of the change."""
        return {TestId.of(end.test).function for ends in self._without.values() for end in ends}

    async def learn(self, causes: Iterable[Hunks]) -> None:
        async with together() as group:
            for hunks in {*causes} - self._without.keys():
                group.create_task(self._run_without(hunks))

    def telling(self, hunks: Hunks) -> list[Finished]:
        """Those that fail for what the code does. A call that the base cannot take has no old outcome to change."""
        on_base = self.tested.on_base.finished if self.tested.on_base else {}
        ends = []
        for end in self._without[hunks]:
            base_end = on_base.get(end.test)
            if base_end and _is_misfit(base_end):
                continue
            # Where the rest of the change does not run without these hunks, only the base can tell.
            if told := next((each for each in (end, base_end) if each and not self._lacks_a_name(each)), None):
                ends.append(told)
        return ends

    def _lacks_a_name(self, end: Finished) -> bool:
        is_unknown = bool(_UNKNOWN_NAME.match(end.message)) or _is_misfit(end)
        return is_unknown or missing_name(end.message) in self.tested.change.gained_names

    async def _run_without(self, hunks: Hunks) -> None:
        tested, self._without[hunks] = self.tested, []
        if not self._showing:
            return
        revision = without(tested.change.trees.candidate, tested.change.base, hunks)
        version = Version(revision or tested.change.trees.base_with_new_tests)
        report = await survey(self._runner, version, Job(tests=tuple(self._showing), known=tested.run.tests))
        self._without[hunks] = [report.finished[test] for test in self._showing if report.ended(test) in BROKEN]


def _is_misfit(end: Finished) -> bool:
    return end.message.startswith("TypeError") and does_not_fit(end.message)


def _if_shown(found: Found, failures: _Failures, in_tests: Mapping[str, TestTrace]) -> Found:
    by_cause = {hunks: failures.telling(hunks) for hunks in found.causes}
    if unshown := [hunks for hunks, ends in by_cause.items() if not ends]:
        return found.blaming(unshown[0])
    ends = list({end.test: end for ends in by_cause.values() for end in ends}.values())
    trace, is_crash = found.trace, found.difference.kind is Kind.CRASH
    if is_crash:
        ends = [end for end in ends if not _expects_another_error(end, found.difference)]
    if trace is None:
        ends = [end for end in ends if not is_crash or "not raise" in end.message.lower()]
    elif not (trace.is_odd or trace.turn.before is End.CRASHES):
        taken = Way()
        for end in ends:
            taken |= _way_of(end.test, failures.tested, in_tests, trace.way)
        turning = [end for end in ends if trace.turn in _turns_in(end, in_tests)]
        ends = turning if trace.way.lies_in(taken) else []
    return replace(found, difference=replace(found.difference, shown_by=_functions(end.test for end in ends)))


def _expects_another_error(end: Finished, crash: Difference) -> bool:
    """A test that turns a warning into an error stops there. Its steps go on, to a crash that it never sees."""
    error = re.match(r"raises (\w+)", crash.candidate)
    expected = re.search(r"(\w+) not raised|DID NOT RAISE \D*?(\w+)(?:'>|$)", end.message)
    return bool(error and expected and (expected[1] or expected[2]) not in (error[1], "Exception"))


def _way_of(test: str, tested: Tested, in_tests: Mapping[str, TestTrace], wanted: Way) -> Way:
    """The base's part of it is known only if the test could be run step by step. Else it is taken on trust."""
    marks = tested.run.report.finished[test].marks if test in tested.run.report.finished else ()
    numbered_marks = marks_of(tested.run.statements)
    way = Way(new=frozenset(numbered_marks[number].point for number in marks))
    return way | (in_tests[test].way if test in in_tests else Way(old=wanted.old))


def _turns_in(end: Finished, in_tests: Mapping[str, TestTrace]) -> Collection[Turn]:
    """As the test's own steps showed them, or else as far as its failure says."""
    if end.test in in_tests and in_tests[end.test].turns:
        return in_tests[end.test].turns
    if "not raise" in end.message.lower():
        return [Turn(Kind.RESULT, End.RETURNS, End.REFUSES), Turn(Kind.CRASH, End.RETURNS, End.CRASHES)]
    if not _EXCEPTION.match(end.message):
        return [Turn(kind, End.RETURNS, End.RETURNS, topic) for kind in Kind for topic in ("", OTHER_TYPE, *Topic)]
    return [Turn(Kind.RESULT, End.REFUSES, after) for after in (End.RETURNS, End.REFUSES)]


def _if_caught(found: Found, review: Review) -> Found:
    involved = (f for f in review.functions if f.target in (found.subject, found.difference.function))
    tests = tuple(dict.fromkeys(test for function in involved for test in function.caught_by))
    return replace(found, difference=replace(found.difference, caught_by=tests))


async def _seen_by_tests_alone(
    failures: _Failures, review: Review, tests: Sequence[str], known: Sequence[Difference]
) -> list[Difference]:
    """For each edited function that these tests run, and in which none is known to be meant."""
    tested, explained = failures.tested, {difference.function for difference in known if difference.shown_by}
    hunks_of: dict[Target, Hunks] = {}
    for function in review.compared:
        is_run = not set(tests).isdisjoint(tested.reaching.get(function.target, ()))
        hunks = tuple(hunk for hunk in tested.hunks if hunk.function == function.target)
        # A test may depend on a function without running it, through a cache.
        if hunks and function.target not in explained and (is_run or _proving_a_difference(tested, tests, known)):
            hunks_of[function.target] = hunks
    await failures.learn(hunks_of.values())
    differences = []
    for target, hunks in hunks_of.items():
        if ends := [end for end in failures.telling(hunks) if end.test in tests]:
            shown_by = _functions(end.test for end in ends)
            seen = Difference(f"<{ends[0].test}>", f"it fails: {ends[0].message}", "it passes", shown_by=shown_by)
            differences.append(Found(seen, (hunks,), target).blaming(hunks).difference)
    return differences


def _proving_a_difference(tested: Tested, tests: Sequence[str], known: Sequence[Difference]) -> list[str]:
    """Those that fail on the base for what it does, and show none of the known differences."""
    shown = {test for difference in known for test in difference.shown_by}
    on_base = tested.on_base.finished if tested.on_base else {}
    telling = (test for test in tests if test in on_base and not OTHER_INTERFACE.match(on_base[test].message))
    return [test for test in telling if TestId.of(test).function not in shown]


def _with_differences(
    review: Review, differences: tuple[Difference, ...], tested: Tested, showing: Sequence[str]
) -> Review:
    review = replace(review, differences=differences)

    def updated() -> Iterator[ReviewedFunction]:
        for function in review.functions:
            its_own = review.differences_in(function.target)
            if function.behaviour is Behaviour.NEW:
                running = set(tested.reaching.get(function.target, ()))
                yield replace(function, shown_by=_functions(test for test in showing if test in running))
            elif its_own and function.behaviour is not Behaviour.REMOVED:
                shown_by = tuple(dict.fromkeys(test for difference in its_own for test in difference.shown_by))
                obstacle = function.obstacle if function.extent is Extent.NOT_CHECKED else None
                yield replace(function, behaviour=Behaviour.DIFFERS, obstacle=obstacle, shown_by=shown_by)

    return review.with_functions(updated())


def _in_doubt(function: ReviewedFunction, test: str) -> ReviewedFunction:
    obstacle = f"{TestId.of(test).function} shows a difference that no call of it did"
    return replace(function, behaviour=Behaviour.NOT_MEASURED, obstacle=obstacle, gaps=(obstacle,))


def _excused_if_shown(change: TestChange, needing: Collection[str]) -> TestChange:
    """A test that was edited into one of the new behaviour hides nothing."""
    is_shown = change.change == "edited" and change.test in needing
    return replace(change, hides_a_failure=False) if is_shown else change


def _functions(tests: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(TestId.of(test).function for test in tests))
