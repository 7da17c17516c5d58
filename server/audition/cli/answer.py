"""`audition answer` and `audition refine`: each makes a child of an earlier run."""

import re
from argparse import Namespace

from audition.cli import inputs
from audition.cli.run import report, sampler_for, watching
from audition.errors import Refusal
from audition.model.run import Run
from audition.present.terminal import warn
from audition.service.checkout import Checkout
from audition.service.runs import answer as workflow
from audition.service.runs import user_tests
from audition.service.runs.refine import refine as refined
from audition.settings import MAX_SAMPLES


async def answer(arguments: Namespace) -> int:
    checkout = await inputs.checkout_at()
    run, pick = _run(checkout, arguments.run, arguments.group), arguments.group
    pick = pick.lower() if pick.lower() in (workflow.NEITHER, workflow.ANY) else pick.upper()
    choice = workflow.Choice(pick, arguments.expected)
    settings = inputs.settings_with_warnings_shown(checkout, run.target.path, arguments)
    if edit := workflow.edit_for(checkout, run, choice):
        user_tests.require_writable(checkout, edit)
    with watching(arguments.json) as show_progress:
        child = await workflow.rerun(checkout, run, choice, edit, settings, show_progress)
    if edit:  # only now, so that a refusal leaves the file as it was
        user_tests.write(checkout, edit)
        warn(f"Added a test to {edit.path}.")
    return report(child, arguments.json)


async def refine(arguments: Namespace) -> int:
    checkout = await inputs.checkout_at()
    run = checkout.store.load(arguments.run)
    if not 0 < arguments.count <= MAX_SAMPLES:
        raise Refusal(f"-n must be from 1 to {MAX_SAMPLES}.")
    settings = inputs.settings_with_warnings_shown(checkout, run.target.path, arguments)
    async with sampler_for(settings) as sampler:
        with watching(arguments.json) as show_progress:
            name, words = arguments.candidate, arguments.words
            child = await refined(checkout, run, name, words, sampler, show_progress, arguments.count)
    report(child, arguments.json)
    return 0 if any(candidate.passed for candidate in child.candidates[len(run.candidates) :]) else 1


def _run(checkout: Checkout, name: str | None, group: str) -> Run:
    if name is None and re.fullmatch(r"r-\w+", group):
        raise Refusal(f"Say which group is right, or `neither`, or `any`: audition answer {group} GROUP")
    return checkout.store.load(name)
