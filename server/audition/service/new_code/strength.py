"""What a candidate's pass is worth, from its mutants and from trying its new functions."""

import asyncio
from collections.abc import Callable, Iterator

from audition.behaviour.new_code.survivors import Told
from audition.model.agreement import Tried
from audition.model.samples import Activity
from audition.model.strength import Flaw, FlawKind, Strength
from audition.python.idle_parameters import idle_parameters
from audition.python.locate import module_if_python
from audition.service.comparing.evidence import obstacle_from
from audition.service.comparing.limits import Gap, is_contained
from audition.service.comparing.lineup import SearchPlan
from audition.service.new_code.fates import Fates
from audition.service.new_code.group_search import Found
from audition.service.new_code.searching import search_alone
from audition.service.new_code.subjects import Subjects
from audition.testing.running.runner import Runner


async def strength_of(
    runner: Runner, subjects: Subjects, plan: SearchPlan, on_activity: Callable[[Activity], None]
) -> tuple[Strength, list[Tried]]:
    """Also gives what the new functions do on the user's code."""
    found, fates, is_searched = (
        Found(),
        Fates(runner, subjects, plan.budget),
        not (plan.no_search or plan.is_only_for_tries),
    )
    # A mutant runs as a test does, with nothing but the sandbox between `if True: delete(...)` and real data.
    wants_mutants = runner.project.settings.mutants > 0
    gap = plan.no_search or (Gap.NO_MUTANTS if wants_mutants and not is_contained(runner) else None)
    try:
        if is_searched and wants_mutants and not gap and await asyncio.to_thread(lambda: bool(subjects.mutants)):
            on_activity(Activity("Testing the tests"))
            await fates.screen()
        if is_searched or plan.tries:
            await search_alone(runner, subjects, fates.survivors, plan, found, on_activity)
        shown = await fates.confirm(found.told, found.skipped)
        unnoticed = sorted((_flaw_of(subjects, told) for told in shown), key=lambda f: (f.function.path, f.line))
        strength = Strength(
            (*found.crashes, *_idle_parameters(subjects), *unnoticed),
            fates.counts(),
            tuple(t for t in subjects.new if is_searched and t not in found.tried_on_inputs | found.skipped),
            gap or (Gap.NEW_CODE_CUT_SHORT if found.skipped or fates.were_cut_short else None),
        )
    except Exception as error:  # no verdict rests on this, so a fault in it must lose no run
        strength = Strength(tuple(found.crashes), gap=obstacle_from(error))
    return strength, [Tried(code, each.by_version[0], None, each.why_not) for code, each in found.tries.items()]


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
