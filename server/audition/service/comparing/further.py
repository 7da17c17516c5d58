"""Go on looking for differences in a run that has finished, while a person reads it."""

import itertools
import time

from msgspec.structs import replace

from audition.behaviour.groups import agree, distinct_programs
from audition.behaviour.ranking import recommend
from audition.model.agreement import Agreement, Observation
from audition.model.run import Run, State
from audition.sampling.sampler import Sampler
from audition.service.checking.progress import Publish
from audition.service.checkout import Checkout
from audition.service.comparing.comparison import compare
from audition.service.comparing.limits import may_invent
from audition.service.runs.child import spec_for_child
from audition.service.workspace import open_workspace
from audition.settings import Settings

_STEADY_REPORTS = 3  # in a row, with the same first witness


def could_find_more(run: Run) -> bool:
    """Whether a search was made, and some two versions have not been told apart."""
    if run.state is not State.DONE or not (run.agreement and run.agreement.inputs > run.agreement.calls):
        return False
    programs = [candidate.id for candidate in distinct_programs(run)]
    groups = [run.agreement.group_of(name) for name in programs]
    is_like_current = not run.stub and not all(map(run.agreement.differences.get, programs))
    return is_like_current or any(one == other for one, other in itertools.combinations(groups, 2))


async def look_further(checkout: Checkout, run: Run, settings: Settings, sampler: Sampler, publish: Publish) -> None:
    """The kept run gains what is found. Nothing is done if the project has changed since, or the run's verdicts."""
    spec, store = spec_for_child(checkout, run, settings, sampler), checkout.store

    reports: list[Observation] = []

    def tell(seen: Observation) -> None:
        """A question stays once it is on the screen, so a witness that is still being made smaller is held back."""
        reports[:] = [*reports[1 - _STEADY_REPORTS :], seen]
        if len({tuple(finding.call for finding in report.findings[:1]) for report in reports}) == 1:
            keep(seen)

    def keep(seen: Observation, is_last: bool = False) -> None:
        kept = store.find(run.id)
        if not (kept and kept.agreement and _passing(kept) == _passing(run)):
            return
        found = improved(kept.agreement, agree(kept, seen, kept.agreement))
        if is_last and seen.obstacle:
            found = replace(found or kept.agreement, obstacle=seen.obstacle)
        if found:
            kept = replace(kept, agreement=found)
            store.save(kept := replace(kept, recommended=recommend(kept)))
            publish(kept)

    async with open_workspace(checkout, spec.path, spec.settings) as workspace:
        checker = await workspace.checker(spec.parsed, spec.request)
        if workspace.snapshot.tree == run.tree and may_invent((await checker.tests_for(None)).runner):
            try:
                await compare(spec, checker, run, tell, seed=time.time_ns())
            finally:  # a difference that was held back must not be lost to a cancel
                for last in reports[-1:]:
                    keep(last, is_last=True)


def improved(shown: Agreement, found: Agreement) -> Agreement | None:
    """What to show instead, if `found` adds something. A search can end at a difference after very few inputs."""
    # The earlier witnesses are tried again first. Until they have been, less is known than is on the screen.
    is_as_fine = all(len({shown.group_of(name) for name in members}) == 1 for members in found.groups.values())
    if not (found.inputs and is_as_fine and found.differences.keys() >= shown.differences.keys()):
        return None
    parts_more = len(found.groups) > len(shown.groups) or len(found.differences) > len(shown.differences)
    # Later reports of such a search bring smaller witnesses.
    has_other_witnesses = bool(found.witnesses) and found.witnesses != shown.witnesses
    is_news = parts_more or has_other_witnesses or found.inputs > shown.inputs
    return replace(found, inputs=max(found.inputs, shown.inputs)) if is_news else None


def _passing(run: Run) -> list[str]:
    return [candidate.id for candidate in run.passing]
