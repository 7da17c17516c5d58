"""`audition run` and `audition show`."""

import contextlib
import dataclasses
import shlex
import sys
from argparse import Namespace
from collections.abc import AsyncIterator, Callable, Iterator

import msgspec

from audition.cli import inputs
from audition.errors import Refusal
from audition.model.problems import NoTests
from audition.model.run import Run
from audition.model.samples import Prompt
from audition.present import diff, problems, words
from audition.present.document import run_document
from audition.present.terminal import print_json, say, warn
from audition.sampling.sampler import Sampler
from audition.service.runs.generate import generate, preview
from audition.service.runs.spec import RunSpec
from audition.service.warm_pool import WarmPool
from audition.settings import Settings

_IDLE_SECONDS = 600  # for the embedded model and the test processes; the command closes both long before


async def run(arguments: Namespace) -> int:
    checkout, targets = await inputs.locate(arguments.targets)
    settings, warnings = inputs.settings_for(checkout, targets[0].path, arguments)
    spec = RunSpec(checkout, targets, inputs.request_from(checkout, arguments), settings, notices=warnings)
    if arguments.show_prompt:
        _print_prompt(await preview(spec), arguments.json)
        return 0

    given = contextlib.nullcontext(inputs.read_replies(arguments.candidates)) if arguments.candidates else None
    # Holding the test processes in a pool lets the result be printed before they are wound down.
    async with given or sampler_for(settings) as source, contextlib.aclosing(WarmPool(_IDLE_SECONDS)) as warm_pool:
        spec = dataclasses.replace(spec, checkout=dataclasses.replace(checkout, warm_pool=warm_pool), source=source)
        with watching(arguments.json) as show_progress:
            try:
                finished = await generate(spec, show_progress)
            except NoTests as why:
                propose = f"Or have some proposed: audition examples {shlex.quote(str(targets[0]))}"
                raise Refusal(f"{problems.refusal(why)} {propose}") from None
        return report(finished, arguments.json)


def _print_prompt(prompt: Prompt, as_json: bool) -> None:
    if as_json:
        print_json(msgspec.to_builtins(prompt))
    else:
        say(*(f"[{message.role}]\n{message.content}\n" for message in prompt.messages))
        say(*([f"[assistant, to be continued]\n{prompt.prefill}"] if prompt.prefill else []))


async def show(arguments: Namespace) -> int:
    found, name = inputs.run_and_candidate(await inputs.checkout_at(), arguments)
    if name == "c0" and not found.baseline:
        if arguments.json:
            print_json({**run_document(found), "candidate": {"id": name, "source": found.original_text}})
        else:
            say(found.original_text.removesuffix("\n"))
    elif name:
        candidate = found.candidate(name)
        if arguments.json:
            texts = {
                "reply": candidate.origin.reply.text,
                "diff": diff.unified(candidate),
                "output": diff.test_output(candidate),
            }
            print_json({**run_document(found), "candidate": {"id": name, **texts}})
        elif found.baseline:
            from audition.cli.review_screen import print_reviewed

            print_reviewed(candidate)
        else:
            from audition.cli.screen import print_candidate

            print_candidate(found, candidate)
    elif found.baseline:
        from audition.cli import review

        review.report(found, arguments.json)
    else:
        report(found, arguments.json, notices=True)
    return 0


def report(finished: Run, as_json: bool, notices: bool = False) -> int:
    if as_json:
        print_json(run_document(finished))
    else:
        from audition.cli.screen import print_run

        print_run(finished, notices=notices)
    return 0 if finished.passing else 1


@contextlib.contextmanager
def watching(as_json: bool) -> Iterator[Callable[[Run], None]]:
    """Progress on stderr: a live table on a terminal, and otherwise a line for each thing that happens."""
    if sys.stderr.isatty() and not as_json:
        from audition.cli.screen import live_table

        with live_table() as show_progress:
            yield show_progress
        return
    told: set[str] = set()

    def tell(progress: Run) -> None:
        judged = (
            f"{c.id} {c.outcome.verdict} {words.score(c.outcome)}".strip() for c in progress.candidates if c.outcome
        )
        for line in (*progress.notices, *([progress.activity.text] if progress.activity else []), *judged):
            if line not in told:
                told.add(line)
                warn(line)

    yield tell


@contextlib.asynccontextmanager
async def sampler_for(settings: Settings) -> AsyncIterator[Sampler]:
    sampler = Sampler(settings, keep_loaded=_IDLE_SECONDS)
    try:
        yield sampler
    finally:
        await sampler.close()
