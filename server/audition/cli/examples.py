"""`audition examples`."""

import re
import shlex
from argparse import Namespace

from audition.cli import inputs
from audition.cli.progress import watching
from audition.cli.report import report
from audition.errors import Refusal
from audition.model.run import Request
from audition.present import questions
from audition.present.lines import Lines
from audition.present.terminal import print_json, say, warn
from audition.sampling.sampler import Sampler
from audition.service.answering import examples as service
from audition.service.answering.examples import Proposal
from audition.service.checkout import Checkout
from audition.service.editor import NoOpenFiles
from audition.service.runs.spec import RunSpec
from audition.settings import Settings


async def examples(arguments: Namespace) -> int:
    checkout, target = await inputs.locate_one(arguments.target)
    settings = inputs.settings_with_warnings_shown(checkout, target.path, arguments)
    if arguments.approve is not None:
        return await _approve(checkout, service.latest(checkout, target), arguments.approve, settings, arguments.json)
    request = Request(arguments.instruction, agent=inputs.calling_agent())
    async with Sampler(settings) as sampler:
        spec = RunSpec(checkout, (target,), request, settings, sampler)
        proposal = await service.propose(spec, Lines().show_activity, warn)
    numbered = list(enumerate(proposal.examples, 1))
    if arguments.json:
        rows = [
            {"number": n, "call": e.call, "result": e.result, "candidates": e.candidates, "current": e.current}
            for n, e in numbered
        ]
        print_json({"target": str(target), "examples": rows})
        return 0
    say("These results come from untested code. Approve only those that you know to be right.", "")
    say(*(f"{number:>3}  {questions.example(example)}" for number, example in numbered), "")
    if inputs.can_ask():
        warn("Which are right? Give their numbers, or nothing to stop:")
        if numbers := (await inputs.typed_line()).strip():
            return await _approve(checkout, proposal, numbers, settings, as_json=False)
    say(f"Next: audition examples {shlex.quote(str(target))} --approve NUMBERS")
    return 0


async def _approve(checkout: Checkout, proposal: Proposal, numbers: str, settings: Settings, as_json: bool) -> int:
    known = {str(number): example for number, example in enumerate(proposal.examples, 1)}
    chosen = list(dict.fromkeys(re.findall(r"[^\s,]+", numbers)))
    if unknown := [number for number in chosen if number not in known]:
        raise Refusal(f"There is no example {unknown[0]}. Give numbers from 1 to {len(known)}.")
    approved = [known[number] for number in chosen]
    with watching(checkout, as_json) as show_progress:
        answered = await service.approve(
            checkout, proposal, approved, settings, NoOpenFiles(), show_progress, agent=inputs.calling_agent()
        )
    warn(f"Added the examples to {answered.test_file}.")
    return await report(checkout, answered.run, as_json)
