"""Run trials on this machine's cores."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from audition.evaluation.journal import Journal
from audition.evaluation.replay import Replay
from audition.evaluation.results import TaskResult
from audition.evaluation.scoring import run_trial
from audition.evaluation.task import LeftOut
from audition.evaluation.trial import Trial
from audition.model.run import Run
from audition.platform.system import cores
from audition.platform.tasks import together
from audition.sampling.sampler import Sampler
from audition.settings import Secret


async def run_locally(
    trials: Sequence[Trial],
    key: Secret | None,
    journal: Journal,
    finish: Callable[[Trial, TaskResult | LeftOut], None],
    publish: Callable[[Run], None],
) -> None:
    async def work_through(waiting: Iterator[Trial], sampler: Sampler, jobs: int) -> None:
        for trial in waiting:
            replay = Replay(sampler, journal.drawn[trial.key], functools.partial(journal.note_reply, trial.key))
            finish(trial, await run_trial(replace(trial, settings=replace(trial.settings, jobs=jobs)), replay, publish))

    # One procedure after the other, so that two models are never in memory together, nor slow each other down.
    for _, found in itertools.groupby(trials, key=lambda trial: trial.place):
        of_procedure = list(found)
        first, waiting = of_procedure[0], iter(of_procedure)
        jobs = first.settings.jobs or cores()
        # The embedded model uses every core for one task. A second task would wait for it, and so be timed wrongly.
        is_embedded = first.completions is None and first.settings.provider == "embedded"
        at_once = 1 if is_embedded else min(jobs, len(of_procedure))
        async with Sampler(replace(first.settings, api_key=key)) as sampler, together() as group:
            for _ in range(at_once):
                group.create_task(work_through(waiting, sampler, jobs // at_once))
