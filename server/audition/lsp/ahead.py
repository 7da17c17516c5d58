"""What is done in the background after a run: a further search, the whole suite, and the rest of the tests' map."""

from collections.abc import Callable
from pathlib import Path

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp.advice import explain
from audition.lsp.background import Job, Kind, Work
from audition.lsp.call import Call
from audition.lsp.names import Name
from audition.model.problems import Blocked, Code, Problem
from audition.model.run import Run
from audition.model.samples import Activity
from audition.present import problems
from audition.present.escape import one_line
from audition.service.commits.accept import confirm_ahead
from audition.service.comparing.further import could_find_more, look_further
from audition.service.mapping import map_further


def search(call: Call, run: Run, is_quiet: bool) -> None:
    session, state = call.session, call.state

    def publish(updated: Run) -> None:
        if (shown := state.run) and shown.id == run.id:
            state.show(updated)
            session.announce()
            if updated.recommended != shown.recommended:
                confirm(call, updated, is_quiet)

    async def job() -> None:
        checkout, usual = await call.checkout_and_settings()
        # Nobody has asked for a model in a review.
        sampler = None if run.is_review else await session.sampler(usual, state)
        await look_further(checkout, run, await session.settings_under(state.uri), publish, sampler)

    if could_find_more(run):
        begin = _logged(call, job, "Stopped looking for differences")
        session.background.add(Job(Kind.SEARCH, begin, run.id, lambda: session.is_current(state, run)))


def confirm(call: Call, run: Run, is_quiet: bool = False) -> None:
    """Run the whole suite with the recommended candidate, so that its accept need not."""
    session, state, name = call.session, call.state, run.recommended

    def show_to_a_waiting_accept(activity: Activity) -> None:
        if state.task and state.doing.become(activity.text):
            session.announce()

    async def job() -> None:
        checkout, settings = await call.checkout_and_settings()
        try:
            suite = await confirm_ahead(checkout, run, settings, session.confirmations, show_to_a_waiting_accept)
        except Blocked as refusal:
            if refusal.problem.code is Code.OVERRULED:
                await overruled(call, run, refusal.problem, is_quiet)
            raise
        if suite is None:
            raise Refusal("Its tests may share a service with you, so they run only when you ask.")
        state.confirmed = {(run.id, name): suite}
        session.client.log(f"Confirmed ahead of an accept: {name} of {run.id}")

    # A review that is not clear is likelier to be edited than committed.
    if name and run.succeeded and run.candidate(name).passed:
        begin = _logged(call, job, "Not confirmed ahead of an accept")
        session.background.add(Job(Kind.SUITE, begin, (run.id, name), lambda: session.is_current(state, run)))


def map_the_rest(call: Call, root: Path) -> None:
    def report(mapped: int, total: int) -> None:
        call.session.client.log(f"Mapped {mapped:,} of {total:,} tests in {root}")

    async def job() -> None:
        checkout, settings = await call.checkout_and_settings()
        await map_further(checkout, call.leading_file(checkout), settings, report)

    call.session.background.add(Job(Kind.MAP, _logged(call, job, f"Stopped mapping the tests in {root}")), root)


async def overruled(call: Call, run: Run, problem: Problem, is_quiet: bool = False) -> None:
    """Show the run as the service has corrected it, and go on to the candidate that is recommended now."""
    session, state = call.session, call.state
    checkout = await session.checkout(call.path)
    if not state.shows(run):  # it was dismissed or replaced meanwhile
        return
    state.show(corrected := checkout.store.load(run.id))
    session.announce()
    if state.is_busy or not is_quiet:  # one message is enough, unless an accept is waiting for this verdict
        _report(call, corrected, problem.subject)
    confirm(call, corrected, is_quiet=True)


def _report(call: Call, corrected: Run, name: str) -> None:
    """It may come unasked, so it says what it is about, and leaves a long failure to the candidate's output."""
    state, buttons = call.state, []
    reason = one_line(problems.short_reason(corrected.candidate(name).outcome), 100).rstrip(".")
    fails = f"does not pass the project's whole suite ({reason})."
    if state.is_review:
        said = f"{name if state.sources else 'The reviewed change'} {fails}"
    elif corrected.passing:
        said = f"{name} for {state.name} {fails} “Retry” puts every candidate to that check."
        buttons.append(state.command(Name.RETRY, "Retry", run=corrected.id, scope=corrected.scope.value))
    else:
        said = f"{name} for {state.name} {fails} Refine it, or generate again."
    call.session.offer(said, buttons, types.MessageType.Warning)


def _logged(call: Call, job: Callable[[], Work], if_it_fails: str) -> Callable[[], Work]:
    """Nobody is waiting for these jobs, and what is shown still holds, so a refusal goes only to the log."""

    async def begin() -> None:
        try:
            await job()
        except (Refusal, OSError) as error:
            call.session.client.log(f"{if_it_fails}: {explain(error)}")

    return begin
