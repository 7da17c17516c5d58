"""`audition show`."""

from argparse import Namespace

from audition.cli import inputs
from audition.cli.report import report
from audition.cli.screen import print_candidate
from audition.present.document import candidate_document
from audition.present.terminal import print_json, say


async def show(arguments: Namespace) -> int:
    checkout = await inputs.checkout_at()
    run, name = inputs.run_and_candidate(checkout, arguments)
    if name is None:
        await report(checkout, run, arguments.json)
        return 0
    inputs.mark_seen(checkout, run)
    if arguments.json:
        print_json(candidate_document(run, name))
    elif name == "c0" and run.originals:
        say(run.original_text.removesuffix("\n"))
    else:
        print_candidate(run, run.candidate(name))
    return 0
