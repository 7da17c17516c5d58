"""Run many tests to their end, whatever one of them does to its process."""

import math
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace

from audition.guest.audition_guest.messages import MARKER, Budget, Finished, Job, Probe, Uncollected
from audition.model.checks import Ending
from audition.model.test_id import TestId
from audition.platform.launch import Limit
from audition.platform.sandbox import Sandbox
from audition.platform.tasks import together
from audition.testing.running.deadline import GRACE_SECONDS, OnResult
from audition.testing.running.report import Report
from audition.testing.running.runner import Runner
from audition.testing.running.version import Timeout, Version

TEST_SECONDS = 60
UNLIMITED_SECONDS = 10**9
DID_NOT_FINISH = "did not finish"  # the message of a test that was stopped for taking too long
_RESTARTING_SECONDS = 60


async def survey(
    runner: Runner,
    version: Version,
    job: Job,
    timeout: Timeout | None = None,
    on_result: OnResult | None = None,
    most_hangs: int | None = None,
) -> Report:
    """Start again past any test that hangs or kills its process: for a minute, or else until `most_hangs` have hung."""
    timeout = timeout or usual_timeout(runner)
    started, hangs = time.monotonic(), 0
    whole = last = await runner.tests(version, job, timeout, on_result=on_result)
    restarting_seconds = math.inf if most_hangs else _RESTARTING_SECONDS
    give_up = started + job.probe.seconds if job.probe else time.monotonic() + restarting_seconds
    while stuck := last.running:
        is_out_of_budget = stuck.seconds_left is not None and stuck.seconds_left + GRACE_SECONDS < timeout.seconds
        if last.exit.limit is Limit.TIME and is_out_of_budget:
            whole.cut_short, whole.out_of_time = stuck, True
        else:
            said = DID_NOT_FINISH if last.exit.limit else "ended its process"
            whole.finished[stuck.test] = Finished(
                stuck.test, Ending.INTERRUPTED, hit=last.hits > stuck.hits, message=said
            )
            if last.exit.limit:
                hangs += 1
        if hangs == most_hangs or (rest := _rest(job, whole, give_up - time.monotonic())) is None:
            break
        whole.absorb(last := await runner.tests(version, rest, timeout, on_result=on_result))
    if whole.collected is None:  # a conftest.py or a plugin failed, which takes every test with it
        marked = bool(whole.hits) or MARKER in whole.exit.output
        whole.uncollected[""] = Uncollected("", message=whole.last_words, detail=whole.exit.output, marked=marked)
    return whole


def usual_timeout(runner: Runner) -> Timeout:
    """For each test."""
    seconds = runner.project.settings.timeout
    return Timeout(max(seconds, 10) if seconds else TEST_SECONDS, renewed=True)


async def survey_suite(
    runner: Runner,
    version: Version,
    job: Job,
    probe: Probe,
    lanes: int,
    most_hangs: int | None = None,
    on_result: OnResult | None = None,
) -> Report:
    """The whole suite, with its files shared out among `lanes` processes."""
    lanes = 1 if runner.takes_turns else lanes
    claiming = replace(probe, claims=tempfile.mkdtemp(dir=runner.scratches.shared))
    counts: dict[int, tuple[int, int]] = {}

    async def run_lane(lane: int) -> Report:
        def count(passed: int, ended: int, total: int) -> None:  # each lane collects them all
            counts[lane] = passed, ended
            if on_result:
                all_passed, all_ended = map(sum, zip(*counts.values(), strict=True))
                on_result(all_passed, all_ended, total)

        share = replace(job, probe=replace(claiming, lane=str(lane)))
        return await survey(runner, version, share, on_result=count, most_hangs=most_hangs)

    async with together() as group:
        tasks = [group.create_task(run_lane(lane)) for lane in range(lanes)]
    whole = _merged([task.result() for task in tasks])
    if whole.service_used and runner.project.sandbox is not Sandbox.BUBBLEWRAP:  # which has a network of its own
        runner.takes_turns = True
        if lanes > 1 and any(not (whole.finished[test].hit or whole.finished[test].marked) for test in whole.broken):
            # The lanes may have disturbed each other.
            return await survey_suite(runner, version, job, probe, 1, most_hangs, on_result)
    return whole


def _rest(job: Job, so_far: Report, seconds: float) -> Job | None:
    """The job for the next process, if anything is left to do."""
    left = set(so_far.collected or ()) - set(so_far.finished)
    budget = job.budget and _remaining(job.budget, so_far)
    if budget and not budget.seconds and not budget.required_files:
        so_far.out_of_time = True
        left &= set(budget.required)
    if seconds <= 0 or not left:
        return None
    probe = job.probe and replace(job.probe, seconds=seconds)
    return replace(
        job, done=(*job.done, *so_far.finished), known=job.known or so_far.collected or (), probe=probe, budget=budget
    )


def _remaining(budget: Budget, so_far: Report) -> Budget:
    required = set(budget.required)
    spent = sum(end.seconds for test, end in so_far.finished.items() if test not in required)
    return replace(budget, seconds=0 if so_far.cut_short else max(0, budget.seconds - spent))


def _merged(parts: Sequence[Report]) -> Report:
    def file_of(test: str) -> str:
        return TestId.of(test).file

    whole = next((part for part in parts if part.collected is not None), parts[0])
    # Ids can differ from process to process, so a file's ids come from the one that ran it.
    ran_by = {file_of(test): part for part in parts for test in part.finished}
    places = {file: place for place, file in enumerate(dict.fromkeys(map(file_of, whole.collected or ())))}
    ids = [test for part in parts for test in part.collected or () if ran_by.get(file_of(test), whole) is part]
    for part in parts:
        if part is not whole:
            whole.absorb(part)
    if whole.collected is not None:
        every = dict.fromkeys([*ids, *whole.finished])
        whole.collected = tuple(sorted(every, key=lambda test: places.get(file_of(test), len(places))))
    return whole
