"""What a candidate's pass is worth, from its mutants and from trying its new functions."""

import asyncio
import dataclasses
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

from audition.behaviour.new_code.survivors import Told
from audition.model.agreement import Tried
from audition.model.samples import Activity
from audition.model.strength import Flaw, FlawKind, MutantCount, Strength
from audition.model.test_id import TestId
from audition.platform.tasks import together
from audition.python.idle_parameters import idle_parameters
from audition.python.locate import module_if_python
from audition.service.comparing.evidence import obstacle_from
from audition.service.comparing.lineup import SearchPlan
from audition.service.new_code.searching import Found, search_alone
from audition.service.new_code.subjects import MAX_MUTANTS, Subjects
from audition.testing.mutants import noticed_among, passes_with
from audition.testing.running.runner import Runner

_LEAST_SECONDS = 1.5  # for the mutants' tests, however much of the budget the comparison took
_FURTHER_TESTS_SECONDS = 0.5


async def strength_of(
    runner: Runner, subjects: Subjects, plan: SearchPlan, on_activity: Callable[[Activity], None]
) -> tuple[Strength, list[Tried]]:
    """Also gives what the new functions do on the user's code."""
    noticed: dict[int, bool] = {}
    found, shown, fault, is_searched = Found(), list[Told](), None, not (plan.no_search or plan.is_only_for_tries)
    try:
        if is_searched and await asyncio.to_thread(lambda: bool(subjects.mutants)):
            on_activity(Activity("Testing the tests"))
            noticed = await _screened(runner, subjects, plan)
        survivors = [number for number, is_noticed in noticed.items() if not is_noticed]
        if is_searched or plan.tries:
            await search_alone(runner, subjects, survivors, plan, found, on_activity)
        shown = await _passing_by_themselves(runner, subjects, found.told, noticed)
    except Exception as error:  # no verdict rests on this, so a fault in it must lose no run
        fault = obstacle_from(error)
    unnoticed = sorted((_flaw_of(subjects, told) for told in shown), key=lambda flaw: (flaw.function.path, flaw.line))
    flaws = [*found.crashes, *_idle_parameters(subjects), *unnoticed]
    untried = tuple(target for target in subjects.new if is_searched and target not in found.tried_on_inputs)
    counts = _counts(subjects, noticed, shown) if is_searched else {}
    tried = [Tried(code, each.by_version[0], None, each.why_not) for code, each in found.tries.items()]
    return Strength(tuple(flaws), counts, untried, fault), tried


async def _screened(runner: Runner, subjects: Subjects, plan: SearchPlan) -> dict[int, bool]:
    tests_of = {number: mutant.tests for number, mutant in itertools.islice(subjects.mutants.items(), MAX_MUTANTS)}
    switched, tested = await asyncio.to_thread(subjects.switched, tests_of), subjects.tested
    seconds = max(plan.budget.seconds_left / 2, _LEAST_SECONDS)
    with plan.budget.spending():
        return await noticed_among(runner, switched, tested.job, tested.run.report, tests_of, seconds)


async def _passing_by_themselves(
    runner: Runner, subjects: Subjects, all_told: Sequence[Told], noticed: dict[int, bool]
) -> list[Told]:
    """Those whose own text passes every test that may depend on its function. `noticed` gains the others."""

    async def passes(number: int) -> bool:
        job = dataclasses.replace(subjects.tested.job, tests=_tests_depending_on(subjects, number), files=())
        noticed[number] = not await passes_with(runner, subjects.with_only(number), job, subjects.tested.timeout)
        return not noticed[number]

    async with together() as group:
        tasks = [group.create_task(passes(told.mutant)) for told in all_told]
    return [told for told, task in zip(all_told, tasks, strict=True) if task.result()]


def _tests_depending_on(subjects: Subjects, number: int) -> tuple[str, ...]:
    """A test may get a function's result from a fixture or a cache, most likely beside a test that runs it."""
    report, running = subjects.tested.run.report, subjects.tests_of(subjects.mutants[number].function)
    if not subjects.candidate.review:  # the control run has found all that depend on it
        return tuple(report.passed)
    files, chosen, seconds = {TestId.of(test).file for test in running}, set(running), 0.0
    for test in (test for test in report.passed if TestId.of(test).file in files and test not in chosen):
        if (
            seconds := seconds + report.finished[test].seconds
        ) < _FURTHER_TESTS_SECONDS or test in subjects.tested.new_tests:
            chosen.add(test)
    return tuple(test for test in report.passed if test in chosen)


def _flaw_of(subjects: Subjects, told: Told) -> Flaw:
    mutant, (result, of_mutant) = subjects.mutants[told.mutant], told.finding.results
    return Flaw(
        FlawKind.UNNOTICED,
        mutant.function,
        mutant.written.line,
        mutant.written.code,
        told.finding.call,
        result.shown,
        mutant.written.mutant,
        mutant.written.words,
        of_mutant.shown,
        len(told.others),
        result.check,
        told.finding.legend,
    )


def _idle_parameters(subjects: Subjects) -> Iterator[Flaw]:
    change = subjects.tested.change
    tests = (module_if_python(edit.path, edit.after) for edit in change.test_edits) if subjects.new else ()
    modules = [*change.after.values(), *filter(None, tests)]
    for target, function in subjects.new.items():
        for parameter in idle_parameters(function, modules):
            yield Flaw(FlawKind.IDLE_PARAMETER, target, parameter.lineno, parameter.arg)


def _counts(subjects: Subjects, noticed: Mapping[int, bool], shown: Sequence[Told]) -> dict[str, MutantCount]:
    missed = {number for told in shown for number in (told.mutant, *told.others)}
    counts: dict[str, MutantCount] = {}
    for number, mutant in subjects.mutants.items():
        count = MutantCount(1, int(number in noticed), int(noticed.get(number, False)), int(number in missed))
        counts[str(mutant.function)] = counts.get(str(mutant.function), MutantCount()) + count
    return counts
