"""Evidence that an edit can neither leave anything for the tests that never run it, nor find what those leave."""

import asyncio
import dataclasses
import json
import logging
from collections.abc import Sequence

import msgspec

from audition.guest.audition_guest.messages import Isolation, Job
from audition.model.code import Revision, Target
from audition.platform.tasks import together
from audition.python.locate import read_module
from audition.python.text import decode
from audition.testing.mapping.narrowing import Narrowed
from audition.testing.reviewing.trees import ReviewedTrees
from audition.testing.running.runner import Runner
from audition.testing.running.version import Timeout, Version

_TRACING_SLOWS = 4
_LEAST_SECONDS = 0.1  # what two more runs cost, however quick their tests are
_SILENT_SECONDS = 5
_log = logging.getLogger(__name__)


async def is_isolated(runner: Runner, narrowed: Narrowed, trees: ReviewedTrees, edited: Sequence[Target]) -> bool:
    """In the chosen tests, both forms must give the same results, and touch nothing that outlives a test.

    False too where the other tests take less time than finding that out would.
    """
    has_children = any(narrowed.map.tests[test].is_unseen for test in narrowed.tests or ())
    if has_children or not narrowed.is_a_small_part(_LEAST_SECONDS):
        return False
    job = dataclasses.replace(narrowed.job(Job()), task="isolation")
    timeout = Timeout(_SILENT_SECONDS + _TRACING_SLOWS * narrowed.chosen_seconds, renewed=True)
    async with together() as group:
        sides = [group.create_task(_seen(runner, code, edited, job, timeout)) for code in (trees.base, trees.candidate)]
    before, after = (side.result() for side in sides)
    if doubt := _doubt(before, after, narrowed.tests_running(edited)):
        _log.debug("The edit may share state with other tests: %s", doubt)
        return False
    return not await asyncio.to_thread(narrowed.is_any_set, {*before.names, *after.names})


def _doubt(before: Isolation, after: Isolation, expected: set[str]) -> str:
    if before.doubt or after.doubt:
        return before.doubt or after.doubt
    if missed := expected.difference(after.tests):
        return f"{min(missed)} calls it only after other tests"
    return "its results differ" if before.calls != after.calls else ""


async def _seen(runner: Runner, code: Revision, edited: Sequence[Target], job: Job, timeout: Timeout) -> Isolation:
    spans = []
    for target in edited:
        module = read_module(target.path, decode(code.files[target.path] or b"", target.path))
        function = module.functions[target.name]
        spans.append((target.path, function.start + 1, function.end))
    report = await runner.tests(Version(code), job, timeout, json.dumps(spans).encode())
    if report.status is None or not report.answer:
        return Isolation("its tests did not end")
    if report.source_read:
        return Isolation("a test reads its text, which Python then keeps")
    return msgspec.json.decode(report.answer, type=Isolation)
