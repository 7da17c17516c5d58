"""Run the whole suite ahead of an accept, and tell the user when it overrules a verdict."""

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp.advice import explain
from audition.lsp.call import Call
from audition.lsp.names import Name
from audition.lsp.state import EarlySuite
from audition.model.problems import Blocked, Code, Problem
from audition.model.run import Run
from audition.model.samples import Activity
from audition.present import problems
from audition.present.escape import one_line
from audition.service.commits.accept import confirm_ahead


def in_background(call: Call, run: Run, is_quiet: bool = False) -> None:
    session, state = call.session, call.state

    def show_to_a_waiting_accept(activity: Activity) -> None:
        if state.is_waiting_for_suite and state.doing.become(activity.text):
            session.announce()

    async def job(candidate: str) -> None:
        running = state.early_suite = EarlySuite(run.id, candidate)
        try:
            checkout, settings = await call.checkout_and_settings()
            early = session.background.confirmations
            if result := await confirm_ahead(checkout, run, settings, early, show_to_a_waiting_accept):
                state.early_suite = running._replace(result=result)
        except (Refusal, OSError) as error:  # an accept will say the same, if the user asks for one
            session.client.log(f"Not confirmed ahead of an accept: {explain(error)}")
            if isinstance(error, Blocked) and error.problem.code is Code.OVERRULED:
                await overruled(call, run, error.problem, is_quiet)
        else:
            session.client.log(f"Confirmed ahead of an accept: {run.recommended} of {run.id}")
        finally:
            state.early_suite = None if state.early_suite is running else state.early_suite
            session.announce()

    if run.recommended:
        session.background.replace_with(run.id, run.recommended, session.start(job(run.recommended)))


async def overruled(call: Call, run: Run, problem: Problem, is_quiet: bool = False) -> None:
    """Show the run as the service has corrected it, and go on to the candidate that is recommended now."""
    session, state = call.session, call.state
    checkout = await session.checkout(call.document.path)
    if state.run is None or state.run.id != run.id:  # it was dismissed or replaced meanwhile
        return
    state.run = corrected = checkout.store.load(run.id)
    session.announce()
    if state.is_busy or not is_quiet:  # one message is enough, unless an accept is waiting for this verdict
        _report(call, corrected, problem)
    in_background(call, corrected, is_quiet=True)


def _report(call: Call, corrected: Run, problem: Problem) -> None:
    """It may come unasked, so it names the function, and leaves a long failure to the candidate's output."""
    client, name = call.session.client, problem.subject
    reason = one_line(problems.short_reason(corrected.candidate(name).outcome), 100).rstrip(".")
    said = f"{name} for {call.state.name} does not pass the project's whole suite ({reason})."
    if not corrected.passing:
        client.tell(f"{said} Refine it, or generate again.", types.MessageType.Warning)
    else:
        retry = call.command(Name.RETRY, "Retry", run=corrected.id, scope=corrected.scope.value)
        call.session.offer(f"{said} “Retry” puts every candidate to that check.", [retry], types.MessageType.Warning)
