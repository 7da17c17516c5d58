"""Search a candidate by itself: run the user's code, look for crashes, and tell the surviving mutants from it."""

import asyncio
import contextlib
import dataclasses
import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from audition.behaviour.search.spreading import tests_to_vary
from audition.model.code import Target
from audition.model.progress import Meter
from audition.model.samples import Activity
from audition.platform.tasks import together
from audition.service.comparing.limits import is_contained
from audition.service.comparing.lineup import Lineup, SearchPlan
from audition.service.comparing.searching import started
from audition.service.comparing.versions import Versions
from audition.service.new_code.group_search import LEAST_SECONDS, Found, GroupSearch
from audition.service.new_code.subjects import Subjects
from audition.testing import marking
from audition.testing.running.runner import Runner
from audition.testing.running.version import Version

_DOING = "Trying the new code"
_OVERTIME = 15  # seconds. A mutant can keep a single batch of trials busy for minutes


async def search_alone(
    runner: Runner,
    subjects: Subjects,
    survivors: Sequence[int],
    plan: SearchPlan,
    found: Found,
    on_activity: Callable[[Activity], None],
) -> None:
    """`survivors` are the numbers of the mutants that have passed their tests."""
    if not (groups := _groups(subjects, survivors, plan, may_run_untested=is_contained(runner))):
        return
    varied = {lead: tests_to_vary(_new_among(subjects, lead), subjects.tests_of(lead)) for lead in groups}
    lineup = Lineup.apart([subjects.revision] * 2, varied, subjects.tested.job.known, runner.project.settings)
    lineup = replace(lineup, has_current=False, functions=[target for group in groups.values() for target in group])
    versions = Versions.of(lineup.revisions, lineup.functions, has_current=False)
    versions = dataclasses.replace(versions, compared=dataclasses.replace(versions.compared, is_alone=True))
    to_run = [versions.marked()[0], *([_with_entrances_marked(subjects, survivors)] if survivors else [])]
    meter = Meter(_DOING, "functions")
    on_activity(Activity(_DOING))
    async with started(runner, lineup, versions, to_run, plan, varied) as shared, together() as group:
        twin = group.create_task(shared.workers.start_the_twin()) if survivors else None
        plan.budget.seconds_left = max(plan.budget.seconds_left, LEAST_SECONDS)
        with plan.budget.spending() as deadline:
            for done, (lead, functions) in enumerate(groups.items()):
                share = (deadline - time.monotonic()) / (len(groups) - done)
                found.skipped.update(functions)
                if share > 0 or plan.tries:
                    search = GroupSearch(shared, subjects, functions, varied[lead], survivors, found)
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(None if plan.tries else share + _OVERTIME):
                            await search.run(min(shared.settings.compare_seconds, share))
                        found.skipped.difference_update(functions if share > 0 else ())
                    on_activity(meter.at(done + 1, len(groups)))
        if twin:
            twin.cancel()


def _new_among(subjects: Subjects, target: Target) -> list[str]:
    return [test for test in subjects.tests_of(target) if test in subjects.tested.new_tests]


def _groups(
    subjects: Subjects, survivors: Sequence[int], plan: SearchPlan, may_run_untested: bool
) -> dict[Target, list[Target]]:
    """The functions to search, by the one that leads them. A private one is reached through the public ones."""
    mutated = {subjects.mutants[number].function for number in survivors}
    new = {target for target in subjects.new if plan.tries or may_run_untested or subjects.tests_of(target)}
    due = sorted((t for t in subjects.functions if t in mutated | new), key=lambda t: (t.is_private, t not in mutated))
    groups: dict[Target, list[Target]] = {}
    for target in due:
        tests = set(subjects.tests_of(target))
        around = (lead for lead in groups if target.is_private and tests and tests <= set(subjects.tests_of(lead)))
        groups.setdefault(next(around, target), []).append(target)
    return groups


def _with_entrances_marked(subjects: Subjects, survivors: Sequence[int]) -> Version:
    """All that is needed of that version is whether a step ran a mutated function."""
    revision = subjects.switched(survivors)
    functions = dict.fromkeys(subjects.mutants[number].function for number in survivors)
    firsts = (marking.statements_of([function], revision)[0] for function in functions)
    return Version(revision, marking.positions_of(firsts))
