"""`audition answer`, `refine` and `retry`: each makes a child of an earlier run."""

import re
from argparse import Namespace

from audition.cli import inputs
from audition.cli.progress import watching
from audition.cli.report import report
from audition.errors import Refusal
from audition.present.terminal import warn
from audition.sampling.sampler import Sampler
from audition.service.answering import answer as answering
from audition.service.answering.questions import Choice, question_in
from audition.service.editor import NoOpenFiles
from audition.service.runs import child as children
from audition.settings import MAX_SAMPLES


async def answer(arguments: Namespace) -> int:
    if arguments.run is None and re.fullmatch(r"r-\w+", arguments.group):
        raise Refusal(f"Say which outcome is right, or `neither`, or `any`: audition answer {arguments.group} ANSWER")
    async with inputs.kept_warm(await inputs.checkout_at()) as checkout:
        run = inputs.load_run(checkout, arguments.run)
        choice = Choice.of(arguments.group, arguments.expected, inputs.calling_agent())
        question, settings_for = question_in(run, arguments.difference), inputs.settings_under(arguments)
        with watching(checkout, arguments.json) as publish:
            answered = await answering.answer(checkout, run, question, choice, settings_for, NoOpenFiles(), publish)
        if answered.test_file and run.baseline and run.baseline.request.staged:
            warn(f"Added a test to {answered.test_file}. Stage it, so that the commit has it.")
        elif answered.test_file:
            warn(f"Added a test to {answered.test_file}.")
        return await report(checkout, answered.run, arguments.json)


async def refine(arguments: Namespace) -> int:
    checkout = await inputs.checkout_at()
    run = inputs.load_run(checkout, arguments.run)
    if not 0 < arguments.count <= MAX_SAMPLES:
        raise Refusal(f"-n must be from 1 to {MAX_SAMPLES}.")
    settings = inputs.settings_with_warnings_shown(checkout, run.path, arguments)
    name, words, agent = arguments.candidate, arguments.words, inputs.calling_agent()
    async with Sampler(settings) as sampler, inputs.kept_warm(checkout) as checkout:
        with watching(checkout, arguments.json) as publish:
            child = await children.refine(checkout, run, name, words, sampler, publish, arguments.count, agent)
        await report(checkout, child, arguments.json)
    revisions = child.candidates[len(run.candidates) :]
    return 0 if any(revision.passed for revision in revisions) else 1


async def retry(arguments: Namespace) -> int:
    async with inputs.kept_warm(await inputs.checkout_at()) as checkout:
        run = inputs.load_run(checkout, arguments.run)
        settings = inputs.settings_with_warnings_shown(checkout, run.path, arguments)
        scope = settings.scope if arguments.scope else None
        with watching(checkout, arguments.json) as publish:
            child = await children.retry(checkout, run, scope, settings, publish)
        return await report(checkout, child, arguments.json)
