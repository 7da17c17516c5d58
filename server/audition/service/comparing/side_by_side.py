"""Compare a lineup's versions: first on the tests' own calls, and then on whatever else the search can think of."""

import asyncio
import functools
from collections.abc import Callable, Mapping, Sequence

from audition.behaviour.own_calls import OwnCalls
from audition.behaviour.search.spreading import tests_to_vary
from audition.model import Value
from audition.model.agreement import Observation
from audition.model.code import Target
from audition.model.samples import Activity
from audition.service.comparing import private
from audition.service.comparing.evidence import Evidence
from audition.service.comparing.limits import MAX_SEARCHED, Gap, is_contained
from audition.service.comparing.lineup import CALLERS, Lineup, SearchPlan
from audition.service.comparing.outcomes import Outcomes, best_of_each
from audition.service.comparing.versions import Versions
from audition.service.comparing.watcher import Watched, Watcher, log_of
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner


class Observed(Value, frozen=True):
    by_subject: dict[Target, Observation]
    tries: Mapping[str, Outcomes]  # by the user's code
    reports: Sequence[Report]  # each version's watched run of the tests, if there was one


async def side_by_side(
    runner: Runner,
    lineup: Lineup,
    plan: SearchPlan,
    tell: Callable[[Target, Observation], None] = lambda subject, seen: None,
    on_activity: Callable[[Activity], None] = lambda activity: None,
    with_own_calls: bool = True,
) -> Observed:
    """`tell` gets all that has been seen of a subject, each time that grows. A fault of ours is told, not raised."""
    by_subject: dict[Target, Observation] = {}
    reports: Sequence[Report] = ()

    def note(subject: Target, seen: Observation) -> None:
        by_subject[subject] = seen
        tell(subject, seen)

    evidence = {
        subject: Evidence(
            plan.no_search,
            functools.partial(note, subject),
            lineup.is_apart or subject == CALLERS,
            plan.is_only_for_tries,
        )
        for subject in lineup.subjects
    }
    try:
        versions = await asyncio.to_thread(
            Versions.of, lineup.revisions, lineup.functions, lineup.has_current, lineup.sources, lineup.moved_from
        )
        for subject, gathered in evidence.items():
            gathered.reach = await asyncio.to_thread(
                versions.reach_of, [subject] if lineup.is_apart else lineup.functions
            )
            gathered.reach.go_on_from(plan.coverage)
        if with_own_calls and not plan.is_only_for_tries and (lineup.job.tests or not lineup.is_apart):
            reports = await _watch(runner, lineup, versions, evidence, plan.watched, on_activity)
        if varied := _to_search(lineup, versions, plan, evidence, is_contained(runner)):
            # Importing the search takes as long as a quick verdict does, and many requests need none.
            from audition.service.comparing.searching import search

            await search(runner, lineup, versions, plan, evidence, varied, on_activity)
    except Exception as error:  # no verdict rests on the comparison, so a fault in it must lose no run
        for gathered in evidence.values():
            gathered.note_fault(error)
    for gathered in evidence.values():
        gathered.tell()
    in_doubt = [
        subject for subject, seen in by_subject.items() if private.needs_its_callers(subject, seen, lineup, plan)
    ]
    for done, subject in enumerate(in_doubt):
        its_plan = SearchPlan(plan.budget, plan.no_search, plan.share / (len(in_doubt) - done), seed=plan.seed)
        outside = await side_by_side(runner, private.of_its_callers(subject, lineup), its_plan, on_activity=on_activity)
        note(subject, private.as_its_callers_see_it(subject, by_subject[subject], outside.by_subject[CALLERS], plan))
    tries = best_of_each(tried for gathered in evidence.values() for tried in gathered.tries.items())
    return Observed(by_subject, tries, reports)


