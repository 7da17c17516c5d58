"""`audition review`, and what `show` and `answer` do with one."""

import contextlib
import functools
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from audition.cli import inputs
from audition.errors import Refusal
from audition.model.review import ReviewRequest
from audition.model.run import Run
from audition.present import review_markup, reviews
from audition.present.document import run_document
from audition.present.escape import one_line
from audition.present.terminal import print_json, say, warn
from audition.service.checkout import Checkout
from audition.service.editor import NoOpenFiles
from audition.service.reviews import answer as answering
from audition.service.reviews import review as reviewing
from audition.service.runs.answer import Choice
from audition.service.runs.progress import Publish


async def review(arguments: Namespace) -> int:
    if arguments.json + arguments.markdown + arguments.github > 1:
        raise Refusal("--json, --markdown and --github each take the whole of the output. Give one of them.")
    checkout = await inputs.checkout_at()
    sources = ReviewRequest(tuple(arguments.sources), str(Path.cwd()), arguments.base, arguments.strict)
    settings_for = functools.partial(inputs.settings_for, checkout, arguments=arguments)
    spec = reviewing.ReviewSpec(checkout, sources, inputs.request_from(checkout, arguments), settings_for)
    with _watching(arguments) as publish:
        finished = await reviewing.review(spec, publish)
    if arguments.markdown:
        say(review_markup.markdown(finished))
    elif arguments.github:
        say(*review_markup.annotations(finished), reviews.conclusion(finished))
    else:
        report(finished, arguments.json)
    return int(not finished.clear)


async def answer(checkout: Checkout, run: Run, choice: Choice, arguments: Namespace) -> int:
    settings_for = functools.partial(inputs.settings_for, checkout, arguments=arguments)
    with _watching(arguments) as publish:
        answered = await answering.answer(checkout, run, choice, settings_for, NoOpenFiles(), publish)
    warn(*(f"Added a test to {path}." for path in filter(None, [answered.test_file])))
    report(answered.run, arguments.json)
    return int(not answered.run.clear)


def report(finished: Run, as_json: bool) -> None:
    if as_json:
        print_json(run_document(finished))
    else:
        from audition.cli.review_screen import print_review

        print_review(finished)


@contextlib.contextmanager
def _watching(arguments: Namespace) -> Iterator[Publish]:
    """Progress on stderr: a live list on a terminal, and otherwise a line for each finding as it comes."""
    if sys.stderr.isatty() and not arguments.json:
        from audition.cli.review_screen import live_review

        with live_review() as show_progress:
            yield show_progress
        return
    told: set[str] = set()

    def tell(run: Run) -> None:
        verdicts = (f"{own.id} {own.outcome.verdict}" for own in run.candidates if own.outcome and own.outcome.total)
        found = (
            f"{c.id} {f.target} differs"
            for c in run.candidates
            if c.review
            for f in c.review.functions
            if f.differences
        )
        for line in (*([run.activity.text] if run.activity else []), *verdicts, *found):
            if line not in told:
                told.add(line)
                warn(one_line(line))

    yield tell
