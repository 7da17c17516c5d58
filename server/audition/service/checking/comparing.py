"""Compare each changed function between the base and the candidates, and the candidates with each other."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from audition.behaviour.groups import agree, distinct_programs
from audition.model.agreement import CANDIDATE, CURRENT, Disagreement, Finding, Observation, Result
from audition.model.checks import Ending
from audition.model.code import Revision, Target
from audition.model.review import Behaviour, Cause, ReviewedFunction
from audition.model.turns import in_turns
from audition.service.checking.attempt import Attempt
from audition.service.checking.functions import function_in
from audition.service.checking.testing import CrossFailure
from audition.service.comparing.each_function import EachFunction
from audition.service.comparing.limits import Limit
from audition.service.comparing.versions import Versions
from audition.testing.running.runner import Runner

_BASE = 0  # its place among the programs
_DIFFERENCES = 3


@dataclass
class ReviewComparison:
    runner: Runner
    attempts: Sequence[Attempt]
    cross_failures: Sequence[CrossFailure]
    seen: dict[Target, Observation] = field(default_factory=dict)
    limits: list[str] = field(default_factory=list)
    comparisons: dict[Target, EachFunction] = field(default_factory=dict)  # the one that each function was in

    def __post_init__(self) -> None:
        """Where any candidate passes its tests, those that fail are left out."""
        self._progress = self.attempts[0].progress
        passing = [candidate.id for candidate in distinct_programs(self._progress.run)]
        self._programs = [own for own in self.attempts if own.id in passing or not self._progress.run.passing]

    async def compare(self) -> None:
        untried: dict[str, str | None] = dict.fromkeys(
            self._progress.run.request.tries, "it reaches no changed function"
        )
        for attempt in (own for own in self.attempts if self._place_of(own) is None):
            attempt.update_functions([replace(f, obstacle="its candidate fails the tests") for f in attempt.compared])
        for places, targets in self._by_programs().items():
            revisions, tests_of = self._with_the_same_tests(places)
            each = await self._comparing(places, revisions, targets, tests_of)
            self.comparisons |= dict.fromkeys(targets, each)
            reports = await each.watch()
            if reports and places[0] == _BASE:
                for place, report in zip(places[1:], reports[1:], strict=True):
                    failed = (test for test in reports[0].broken if report.ended(test) is Ending.PASSED)
                    self._programs[place - 1].fixed += failed
            await each.search(targets)
            untried |= {code: untried[code] and why for code, why in each.untried().items()}
        self.limits += [Limit.NOT_TRIED.format(code, why) for code, why in untried.items() if why]
        self._publish_groups()

    async def _comparing(
        self, places: Sequence[int], revisions: Sequence[Revision], targets: Sequence[Target], tests_of: Attempt | None
    ) -> EachFunction:
        """`tests_of` is the candidate whose tests all the revisions have, if there is one."""
        attempts = [self._programs[place - 1] for place in places if place != _BASE]
        sources = list({path: None for own in attempts for path in (*own.change.before, *own.change.after)})
        moved = {f.target: f.moved_from for own in attempts for f in own.compared if f.moved_from}
        has_base = places[0] == _BASE
        versions = await asyncio.to_thread(Versions.of_wide_change, revisions, targets, has_base, sources, moved)
        reaching = {
            target: list({test: None for own in attempts for test in own.reaching.get(target, ())})
            for target in targets
        }

        def tell(target: Target, seen: Observation) -> None:
            self.seen[target] = replace(seen, findings=tuple(_renumbered(found, places) for found in seen.findings))
            self._publish(target)

        return EachFunction(
            self.runner,
            versions,
            reaching,
            tuple({test: None for own in attempts for test in own.tested.run.tests}),
            tell,
            self._progress.run.request.tries,
            [own.tested.passing if own is tests_of or not own.trees.test_edits else [] for own in attempts],
            [place for place, program in enumerate(places) if program == _BASE or not self._progress.run.passing],
        )

    def _by_programs(self) -> dict[tuple[int, ...], list[Target]]:
        """The functions to compare, the riskiest first, by the programs that have them."""
        risks: dict[Target, tuple[int, ...]] = {}
        for attempt in self._programs:
            new = [f for f in attempt.review.functions if f.behaviour is Behaviour.NEW and not f.target.is_private]
            for function in (*attempt.compared, *new):
                risks[function.target] = max(_risk(attempt, function), risks.get(function.target, ()))
        found: dict[tuple[int, ...], list[Target]] = {}
        for target in sorted(risks, key=risks.__getitem__, reverse=True):
            own = (attempt.functions.get(target) for attempt in self._programs)
            homes = {
                function.moved_from or target.path
                for function in own
                if function and function.behaviour is not Behaviour.NEW
            }
            having = (place for place, attempt in enumerate(self._programs, 1) if _has(attempt, target, homes))
            if len(places := (*[_BASE] * bool(homes), *having)) > 1:
                found.setdefault(places, []).append(target)
        return found

    def _with_the_same_tests(self, places: Sequence[int]) -> tuple[list[Revision], Attempt | None]:
        """An edited fixture must not pass for a change of behaviour, so all get one set of tests, if any fits."""
        attempts, has_base = [self._programs[place - 1] for place in places if place != _BASE], places[0] == _BASE
        base = attempts[0].trees.base
        for owner in (own for own in attempts if own.trees.test_edits):
            fits_others = all(owner.id not in own.unfit_tests for own in attempts)
            if fits_others and (owner.tested.new_tests_fit_base or not has_base):
                trees = [attempt.trees.with_old_test_files.after(owner.trees.test_edits) for attempt in attempts]
                return [owner.trees.base_with_new_test_files, *trees] if has_base else trees, owner
        has_old_tests = has_base and all(attempt.tested.old_tests_fit for attempt in attempts)
        trees = [a.trees.with_old_test_files if has_old_tests else a.trees.candidate for a in attempts]
        return [base, *trees] if has_base else trees, None

    def _place_of(self, attempt: Attempt) -> int | None:
        programs = [own.candidate.program for own in self._programs]
        return programs.index(attempt.candidate.program) + 1 if attempt.candidate.program in programs else None

    def _publish(self, target: Target) -> None:
        for attempt in self.attempts:
            if (place := self._place_of(attempt)) and (own := [f for f in attempt.compared if f.target == target]):
                attempt.update_functions([described(own[0], self.seen[target], place, target in attempt.reaching)])
        self._publish_groups()

    def _publish_groups(self) -> None:
        if not self._progress.run.passing:
            return
        seen, is_several = self.seen.values(), len(self._programs) > 1
        findings = list(in_turns(own.findings for own in seen))
        findings += self._by_tests()
        unmeasured = (f"`{t.name}` was not compared: {own.obstacle}" for t, own in self.seen.items() if own.obstacle)
        # A function that the base has states its own limits. A new one is compared only among the candidates.
        old = {function.target for attempt in self._programs for function in attempt.compared}
        of_new = (limit for target, own in self.seen.items() if target not in old for limit in own.limits)
        limits = tuple(dict.fromkeys((*self.limits, *(unmeasured if is_several else ()), *of_new)))
        inputs = sum(own.inputs for own in seen) + len(self.cross_failures)
        obstacle = None if inputs else "no function that they change could be compared"
        gaps = tuple(dict.fromkeys(gap for one in seen for gap in (*one.gaps, one.obstacle) if gap))
        whole = Observation(inputs, sum(one.calls for one in seen), tuple(findings), obstacle, limits, gaps)
        self._progress.update(agreement=agree(self._progress.run, whole))

    def _by_tests(self) -> Iterator[Finding]:
        places = {attempt.id: place for attempt in self.attempts if (place := self._place_of(attempt))}
        for failure in self.cross_failures:
            if failure.owner in places and failure.failed_by in places:
                passes = Result("it passes", (places[failure.owner],))
                yield Finding(
                    f"<{failure.test}>", (passes, Result(f"it fails: {failure.message}", (places[failure.failed_by],)))
                )


def described(function: ReviewedFunction, seen: Observation, place: int, is_reached: bool) -> ReviewedFunction:
    """With what was seen of it in the program at that place."""
    differences = tuple(difference_in(found, place) for found in seen.findings if found.parts(_BASE, place))
    obstacle: str | None = None
    gaps: tuple[str, ...] = ()
    if differences:
        behaviour = Behaviour.DIFFERS
    elif not (is_reached or seen.inputs):
        behaviour = Behaviour.UNTESTED
    elif seen.obstacle:
        behaviour, obstacle = Behaviour.NOT_MEASURED, seen.obstacle
    elif seen.inputs:
        behaviour, gaps = (Behaviour.PARTLY_COMPARED if seen.gaps else Behaviour.SAME), seen.gaps
    else:
        behaviour, obstacle, gaps = Behaviour.NOT_MEASURED, next(iter(seen.gaps), None), seen.gaps
    return replace(
        function,
        behaviour=behaviour,
        inputs=seen.inputs,
        calls=seen.calls,
        obstacle=obstacle,
        limits=seen.limits if is_reached else (),
        differences=differences[:_DIFFERENCES],
        gaps=gaps,
    )


def difference_in(finding: Finding, place: int) -> Disagreement:
    results = {side: result for side, at in ((CURRENT, _BASE), (CANDIDATE, place)) if (result := finding.result_of(at))}
    checks = {side: result.check for side, result in results.items() if result.check}
    return Disagreement(finding.call, {side: result.shown for side, result in results.items()}, checks)


def _renumbered(finding: Finding, places: Sequence[int]) -> Finding:
    results = (replace(own, programs=tuple(places[program] for program in own.programs)) for own in finding.results)
    return replace(finding, results=tuple(results))


def _has(attempt: Attempt, target: Target, homes: set[str]) -> bool:
    """`homes` are where the base has it. A file that the candidate leaves alone still holds what it held."""
    edited = {edit.path for edit in attempt.candidate.edits}
    return any(
        function_in(attempt.change.after, Target(path, target.name)) or (path in homes and path not in edited)
        for path in (target.path, *homes)
    )


def _risk(attempt: Attempt, function: ReviewedFunction) -> tuple[int, ...]:
    """A change that no new test speaks for, that tests leave unrun, and that is large."""
    old, new = (function_in(side, function.target) for side in (attempt.change.before, attempt.change.after))
    changed_lines = len(set(new.text.split("\n")) ^ set(old.text.split("\n"))) if old and new else 0
    is_shown = not set(attempt.tested.showing).isdisjoint(attempt.reaching.get(function.target, ()))
    return function.cause is Cause.CODE, not is_shown, bool(function.untested), changed_lines
