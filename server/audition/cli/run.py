"""`audition run` and `audition show`."""

import contextlib
import dataclasses
import shlex
from argparse import Namespace
from collections.abc import AsyncIterator

import msgspec

from audition.cli import inputs
from audition.cli.progress import watching
from audition.errors import Refusal
from audition.model.problems import NoTests
from audition.model.run import Run
from audition.model.samples import Prompt
from audition.present import problems
from audition.present.document import candidate_document, run_document
from audition.present.terminal import print_json, say
from audition.sampling.sampler import Sampler
from audition.service.checkout import Checkout
from audition.service.runs.circumstances import circumstances_of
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
        with watching(checkout, arguments.json) as show_progress:
            try:
                finished = await generate(spec, show_progress)
            except NoTests as why:
                propose = f"Or have some proposed: audition examples {shlex.quote(str(targets[0]))}"
                raise Refusal(f"{problems.refusal(why)} {propose}") from None
        return await report(checkout, finished, arguments.json)


def _print_prompt(prompt: Prompt, as_json: bool) -> None:
    if as_json:
        print_json(msgspec.to_builtins(prompt))
    else:
        say(*(f"[{message.role}]\n{message.content}\n" for message in prompt.messages))
        say(*([f"[assistant, to be continued]\n{prompt.prefill}"] if prompt.prefill else []))


async def show(arguments: Namespace) -> int:
    checkout = await inputs.checkout_at()
    found, name = inputs.run_and_candidate(checkout, arguments)
    if name is None:
        await report(checkout, found, arguments.json)
        return 0
    inputs.mark_seen(checkout, found)
    if arguments.json:
        print_json(candidate_document(found, name))
    elif name == "c0" and not found.baseline:
        say(found.original_text.removesuffix("\n"))
    else:
        from audition.cli.screen import print_candidate

        print_candidate(found, found.candidate(name))
    return 0


async def report(checkout: Checkout, finished: Run, as_json: bool) -> int:
    """Print a run or a review, and give its exit code."""
    inputs.mark_seen(checkout, finished)
    if as_json:
        print_json(run_document(finished))
    else:
        from audition.cli import screen

        if finished.baseline:
            screen.print_review(finished)
        else:
            screen.print_run(finished, await circumstances_of(checkout, finished))
    return 0 if (finished.clear if finished.baseline else finished.passing) else 1


@contextlib.asynccontextmanager
async def sampler_for(settings: Settings) -> AsyncIterator[Sampler]:
    sampler = Sampler(settings, keep_loaded=_IDLE_SECONDS)
    try:
        yield sampler
    finally:
        await sampler.close()
