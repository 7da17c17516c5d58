"""`audition review`, and what `answer` does with one."""

import functools
from argparse import Namespace
from pathlib import Path

from audition.cli import inputs
from audition.cli.progress import watching
from audition.cli.run import report
from audition.errors import Refusal
from audition.model.review import ReviewRequest
from audition.model.run import Run
from audition.present import review_markup, reviews
from audition.present.terminal import say, warn
from audition.service.checkout import Checkout
from audition.service.editor import NoOpenFiles
from audition.service.reviews import answer as answering
from audition.service.reviews import review as reviewing
from audition.service.runs.answer import Choice


async def review(arguments: Namespace) -> int:
    if arguments.json + arguments.markdown + arguments.github > 1:
        raise Refusal("--json, --markdown and --github each take the whole of the output. Give one of them.")
    checkout = await inputs.checkout_at()
    sources = ReviewRequest(tuple(arguments.sources), str(Path.cwd()), arguments.base, arguments.strict)
    settings_for = functools.partial(inputs.settings_for, checkout, arguments=arguments)
    spec = reviewing.ReviewSpec(checkout, sources, inputs.request_from(checkout, arguments), settings_for)
    with watching(checkout, arguments.json) as publish:
        finished = await reviewing.review(spec, publish)
    if arguments.markdown:
        say(review_markup.markdown(finished))
    elif arguments.github:
        say(*review_markup.annotations(finished), reviews.conclusion(finished))
    else:
        await report(checkout, finished, arguments.json)
    return int(not finished.clear)


async def answer(checkout: Checkout, run: Run, choice: Choice, arguments: Namespace) -> int:
    settings_for = functools.partial(inputs.settings_for, checkout, arguments=arguments)
    with watching(checkout, arguments.json) as publish:
        answered = await answering.answer(checkout, run, choice, settings_for, NoOpenFiles(), publish)
    warn(*(f"Added a test to {path}." for path in filter(None, [answered.test_file])))
    return await report(checkout, answered.run, arguments.json)
