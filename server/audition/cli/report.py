"""Print a finished run, whichever command made it."""

from audition.cli import inputs
from audition.model.run import Run
from audition.present.document import run_document
from audition.present.terminal import print_json
from audition.service.checkout import Checkout


async def report(checkout: Checkout, run: Run, as_json: bool) -> int:
    """Gives the exit code."""
    inputs.mark_seen(checkout, run)
    if as_json:
        print_json(run_document(run))
    else:
        # Drawing takes rich, which is slow to import.
        from audition.cli.screen import print_run
        from audition.service.runs.circumstances import circumstances_of

        print_run(run, await circumstances_of(checkout, run))
    return 0 if run.succeeded else 1
