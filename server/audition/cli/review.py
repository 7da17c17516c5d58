"""`audition review`."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from audition.cli import inputs
from audition.cli.commit_hook import keeping_edits
from audition.cli.progress import watching
from audition.cli.report import report
from audition.errors import Refusal
from audition.model.review import ReviewRequest
from audition.present import review_markup, reviews
from audition.present.terminal import say
from audition.service.checkout import Checkout
from audition.service.reviews import review as reviewing
from audition.service.workspace import IN_AN_ACCEPT


async def review(arguments: Namespace) -> int:
    if arguments.json + arguments.markdown + arguments.github > 1:
        raise Refusal("--json, --markdown and --github each take the whole of the output. Give one of them.")
    if arguments.staged and arguments.sources:
        raise Refusal("--staged is itself what to review, so it takes no SOURCE. Drop one of them.")
    checkout, folder = await inputs.checkout_at(), str(Path.cwd())
    if arguments.staged and not arguments.json and (why := await _why_a_commit_needs_none(checkout)):
        say(f"Not reviewed: {why}.")
        return 0
    _leave_pre_commits_environment()
    sources = ReviewRequest(tuple(arguments.sources), folder, arguments.base, arguments.strict, staged=arguments.staged)
    settings_for = inputs.settings_under(arguments)
    async with inputs.kept_warm(checkout) as checkout:
        spec = reviewing.ReviewSpec(checkout, sources, inputs.request_from(checkout, arguments), settings_for)
        async with keeping_edits(checkout.repo):
            with watching(checkout, arguments.json) as publish:
                finished = await reviewing.review(spec, publish)
        if arguments.summary:
            with arguments.summary.open("a", encoding="utf-8") as summary:
                summary.write(review_markup.markdown(finished))
        if arguments.markdown:
            say(review_markup.markdown(finished))
        elif arguments.github:
            say(*review_markup.annotations(finished), reviews.conclusion(finished))
        else:
            return await report(checkout, finished, arguments.json)
        inputs.mark_seen(checkout, finished)
        return 0 if finished.succeeded else 1


async def _why_a_commit_needs_none(checkout: Checkout) -> str | None:
    """Why the commit hook should let this commit through unreviewed, if it should."""
    if os.environ.get(IN_AN_ACCEPT):
        return "this commit is an accept, which runs the whole suite itself"
    return None if await checkout.repo.resolve("HEAD") else "a first commit has nothing to be compared with"


def _leave_pre_commits_environment() -> None:
    """The pre-commit framework activates the environment that it made for Audition, which is not the project's."""
    if os.environ.get("PRE_COMMIT") and Path(sys.prefix).name.startswith("py_env-"):
        active = os.environ.pop("VIRTUAL_ENV", sys.prefix)
        os.environ["PATH"] = os.environ["PATH"].removeprefix(f"{active}/bin{os.pathsep}")