async def _watch(
    runner: Runner,
    lineup: Lineup,
    versions: Versions,
    evidence: dict[Target, Evidence],
    done: Watched,
    on_activity: Callable[[Activity], None],
) -> list[Report]:
    watcher = Watcher(runner, versions, lineup.passing, lineup.job, lineup.timeout, done, on_activity)
    compared = versions.compared
    parts = [compared.only(subject) if lineup.is_apart else compared for subject in lineup.subjects]
    found, reports = await watcher.own_calls(parts)
    versions.note_reached(reports)
    for (subject, tests), calls in zip(lineup.subjects.items(), found, strict=True):
        evidence[subject].own = calls
        watcher.note_disturbed(evidence[subject], reports, tests)
    if lineup.is_apart:
        await asyncio.to_thread(_note_calls_through_others, lineup, versions, evidence, reports)
    for gathered, calls in zip(evidence.values(), found, strict=True):
        if calls.parted or not lineup.is_apart:
            gathered.tell()
    return reports


def _note_calls_through_others(
    lineup: Lineup, versions: Versions, evidence: dict[Target, Evidence], reports: Sequence[Report]
) -> None:
    """A function that no test calls, but through another changed one, is compared by the calls of that other."""
    found = {subject: gathered.own for subject, gathered in evidence.items() if gathered.own}
    uncalled = [
        subject for subject, calls in found.items() if not (calls.count or calls.crash or calls.reads_changed_file)
    ]
    if not uncalled:
        return
    logs = [log_of(report) for report in reports]
    unsettled = {test for calls in found.values() for test in calls.unsettled}
    for subject in uncalled:
        alike = [test for test in lineup.subjects[subject] if test not in unsettled]
        evidence[subject].through = OwnCalls(versions.compared, [log.of_tests(alike) for log in logs])


def _to_search(
    lineup: Lineup, versions: Versions, plan: SearchPlan, evidence: dict[Target, Evidence], may_run_untested: bool
) -> dict[Target, list[str]]:
    """The subjects that have anything to start from, each with the tests whose code is to be run step by step.

    Code that no test runs may use a real service with its real settings. So `may_run_untested` needs a sandbox with
    no way out, and otherwise only a docstring's examples are run.
    """
    found = {}
    for subject, gathered in evidence.items():
        tests = _tests_to_vary(lineup, subject, plan, gathered)
        is_given_some = plan.tries or lineup.witnesses_for(subject, plan.witnesses)
        has_examples = not lineup.is_apart or ">>>" in versions.compared.shared[str(subject)].text
        if len(lineup.revisions) > MAX_SEARCHED:
            gathered.no_search = gathered.no_search or Gap.TOO_MANY
        elif tests or is_given_some or (gathered.may_invent and (may_run_untested or has_examples)):
            found[subject] = tests
        else:
            gathered.no_search = gathered.no_search or Gap.NOTHING_TO_VARY
    return found


def _tests_to_vary(lineup: Lineup, subject: Target, plan: SearchPlan, evidence: Evidence) -> list[str]:
    """Some are needed even with no search: an object's state may show only through its methods and properties."""
    calls, tests = evidence.own, lineup.subjects[subject]
    needs_any = evidence.may_invent or bool(plan.tries)  # code to try may use any test's fixtures
    of_witnesses = [trial.home for trial in lineup.witnesses_for(subject, plan.witnesses) if "::" in trial.home]
    if calls is None:
        return tests_to_vary(of_witnesses, tests) if needs_any else []
    if plan.no_search is Gap.TESTS_FAIL:  # which the user is waiting to hear
        tests = []
    elif lineup.every_step_reaches or subject == CALLERS:  # no watched call need show what they differ in
        return tests_to_vary([*of_witnesses, *calls.unsettled], tests)
    elif not needs_any:
        tests = calls.tests_with_objects
    elif not lineup.is_apart:  # a run's tests include those that only set something up for the others
        tests = calls.tests
    return tests_to_vary([*of_witnesses, *calls.unsettled], tests)
