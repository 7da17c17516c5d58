"""Which function carries out each command. Each returns at once, or raises a Refusal."""

from collections.abc import Callable

from lsprotocol import types

from audition.lsp import accepting, answering, generating, showing, stored
from audition.lsp.call import Call
from audition.lsp.names import Name
from audition.model.checks import Verdict
from audition.model.run import Request
from audition.service.records.recheck import recheck


def _cancel(call: Call) -> None:
    call.slot.unsaved = None
    if call.slot.task:
        call.slot.task.cancel()
    call.session.announce()


def _dismiss(call: Call) -> None:
    session, slot = call.session, call.slot

    async def job() -> None:
        if slot.run:
            stored.dismiss((await session.checkout(call.document.path)).store, slot.run)
        slot.run = slot.proposal = slot.untested = None

    call.require_idle()
    session.start(job(), slot, "Dismissing")


def _recheck(call: Call) -> None:
    session = call.session

    async def job() -> None:
        checkout = await session.checkout(call.document.path)
        target = checkout.target(call.document.path, call.function.name)
        settings, _ = await session.settings(checkout, call.document)
        outcome = await recheck(checkout, target, Request(), settings)
        await session.reload()
        if outcome.verdict is not Verdict.PASSED:
            session.editor.tell(f"{target.name} does not pass: {outcome.reason}", types.MessageType.Warning)

    call.require_idle()
    session.start(job(), call.slot, "Rechecking")


COMMANDS: dict[Name, Callable[[Call], None]] = {
    Name.GENERATE: generating.generate,
    Name.CANCEL: _cancel,
    Name.SHOW_RUN: showing.run,
    Name.SHOW_DIFF: showing.diff,
    Name.SHOW_OUTPUT: showing.output,
    Name.ACCEPT: accepting.accept,
    Name.ANSWER: answering.answer,
    Name.REFINE: generating.refine,
    Name.PROPOSE_EXAMPLES: answering.propose,
    Name.APPROVE_EXAMPLES: answering.approve,
    Name.DISMISS: _dismiss,
    Name.RECHECK: _recheck,
    Name.SHOW_RECORD: showing.record,
}
