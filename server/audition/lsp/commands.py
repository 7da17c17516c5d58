"""Which function carries out each command. Each returns at once, or raises a Refusal."""

from collections.abc import Callable

from lsprotocol import types

from audition.errors import Refusal
from audition.lsp import accepting, ahead, answering, failing, generating, reviewing, showing, stored
from audition.lsp.call import Call
from audition.lsp.names import Name
from audition.model.checks import Verdict
from audition.model.run import Request
from audition.present import problems, reviews
from audition.service.records.recheck import recheck
from audition.service.runs.circumstances import circumstances_of


def _cancel(call: Call) -> None:
    if call.state.task:
        call.state.task.cancel()
    call.session.announce()


def _dismiss(call: Call) -> None:
    session, state = call.session, call.state

    async def job() -> None:
        await session.end_work_on(state)
        store = (await session.checkout(call.path)).store
        if state.run:
            stored.dismiss(store, state.run)
        state.show(None)
        state.proposal = state.untested = state.failure = None
        session.announce()

    _cancel(call)
    session.start(job())


def _return_to_run(call: Call) -> None:
    session, state = call.session, call.state
    if (run := next((other for other in state.around.other_runs if other.id == call.argument.run), None)) is None:
        raise Refusal(f"{state.name} has no other run {call.argument.run}. Its results list those that it has.")

    async def job() -> None:
        checkout = await session.checkout(call.path)
        stored.return_to(checkout.store, run)
        around = await circumstances_of(checkout, run)
        state.show(run)
        state.around, state.failure = around, None
        ahead.confirm(call, run)

    call.require_idle()
    session.work(state, job, f"Going to {run.id}")


def _recheck(call: Call) -> None:
    session = call.session

    async def job() -> None:
        checkout, settings = await call.checkout_and_settings()
        target = call.targets(checkout)[0]
        rechecked = await recheck(checkout, target, Request(), settings)
        await session.reloader.now()
        if (outcome := rechecked.outcome).verdict is not Verdict.PASSED:
            session.client.tell(f"{target.name} does not pass: {problems.reason(outcome)}", types.MessageType.Warning)
        elif rechecked.compared and rechecked.differences:
            difference = reviews.since_its_record(rechecked.compared, rechecked.differences)[0]
            session.client.tell(f"{target.name} passes. {difference}", types.MessageType.Warning)

    call.require_idle()
    session.work(call.state, job, "Rechecking")


COMMANDS: dict[Name, Callable[[Call], None]] = {
    Name.GENERATE: generating.generate,
    Name.CANCEL: _cancel,
    Name.SHOW_RUN: showing.page,
    Name.SHOW_DIFF: showing.diff,
    Name.SHOW_OUTPUT: showing.output,
    Name.ACCEPT: accepting.accept,
    Name.ANSWER: answering.answer,
    Name.REFINE: generating.refine,
    Name.RETRY: generating.retry,
    Name.PROPOSE_EXAMPLES: answering.propose,
    Name.APPROVE_EXAMPLES: answering.approve,
    Name.RETURN_TO_RUN: _return_to_run,
    Name.CONFIGURE: failing.configure,
    Name.DISMISS: _dismiss,
    Name.RECHECK: _recheck,
    Name.SHOW_RECORD: showing.record,
    Name.REVIEW: reviewing.review,
    Name.SHOW_REVIEW: showing.review,
    Name.ANSWER_REVIEW: answering.answer,
    Name.ACCEPT_REVIEW: accepting.accept,
    Name.CANCEL_REVIEW: _cancel,
    Name.CLOSE_REVIEW: _dismiss,
}
