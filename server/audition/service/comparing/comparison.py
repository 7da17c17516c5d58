"""The one comparison, for a model's candidates and for a review's: what all its lineups show, as one value."""

import asyncio
import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from audition.behaviour.groups import agree
from audition.model import Value
from audition.model.agreement import Agreement, Coverage, Difference, Finding, Observation, Result, Tried
from audition.model.causes import TestTrace
from audition.model.checks import Ending, Verdict
from audition.model.code import Target
from audition.model.problems import Code, Problem
from audition.model.review import ReviewedFunction
from audition.model.run import Run
from audition.model.samples import Activity
from audition.model.test_id import TestId
from audition.model.turns import in_turns
from audition.python.reported_code import pieces_in
from audition.sampling.context.secrets import redact
from audition.service.checking.lineage import Lineage
from audition.service.checking.tested import Tested
from audition.service.comparing.budget import Budget
from audition.service.comparing.described import described
from audition.service.comparing.limits import Gap, Limit, may_invent, why_no_search
from audition.service.comparing.lineup import CALLERS, Lineup, SearchPlan
from audition.service.comparing.lineups import BASE, Places, comparable, lined_up, programs_among
from audition.service.comparing.listing import Found, found_in, listed
from audition.service.comparing.outcomes import Outcomes, best_of_each
from audition.service.comparing.side_by_side import Observed, side_by_side
from audition.service.comparing.suggestions import Suggestions
from audition.service.comparing.watcher import Watched
from audition.testing.running.runner import Runner


class OfCandidate(Value, frozen=True):
    """What is known of one candidate beside the base."""

    functions: Sequence[ReviewedFunction] = ()  # those of its review that have a result
    found: Sequence[Found] = ()
    inherited: Sequence[Difference] = ()  # from a parent that compared the same code
    in_tests: Mapping[str, TestTrace] = {}
    fixed: Sequence[str] = ()  # the tests that it passes, and that the base was seen to fail
    unchecked: Sequence[Problem] = ()  # an obstacle that belongs to none of its functions
    tried: tuple[Tried, ...] = ()

    @property
    def differences(self) -> tuple[Difference, ...]:
        return tuple(self.inherited) or listed(self.found)


class Comparison(Value, frozen=True):
    """All that is known so far."""

    agreement: Agreement | None  # None if no candidate passes
    candidates: Mapping[str, OfCandidate] = {}  # by id
    activity: Activity | None = None
    coverage: tuple[Coverage, ...] = ()


async def compare(
    runner: Runner,
    run: Run,
    tested: Sequence[Tested],
    tell: Callable[[Comparison], None],
    *,
    watched: Watched,
    lineage: Lineage,
    budget: Budget,
    suggestions: Suggestions | None = None,
    is_wanted: bool = True,
) -> Comparison:
    """`run` has its verdicts. Unless it `is_wanted`, only candidates with the same syntax trees share a group."""
    settings, programs = runner.project.settings, programs_among(run, tested)
    by_places = lined_up(run, programs, settings) if is_wanted else []
    no_search = why_no_search(runner)
    if not (no_search or run.contenders or run.request.tries or budget.is_chosen):
        no_search = Gap.TESTS_FAIL
    # Groups rest on all that parts them, but one change's differences each stand by themselves.
    is_only_for_tries = lineage.is_for_tries and run.is_of_one_change
    intent = None if no_search or lineage.is_for_tries else run.intent
    plan = SearchPlan(
        budget,
        no_search,
        tries=run.request.tries,
        reported=await asyncio.to_thread(_code_in, intent) if intent else (),
        witnesses=lineage.witnesses if may_invent(runner) and not is_only_for_tries else (),
        suggestions=suggestions,
        seed=lineage.seed,
        coverage=lineage.coverage,
        is_only_for_tries=is_only_for_tries,
        watched=watched,
    )
    known = _Known(run, tested, programs, suggestions.failures if suggestions else [], tell)
    if is_only_for_tries and lineage.parent:
        known.note_as_fixed(tested[0], lineage.parent.differences_of(lineage.parent.candidates[0]))
    subjects_left = sum(len(lineup.subjects) for _, lineup in by_places)
    for places, lineup in by_places:
        share = len(lineup.subjects) / subjects_left
        subjects_left -= len(lineup.subjects)
        note = functools.partial(known.note, places)
        observed = await side_by_side(runner, lineup, replace(plan, share=share), note, known.doing)
        known.note_the_end(places, lineup, observed)
    return known.at_the_end()


