"""Run many tests to their end, whatever one of them does to its process."""

import tempfile
import time
from collections.abc import Sequence

from msgspec.structs import replace

from audition.model.checks import Ending
from audition.platform.tasks import together
from audition.testing.running.job import MARKER, Job, Patience, Probe, Version
from audition.testing.running.report import Finished, Report, Uncollected
from audition.testing.running.runner import Runner

_RESTARTING_SECONDS = 60


async def survey(runner: Runner, version: Version, job: Job) -> Report:
    """Start again past any test that hangs or kills its process."""
    timeout = runner.project.settings.timeout
    patience = Patience(max(timeout, 10) if timeout else 60, renewed=True)
    give_up = time.monotonic() + (job.probe.seconds if job.probe else _RESTARTING_SECONDS)
    whole = last = await runner.tests(version, job, patience)
    while last.running:
        said = "did not finish" if last.exit.limit else "ended its process"
        whole.finished[last.running] = Finished(
            last.running, Ending.INTERRUPTED, hit=last.hits > last.hits_before, message=said
        )
        if (left := give_up - time.monotonic()) <= 0 or len(whole.finished) >= len(whole.collected or ()):
            break
        probe = replace(job.probe, seconds=left) if job.probe else None
        rest = replace(job, done=tuple(whole.finished), known=job.known or tuple(whole.collected or ()), probe=probe)
        whole.absorb(last := await runner.tests(version, rest, patience))
    if whole.collected is None:  # a conftest.py or a plugin failed, which takes every test with it
        marked = bool(whole.hits) or MARKER in whole.exit.output
        whole.uncollected[""] = Uncollected("", message=whole.last_words, detail=whole.exit.output, marked=marked)
    return whole


async def survey_suite(runner: Runner, version: Version, job: Job, probe: Probe, lanes: int) -> Report:
    """The whole suite, with its files shared out among `lanes` processes."""
    probe = replace(probe, claims=tempfile.mkdtemp(dir=runner.scratches.shared))
    jobs = (replace(job, first=probe.likely, probe=replace(probe, lane=str(lane))) for lane in range(lanes))
    async with together() as group:
        tasks = [group.create_task(survey(runner, version, own)) for own in jobs]
    return _merged([task.result() for task in tasks])


def _merged(parts: Sequence[Report]) -> Report:
    whole = next((part for part in parts if part.collected is not None), parts[0])
    # Ids can differ from process to process, so a file's names come from the one that ran it.
    ran_by = {file_of(test): part for part in parts for test in part.finished}
    places = {file: place for place, file in enumerate(dict.fromkeys(map(file_of, whole.collected or ())))}
    names = [test for part in parts for test in part.collected or () if ran_by.get(file_of(test), whole) is part]
    for part in parts:
        if part is not whole:
            whole.absorb(part)
    if whole.collected is not None:
        whole.collected = sorted(
            dict.fromkeys([*names, *whole.finished]), key=lambda test: places.get(file_of(test), len(places))
        )
    return whole


def file_of(test: str) -> str:
    return test.partition("::")[0]
