"""`audition accept`."""

import dataclasses
import sys
from argparse import Namespace

from audition.cli import inputs
from audition.errors import Refusal
from audition.present.terminal import print_json, say, warn
from audition.present.words import counted
from audition.service.checkout import Checkout
from audition.service.commits import accept as workflow
from audition.service.commits.accept import Acceptance
from audition.service.commits.proof import NeedsFiles
from audition.settings import Settings


async def accept(arguments: Namespace) -> int:
    checkout = await inputs.checkout_at()
    run, name = inputs.run_and_candidate(checkout, arguments)
    if arguments.no_commit and (arguments.include or arguments.message):
        raise Refusal("--with and -m describe a commit, so they cannot go with --no-commit. Drop one or the other.")
    include = tuple(map(checkout.relative, arguments.include))
    acceptance = Acceptance(run, workflow.choose(run, name), not arguments.no_commit, include, arguments.message)
    settings = inputs.settings_with_warnings_shown(checkout, run.target.path, arguments)
    try:
        await carry_out(checkout, acceptance, settings, arguments.json)
    except NeedsFiles as needs:
        if arguments.json or not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        warn(str(needs), "Include them now? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Refusal("Nothing was changed.") from None
        await carry_out(checkout, dataclasses.replace(acceptance, include=(*include, *needs.paths)), settings)
    return 0


async def carry_out(checkout: Checkout, acceptance: Acceptance, settings: Settings, as_json: bool = False) -> None:
    name, run = acceptance.candidate.id, acceptance.run
    warn(f"Testing {name} again, in a fresh process")
    prepared = await workflow.prepare(checkout, acceptance, settings)
    warn(*prepared.notices)
    commit = await workflow.finish(checkout, prepared, workflow.edited(checkout, prepared))
    if as_json:
        print_json({"commit": commit, "replaced": str(prepared.kept)})
        return
    passed = f"{counted(prepared.tests, 'test')} passed"
    say(f"Committed {name} as {commit[:7]}: {passed}." if commit else f"Applied {name} to {run.target.path}: {passed}.")
    if not run.stub:
        say(f"To see the text that it replaced: audition show {run.id} c0")
