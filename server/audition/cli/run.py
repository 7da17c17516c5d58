"""`audition run`."""

import contextlib
import dataclasses
import shlex
from argparse import Namespace

import msgspec

from audition.cli import inputs
from audition.cli.progress import watching
from audition.cli.report import report
from audition.errors import Refusal
from audition.model.problems import NoTests
from audition.model.samples import Prompt
from audition.present import problems
from audition.present.terminal import print_json, say
from audition.sampling.sampler import Sampler
from audition.service.runs.generate import generate, preview
from audition.service.runs.spec import RunSpec


async def run(arguments: Namespace) -> int:
    checkout, targets = await inputs.locate(arguments.targets)
    settings, warnings = inputs.settings_for(checkout, targets[0].path, arguments)
    spec = RunSpec(checkout, targets, inputs.request_from(checkout, arguments), settings, notices=warnings)
    if arguments.show_prompt:
        _print_prompt(await preview(spec), arguments.json)
        return 0

    given = contextlib.nullcontext(inputs.read_replies(arguments.candidates)) if arguments.candidates else None
    async with given or Sampler(settings) as source, inputs.kept_warm(checkout) as checkout:
        with watching(checkout, arguments.json) as publish:
            try:
                finished = await generate(dataclasses.replace(spec, checkout=checkout, source=source), publish)
            except NoTests as why:
                propose = f"Or have some proposed: audition examples {shlex.quote(str(targets[0]))}"
                raise Refusal(f"{problems.refusal(why)} {propose}") from None
        return await report(checkout, finished, arguments.json)


def _print_prompt(prompt: Prompt, as_json: bool) -> None:
    if as_json:
        print_json(msgspec.to_builtins(prompt))
        return
    say(*(f"[{message.role}]\n{message.content}\n" for message in prompt.messages))
    if prompt.prefill:
        say(f"[assistant, to be continued]\n{prompt.prefill}")
