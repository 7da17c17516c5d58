"""`audition answer`, `refine` and `retry`: each makes a child of an earlier run."""

import re
from argparse import Namespace

from audition.cli import inputs, review
from audition.cli.progress import watching
from audition.cli.run import report, sampler_for
from audition.errors import Refusal
from audition.model.run import Run
from audition.present.terminal import warn
from audition.service.answering import answer as answering
from audition.service.checkout import Checkout
from audition.service.editor import NoOpenFiles
from audition.service.runs import child as children
from audition.settings import MAX_SAMPLES


async def answer(arguments: Namespace) -> int:
    checkout = await inputs.checkout_at()
    run = _run(checkout, arguments.run, arguments.group)
    choice = answering.Choice.of(arguments.group, arguments.expected, inputs.calling_agent())
    if run.baseline:
        return await review.answer(checkout, run, choice, arguments)
    settings = inputs.settings_with_warnings_shown(checkout, run.path, arguments)
    with watching(checkout, arguments.json) as show_progress:
        answered = await answering.answer(checkout, run, choice, settings, NoOpenFiles(), show_progress)
    if answered.test_file:
        warn(f"Added a test to {answered.test_file}.")
    return await report(checkout, answered.run, arguments.json)


async def refine(arguments: Namespace) -> int:
    checkout = await inputs.checkout_at()
    run = inputs.load_run(checkout, arguments.run)
    if not 0 < arguments.count <= MAX_SAMPLES:
        raise Refusal(f"-n must be from 1 to {MAX_SAMPLES}.")
    settings = inputs.settings_with_warnings_shown(checkout, run.path, arguments)
    async with sampler_for(settings) as sampler:
        with watching(checkout, arguments.json) as show_progress:
            name, words = arguments.candidate, arguments.words
            child = await children.refine(
                checkout, run, name, words, sampler, show_progress, arguments.count, inputs.calling_agent()
            )
    await report(checkout, child, arguments.json)
    return 0 if any(candidate.passed for candidate in child.candidates[len(run.candidates) :]) else 1


async def retry(arguments: Namespace) -> int:
    checkout = await inputs.checkout_at()
    run = inputs.load_run(checkout, arguments.run)
    settings = inputs.settings_with_warnings_shown(checkout, run.path, arguments)
    with watching(checkout, arguments.json) as show_progress:
        child = await children.retry(
            checkout, run, settings.scope if arguments.scope else None, settings, show_progress
        )
    return await report(checkout, child, arguments.json)


def _run(checkout: Checkout, name: str | None, group: str) -> Run:
    if name is None and re.fullmatch(r"r-\w+", group):
        raise Refusal(f"Say which group is right, or `neither`, or `any`: audition answer {group} GROUP")
    return inputs.load_run(checkout, name)