def _code_in(intent: str) -> list[str]:
    """A witness goes into tests and records, so it must not hold a key that someone pasted into a report."""
    return pieces_in(redact(intent))


class _Known:
    """Gathers what the lineups show. In here, a finding names its versions by their places among all the programs."""

    def __init__(
        self,
        run: Run,
        tested: Sequence[Tested],
        programs: Sequence[Tested],
        failures: Sequence[str],
        tell: Callable[[Comparison], None],
    ) -> None:
        """`failures` grows as a model fails to suggest inputs."""
        self._run, self._tested, self._programs, self._failures, self._tell = run, tested, programs, failures, tell
        self._seen: dict[Target, Observation] = {}
        self._fixed: dict[str, list[str]] = {}
        self._tried: dict[str, Outcomes] = {}  # with an outcome for each place
        self._latest = Comparison(None)
        self._waiting = {each.change.id: {f.target: f for f in comparable(each)} for each in tested}
        self._functions: dict[str, dict[Target, ReviewedFunction]] = {name: {} for name in self._waiting}
        self._found: dict[int, dict[Target, list[Found]]] = defaultdict(dict)  # by program
        self._in_tests: dict[int, dict[str, TestTrace]] = defaultdict(dict)
        by_program = {each.change.candidate.program: place for place, each in enumerate(programs, 1)}
        self._places = {each.change.id: by_program.get(each.change.candidate.program) for each in tested}
        for name in (name for name, place in self._places.items() if place is None):
            for target, function in self._waiting[name].items():
                self._functions[name][target] = replace(function, obstacle="its candidate fails the tests")

    def doing(self, activity: Activity) -> None:
        self._latest = replace(self._latest, activity=activity)
        self._tell(self._latest)

    def note(self, places: Places, subject: Target, seen: Observation) -> None:
        if places[0] == BASE and not self._run.stub:
            self._note_differences(places, subject, seen)
        findings = tuple(_renumbered(finding, places) for finding in seen.findings)
        seen = replace(seen, findings=findings, unreached={places[at]: some for at, some in seen.unreached.items()})
        if seen == self._seen.get(subject):
            return
        self._seen[subject] = seen
        for each in self._tested:
            name = each.change.id
            if (place := self._places[name]) and (function := self._waiting[name].get(subject)):
                self._functions[name][subject] = described(function, seen, place, subject in each.reaching)
        self._latest = self._value(self._latest.activity)
        self._tell(self._latest)

    def _note_differences(self, places: Places, subject: Target, seen: Observation) -> None:
        for version, place in enumerate(places[1:], 1):
            hunks = self._programs[place - 1].hunks if seen.findings else ()
            self._found[place][subject] = list(found_in(subject, seen, version, hunks))
        for (test, version), trace in seen.in_tests.items():
            known = self._in_tests[places[version]]
            known[test] = known.get(test, TestTrace()) | trace

    def note_the_end(self, places: Places, lineup: Lineup, observed: Observed) -> None:
        tried = ((code, self._by_place(outcomes, places)) for code, outcomes in observed.tries.items())
        self._tried = best_of_each((*self._tried.items(), *tried))
        if lineup.is_apart and lineup.has_current and observed.reports:
            on_base, *on_others = observed.reports
            for place, report in zip(places[1:], on_others, strict=True):
                fixed = self._fixed.setdefault(self._programs[place - 1].change.id, [])
                fixed += (test for test in on_base.broken if report.ended(test) is Ending.PASSED)

    def note_as_fixed(self, tested: Tested, earlier: Sequence[Difference]) -> None:
        """Where the tests are not run on the base again, those that showed a difference stand for the ones it fails."""
        showing = {test for difference in earlier for test in difference.shown_by}
        self._fixed[tested.change.id] = [test for test in tested.passing if TestId.of(test).function in showing]

    def _by_place(self, outcomes: Outcomes, places: Places) -> Outcomes:
        words = dict(zip(places, outcomes.by_version, strict=False))
        alike = dict(zip(places, outcomes.like_the_first, strict=False))
        every_place, has_base = range(len(self._programs) + 1), BASE in places and not self._run.stub
        return replace(
            outcomes,
            by_version=[words.get(place) for place in every_place],
            like_the_first=[has_base and alike.get(place, False) for place in every_place],
        )

    def at_the_end(self) -> Comparison:
        if self._run.is_review:
            unrun = self._by_place(Outcomes((), "it reaches no changed function"), ())
            self._tried = dict.fromkeys(self._run.request.tries, unrun) | self._tried
        return self._value(None)

    def _value(self, activity: Activity | None) -> Comparison:
        candidates = {name: self._of_candidate(name, place) for name, place in self._places.items()}
        coverage = tuple(seen.coverage for seen in self._seen.values() if seen.coverage)
        if not self._run.passing:
            return Comparison(None, candidates, activity, coverage)
        whole = self._of_all_functions() if self._run.is_review else next(iter(self._seen.values()), Observation())
        given = ((code, each.why_not) for code, each in self._tried.items() if not each.is_from_intent)
        untried = (Limit.NOT_TRIED.format(code, why_not) for code, why_not in given if why_not)
        limits = (*self._failures, *untried)
        whole = replace(whole, limits=tuple(dict.fromkeys((*limits, *whole.limits))))
        differences = {name: found for name, each in candidates.items() if (found := each.differences)}
        return Comparison(replace(agree(self._run, whole), differences=differences), candidates, activity, coverage)

    def _of_candidate(self, name: str, place: int | None) -> OfCandidate:
        functions = list(self._functions[name].values())
        if place is None:
            return OfCandidate(functions)
        found = [each for some in self._found[place].values() for each in some]
        program = self._programs[place - 1]
        if program.outcome.verdict is Verdict.PASSED:  # or else its failing tests most likely say the same
            found += (Found(difference, (), CALLERS) for difference in program.change.broken_uses)
        fixed = tuple(self._fixed.get(program.change.id, ()))
        obstacle = self._seen.get(CALLERS, Observation()).obstacle if program.callers.tests else None
        unchecked = [Problem(Code.CALLERS_NOT_COMPARED, detail=obstacle)] if obstacle else []
        return OfCandidate(functions, found, (), dict(self._in_tests[place]), fixed, unchecked, self._tried_by(place))

    def _tried_by(self, place: int) -> tuple[Tried, ...]:
        """A stub has no place among the versions, so the first candidate has the base's."""
        is_stub = self._run.stub
        return tuple(
            Tried(
                code,
                each.by_version[place - is_stub],
                None if is_stub else each.by_version[BASE],
                each.why_not,
                each.is_from_intent,
                each.like_the_first[place],
                each.is_a_condition,
            )
            for code, each in self._tried.items()
        )

    def _of_all_functions(self) -> Observation:
        seen, cross_failures = self._seen.values(), [*self._cross_failures()]
        limits = []
        for target, observation in self._seen.items():
            if observation.obstacle and len(self._programs) > 1:
                limits.append(f"`{target.name}` was not compared: {observation.obstacle}")
            # A function that the base has states its own limits. A new one is compared only among the candidates.
            if not any(target in self._waiting[each.change.id] for each in self._programs):
                limits += observation.limits
        inputs = sum(observation.inputs for observation in seen) + len(cross_failures)
        gaps = (gap for observation in seen for gap in (*observation.gaps, observation.obstacle) if gap)
        unreached = {
            place: some
            for place in range(1, len(self._programs) + 1)
            if (some := tuple(each for observation in seen for each in observation.unreached.get(place, ())))
        }
        return Observation(
            inputs,
            sum(observation.calls for observation in seen),
            (*in_turns(observation.findings for observation in seen), *cross_failures),
            None if inputs else "no function that they change could be compared",
            tuple(limits),
            tuple(dict.fromkeys(gaps)),
            unreached=unreached,
        )

    def _cross_failures(self) -> Iterator[Finding]:
        """One attempt's new test, which another fails, parts the two."""
        for failure in (failure for each in self._tested for failure in each.cross_failures):
            if (owner := self._places[failure.owner]) and (other := self._places[failure.failed_by]):
                results = Result("it passes", (owner,)), Result(f"it fails: {failure.message}", (other,))
                yield Finding(f"<{failure.test}>", results)


def _renumbered(finding: Finding, places: Places) -> Finding:
    results = (
        replace(result, programs=tuple(places[version] for version in result.programs)) for result in finding.results
    )
    return replace(finding, results=tuple(results))
