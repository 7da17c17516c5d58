"""`audition accept`."""

import dataclasses
from argparse import Namespace

from audition.cli import inputs
from audition.cli.progress import display
from audition.errors import Refusal
from audition.model.problems import NeedsFiles, NoTests
from audition.present import commits, problems
from audition.present.terminal import print_json, say, warn
from audition.service.checkout import Checkout
from audition.service.commits import accept as service
from audition.service.commits.prepare import Acceptance
from audition.service.editor import NoOpenFiles
from audition.settings import Settings


async def accept(arguments: Namespace) -> int:
    checkout = await inputs.checkout_at()
    run, name = inputs.run_and_candidate(checkout, arguments)
    if arguments.no_commit and (arguments.include or arguments.with_tests or arguments.message):
        raise Refusal(
            "--with, --with-tests and -m describe a commit, so they cannot go with --no-commit. Drop one side."
        )
    acceptance = Acceptance(
        run,
        service.choose(run, name),
        commit=not arguments.no_commit,
        include=tuple(map(checkout.relative, arguments.include)),
        with_tests=arguments.with_tests,
        message=arguments.message,
        agent=inputs.calling_agent(),
    )
    settings = inputs.settings_with_warnings_shown(checkout, run.path, arguments)
    try:
        await carry_out(checkout, acceptance, settings, arguments.json)
    except NoTests as refusal:
        if not run.is_review:
            raise
        # The usual advice names `--example`, which a review lacks.
        advice = "Write a test that calls it and review again, or commit it with git, with no record."
        raise Refusal(f"{problems.said(refusal.problem)} {advice}") from None
    except NeedsFiles as needs:
        if arguments.json or not inputs.can_ask():
            raise
        warn(problems.said(needs.problem))
        if not await inputs.agrees("Include them now?"):
            raise Refusal("Nothing was changed.") from None
        include = (*acceptance.include, *needs.problem.names)
        await carry_out(checkout, dataclasses.replace(acceptance, include=include), settings)
    return 0


async def carry_out(checkout: Checkout, acceptance: Acceptance, settings: Settings, as_json: bool = False) -> None:
    name, run = acceptance.candidate.id, acceptance.run
    warn(commits.starting(run, acceptance.candidate))
    differences = commits.differences(run, acceptance.candidate)
    warn(*differences)  # while there is still time for Ctrl-C
    with display(as_json) as shown:
        accepted = await service.accept(checkout, acceptance, settings, NoOpenFiles(), on_progress=shown.show_activity)
    assert accepted  # only in an editor can the change be undone before it is committed
    if as_json:
        warn(*commits.caveats(accepted))
        print_json(commits.document(accepted))
        return
    say(commits.headline(name, accepted), *(differences if run.is_review else ()), *commits.caveats(accepted))
    if accepted.uncommitted_tests:
        say("Commit them with git. Another time, `audition accept --with-tests` commits them with the change.")
    if not (run.stub or run.is_review):
        say(f"To see the text that it replaced: audition show {run.id} c0")
