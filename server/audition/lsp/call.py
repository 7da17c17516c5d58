"""A command's argument, and the function that it names."""

from dataclasses import dataclass
from typing import Self

import msgspec

from audition.errors import Refusal
from audition.lsp.board import Slot
from audition.lsp.documents import Document
from audition.lsp.session import Session
from audition.model import Value
from audition.model.run import Candidate, Request, Run
from audition.python.locate import Function
from audition.service.runs.audition import Order


class Argument(Value, frozen=True, rename="camel"):
    uri: str
    function: str | None = None
    line: int = 0  # from 0; in place of `function`
    end_line: int = 0
    run: str | None = None
    candidate: str | None = None
    instruction: str | None = None
    commit: bool = True
    with_tests: bool = False
    answer: str | None = None
    expected: str | None = None
    examples: tuple[int, ...] = ()


@dataclass(frozen=True)
class Call:
    session: Session
    document: Document
    function: Function
    argument: Argument

    @classmethod
    def of(cls, session: Session, arguments: tuple[object, ...]) -> Self:
        try:
            (argument,) = msgspec.convert(arguments, tuple[Argument])
        except msgspec.ValidationError as error:
            raise Refusal(f"An Audition command takes one object with `uri` and `function`: {error}.") from None
        if (document := session.document(argument.uri)) is None:
            raise Refusal("Audition works on open files that have a place on disk. Save the file first.")
        if name := argument.function:
            function: Function | None = document.functions.get(name) or document.parsed().named(name)
        else:
            function = document.within(argument.line, max(argument.line, argument.end_line))
        if function is None:
            document.parsed()  # a syntax error is the better explanation
            raise Refusal("Put the cursor inside a function first.")
        return cls(session, document, function, argument)

    @property
    def slot(self) -> Slot:
        return self.session.board.slot(self.document, self.function.name)

    @property
    def run(self) -> Run:
        run, name = self.slot.run_for(self.function), self.function.name
        if self.slot.run is None:
            raise Refusal(f"{name} has no results. Choose “Generate and verify” first.")
        if run is None:
            raise Refusal(f"Those results are out of date: {name} has changed since. Generate again.")
        if self.argument.run not in (None, run.id):
            raise Refusal(f"Those results are out of date: {name} has newer ones. Choose from those.")
        return run

    @property
    def candidate(self) -> Candidate:
        return self.run.candidate(self.argument.candidate or self.run.recommended or "c1")

    async def order(self) -> Order:
        """A request for a run, from the buffers and settings as they are now."""
        checkout = await self.session.checkout(self.document.path)
        target = checkout.target(self.document.path, self.function.name)
        settings, warnings = await self.session.settings(checkout, self.document)
        request = Request(self.argument.instruction)
        return Order(checkout, target, request, settings, await self.session.sampler(settings), warnings)

    def require_idle(self) -> None:
        if self.slot.task:
            raise Refusal(f"Audition is already working on {self.function.name}. Wait for it, or cancel it.")


def argument_for(slot: Slot, **more: object) -> dict[str, object]:
    return {"uri": slot.uri, "function": slot.name, **more}
