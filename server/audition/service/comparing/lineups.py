"""Which versions to run side by side, on which tests, and which of their functions to compare."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from audition.behaviour.groups import distinct_programs
from audition.model.agreement import Trial
from audition.model.checks import Verdict
from audition.model.code import Revision, Target
from audition.model.review import Behaviour, Reason, ReviewedFunction
from audition.model.run import Run
from audition.python.changes.bindings import lost_exception_bases, rebound
from audition.service.checking.functions import function_in
from audition.service.checking.tested import Tested
from audition.service.comparing.lineup import CALLERS, Lineup
from audition.service.comparing.versions import functions_touched
from audition.service.comparing.watcher import WATCHING_SLOWS
from audition.settings import Settings
from audition.testing.running.version import Timeout

BASE = 0  # its place among the programs, unless it is a stub
Places = tuple[int, ...]  # of a lineup's versions, among all the programs


def programs_among(run: Run, tested: Sequence[Tested]) -> list[Tested]:
    """One contender for each program, those that pass first. A review in which none passes compares them all."""
    if run.is_review and not run.passing:
        return list(tested)
    by_id = {each.change.id: each for each in tested}
    in_question = {candidate.program: candidate for candidate in run.contenders if not candidate.passed}
    return [by_id[candidate.id] for candidate in (*distinct_programs(run), *in_question.values())]


def comparable(tested: Tested) -> list[ReviewedFunction]:
    """The functions that get a result of their own. A model's candidate has none."""
    return tested.review.compared if tested.review else []


def lined_up(run: Run, programs: Sequence[Tested], settings: Settings) -> list[tuple[Places, Lineup]]:
    """A run has one. A review's functions are each compared in the attempts that have them, and then all the rest."""
    if not run.is_review:
        count = len(programs) + (not run.stub)
        return [(tuple(range(count)), _together(run, programs))] if count > 1 else []
    found = [
        (places, _apart(run, programs, places, _with_their_tests(programs, places, targets), settings))
        for places, targets in _functions_by_places(programs).items()
    ]
    if any(each.callers.tests or any(_probes(each)) for each in programs):
        found.append((tuple(range(len(programs) + 1)), _of_callers(run, programs, settings)))
    return found


def _of_callers(run: Run, programs: Sequence[Tested], settings: Settings) -> Lineup:
    tests = list(dict.fromkeys(test for each in programs for test in each.callers.tests))
    watched = list(dict.fromkeys(target for each in programs for target in each.callers.watched))
    contents = {path: content for each in programs for path, content in each.callers.contents.items()}
    probes = list(dict.fromkeys(probe for each in programs for probe in _probes(each)))
    lineup = _apart(run, programs, tuple(range(len(programs) + 1)), {CALLERS: tests}, settings)
    return replace(
        lineup,
        revisions=[Revision(revision.base, {**contents, **revision.files}) for revision in lineup.revisions],
        functions=watched,
        job=dataclasses.replace(
            lineup.job, modules=tuple(dict.fromkeys((*contents, *(probe.home for probe in probes))))
        ),
        probes=probes,
        is_apart=False,
        sources=list(dict.fromkeys((*lineup.sources, *contents))),
        every_step_reaches=bool(probes) or any(each.callers.leaves_no_mark for each in programs),
    )


def _probes(tested: Tested) -> Iterator[Trial]:
    """A caller may catch an exception by its base class, though the tests catch it by its own."""
    for file in tested.change.files:
        if file.path in tested.run.report.loaded:
            yield from (Trial((f"issubclass({name}, {base})",), file.path) for name, base in lost_exception_bases(file))


def _together(run: Run, programs: Sequence[Tested]) -> Lineup:
    """A candidate that goes beyond the targets has relevant tests of its own, and every version runs them all."""
    candidates = [each.change.candidate for each in programs]
    functions = functions_touched(run.targets, candidates)
    current = programs[0].change.base.before(edit for candidate in candidates for edit in candidate.edits)
    revisions = [current.after(candidate.edits) for candidate in candidates]
    job = dataclasses.replace(
        programs[0].job,
        tests=tuple(dict.fromkeys(test for each in programs for test in each.job.tests or ())),
        files=tuple(dict.fromkeys(file for each in programs for file in each.job.files)),
        modules=tuple(dict.fromkeys((*programs[0].job.modules, *(function.path for function in functions)))),
    )
    current_fails = run.current is not None and run.current.verdict is not Verdict.PASSED
    return Lineup(
        revisions if run.stub else [current, *revisions],
        has_current=not run.stub,
        functions=functions,
        subjects={functions[0]: job.tests or ()},
        job=job,
        timeout=Timeout(WATCHING_SLOWS * max(each.timeout.seconds for each in programs)),
        passing=[each.passing for each in programs],
        may_fail=[BASE] if current_fails else [],
        recorded_on=1 if current_fails else BASE,
        every_step_reaches=any(rebound(file) for each in programs for file in each.change.files),
    )


