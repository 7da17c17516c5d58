"""What each command does."""

from collections.abc import Callable
from dataclasses import dataclass

import msgspec
from lsprotocol import types

from audition.errors import Refusal
from audition.lsp import accepting
from audition.lsp.board import Key
from audition.lsp.documents import Document
from audition.lsp.offers import Name
from audition.lsp.session import Session
from audition.model import Value
from audition.model.checks import Verdict
from audition.model.run import Request, Run, State
from audition.present import diff, records, words
from audition.present.hover import hover
from audition.source.locate import Function
from audition.workflow import accept, generate, recheck


class Argument(Value, frozen=True):
    uri: str
    function: str | None = None
    line: int | None = None  # from 0; in place of `function`
    run: str | None = None
    candidate: str | None = None
    instruction: str | None = None
    commit: bool = True
    include: tuple[str, ...] = ()


@dataclass(frozen=True)
class Call:
    session: Session
    document: Document
    function: Function
    argument: Argument

    @property
    def key(self) -> Key:
        return self.document.path, self.function.name

    @property
    def run(self) -> Run:
        run = self.session.board.run_for(self.document, self.function)
        if run is None or self.argument.run not in (None, run.id):
            raise Refusal(f"Those results are out of date: {self.function.name} has changed since. Generate again.")
        return run

    def require_idle(self) -> None:
        if self.key in self.session.board.work:
            raise Refusal(f"Audition is already working on {self.function.name}. Wait for it, or cancel it.")


def execute(session: Session, name: Name, *arguments: object) -> None:
    try:
        _COMMANDS[name](_call(session, arguments))
    except Refusal as refusal:
        session.tell(str(refusal), types.MessageType.Warning)


def _call(session: Session, arguments: tuple[object, ...]) -> Call:
    try:
        (argument,) = msgspec.convert(arguments, tuple[Argument])
    except msgspec.ValidationError as error:
        raise Refusal(f"An Audition command takes one object with `uri` and `function`: {error}.") from None
    if (document := session.document(argument.uri)) is None:
        raise Refusal("Audition works on open files that have a place on disk. Save the file first.")
    module = document.parsed()
    function = module.named(argument.function) if argument.function else module.around(argument.line or 0)
    if function is None:
        raise Refusal("Put the cursor inside a function first.")
    return Call(session, document, function, argument)


def _generate(call: Call) -> None:
    session, board = call.session, call.session.board

    async def job() -> None:
        checkout = await session.checkout(call.document.path)
        target = checkout.target(call.document.path, call.function.name)
        settings, warnings = session.settings(checkout, target.path)
        order = generate.Order(
            checkout, target, Request(call.argument.instruction), settings, session.sampler(settings), warnings
        )
        async with session.working(f"Auditioning {target.name}") as report:

            def publish(run: Run) -> None:
                board.runs[call.key] = run
                report(words.activity(run))
                session.refresh()

            run = await generate.generate(order, publish)
        board.new_tests[run.id] = await accept.uncommitted_tests(checkout, run)
        for notice in run.notices:
            session.tell(notice, types.MessageType.Warning)

    async def job_or_earlier_results() -> None:
        earlier = board.runs.pop(call.key, None)
        try:
            await job()
        finally:
            run = board.runs.get(call.key)
            if (
                run is None
                or run.state is State.RUNNING
                or not any(c.outcome and c.outcome.total for c in run.candidates)
            ):
                board.runs.pop(call.key, None)
                if kept := run if run and run.state is State.DONE else earlier:
                    board.runs[call.key] = kept

    call.require_idle()
    session.start(job_or_earlier_results(), call.key)


def _cancel(call: Call) -> None:
    call.session.board.unsaved.pop(call.key, None)
    if work := call.session.board.work.get(call.key):
        work.task.cancel()
    call.session.refresh()


def _show_run(call: Call) -> None:
    call.session.start(call.session.show(f"{call.run.id}.md", f"{hover(call.run)}\n"))


def _show_diff(call: Call) -> None:
    run = call.run
    candidate = run.candidate(call.argument.candidate or run.recommended or "c1")
    text = "\n".join(filter(None, (diff.unified(run, candidate), diff.test_output(candidate))))
    call.session.start(call.session.show(f"{run.id}-{candidate.id}.diff", text))


def _accept(call: Call) -> None:
    call.require_idle()
    run, argument = call.run, call.argument
    acceptance = accept.Acceptance(run, accept.choose(run, argument.candidate), argument.commit, argument.include)
    call.session.start(
        accepting.apply(call.session, call.key, acceptance), call.key, f"Testing {acceptance.candidate.id} again"
    )


def _recheck(call: Call) -> None:
    session = call.session

    async def job() -> None:
        checkout = await session.checkout(call.document.path)
        target = checkout.target(call.document.path, call.function.name)
        outcome = await recheck.recheck(checkout, target, Request(), session.settings(checkout, target.path)[0])
        await session.reload()
        if outcome.verdict is not Verdict.PASSED:
            session.tell(f"{target.name} does not pass: {outcome.reason}", types.MessageType.Warning)

    call.require_idle()
    session.start(job(), call.key, "Rechecking")


def _show_record(call: Call) -> None:
    if (evidence := call.session.board.evidence_for(call.document, call.function)) is None:
        raise Refusal(f"{call.function.name} has no record.")
    text = records.record_markdown(evidence.note.record)
    call.session.start(call.session.show(f"record-{evidence.note.commit[:7]}.md", f"{text}\n"))


_COMMANDS: dict[Name, Callable[[Call], None]] = {
    Name.GENERATE: _generate,
    Name.CANCEL: _cancel,
    Name.SHOW_RUN: _show_run,
    Name.SHOW_DIFF: _show_diff,
    Name.ACCEPT: _accept,
    Name.RECHECK: _recheck,
    Name.SHOW_RECORD: _show_record,
}