def _with_their_tests(programs: Sequence[Tested], places: Places, targets: Sequence[Target]) -> dict[Target, list[str]]:
    attempts = [programs[place - 1] for place in places if place != BASE]
    return {
        target: list(dict.fromkeys(test for each in attempts for test in each.reaching.get(target, ())))
        for target in targets
    }


def _apart(
    run: Run, programs: Sequence[Tested], places: Places, subjects: Mapping[Target, Sequence[str]], settings: Settings
) -> Lineup:
    attempts, has_base = [programs[place - 1] for place in places if place != BASE], places[0] == BASE
    revisions, tests_of = _with_the_same_tests(attempts, has_base)
    if has_base:
        revisions[BASE] = attempts[0].change.with_new_names(revisions[BASE])
    known = list(dict.fromkeys(test for each in attempts for test in each.job.known))
    functions = [function for each in attempts for function in comparable(each)]
    return replace(
        Lineup.apart(revisions, subjects, known, settings),
        has_current=has_base,
        sources=list(dict.fromkeys(path for each in attempts for path in (*each.change.before, *each.change.after))),
        moved_from={function.target: function.moved_from for function in functions if function.moved_from},
        callers=attempts[0].callers.of_private if has_base and len(attempts) == 1 else {},
        passing=[each.passing if each is tests_of or not each.change.test_edits else [] for each in attempts],
        may_fail=[version for version, place in enumerate(places) if place == BASE or not run.passing],
    )


def _functions_by_places(programs: Sequence[Tested]) -> dict[Places, list[Target]]:
    """The functions to compare, the riskiest first, by the programs that have them."""
    risks: dict[Target, tuple[int, ...]] = {}
    homes: dict[Target, set[str]] = {}  # where the base has each
    for each in programs:
        new = [function for function in each.change.functions if function.behaviour is Behaviour.NEW]
        for function in (*comparable(each), *(added for added in new if not added.target.is_private)):
            risks[function.target] = max(_risk(each, function), risks.get(function.target, ()))
        for function in each.change.functions:
            if function.behaviour is not Behaviour.NEW:
                homes.setdefault(function.target, set()).add(function.former_target.path)
    found: dict[Places, list[Target]] = {}
    for target in sorted(risks, key=risks.__getitem__, reverse=True):
        having = [place for place, each in enumerate(programs, 1) if _has(each, target, homes.get(target, set()))]
        places = (BASE, *having) if target in homes else tuple(having)
        if len(places) > 1:
            found.setdefault(places, []).append(target)
    return found


def _with_the_same_tests(attempts: Sequence[Tested], has_base: bool) -> tuple[list[Revision], Tested | None]:
    """An edited fixture must not pass for a change of behaviour, so all get one set of tests, if any fits.

    Also gives the attempt whose tests those are.
    """
    trees = [each.change.trees for each in attempts]
    for owner in (each for each in attempts if each.change.test_edits):
        fits_others = all(owner.change.id not in each.unfit_tests for each in attempts)
        if fits_others and (owner.new_tests_fit_base or not has_base):
            revisions = [tree.with_old_test_files.after(owner.change.test_edits) for tree in trees]
            return [owner.change.trees.base_with_new_test_files, *revisions] if has_base else revisions, owner
    has_old_tests = has_base and all(each.old_tests_fit for each in attempts)
    revisions = [tree.with_old_test_files if has_old_tests else tree.candidate for tree in trees]
    return [trees[0].base, *revisions] if has_base else revisions, None


def _has(tested: Tested, target: Target, homes: set[str]) -> bool:
    """`homes` are where the base has it. A file that the candidate leaves alone still holds what it held."""
    edited = {edit.path for edit in tested.change.candidate.edits}
    return any(
        function_in(tested.change.after, Target(path, target.name)) or (path in homes and path not in edited)
        for path in (target.path, *homes)
    )


def _risk(tested: Tested, function: ReviewedFunction) -> tuple[int, ...]:
    """A change that no new test speaks for, that tests leave unrun, and that is large."""
    old, new = (function_in(side, function.target) for side in (tested.change.before, tested.change.after))
    changed_lines = len(set(new.text.split("\n")) ^ set(old.text.split("\n"))) if old and new else 0
    is_shown = not set(tested.showing).isdisjoint(tested.reaching.get(function.target, ()))
    return function.reason is Reason.CODE, not is_shown, bool(function.untested), changed_lines
