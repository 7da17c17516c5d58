"""A command's argument, and the functions that it names."""

import dataclasses
from dataclasses import dataclass
from typing import Self, TypeVar

import msgspec
from lsprotocol import types
from msgspec.structs import replace

from audition.errors import Refusal
from audition.lsp.documents import Document
from audition.lsp.names import Name
from audition.lsp.session import Session
from audition.lsp.state import FunctionState
from audition.model import Value
from audition.model.code import Scope, Target
from audition.model.run import Candidate, Request, Run
from audition.present.escape import one_line
from audition.python.locate import Function
from audition.service.checkout import Checkout
from audition.service.runs.spec import RunSpec
from audition.service.targets import limited
from audition.settings import Settings

T = TypeVar("T")


class Argument(Value, frozen=True, rename="camel"):
    uri: str
    function: str | None = None
    line: int = 0  # from 0; in place of `function`
    end_line: int = 0
    whole_selection: bool = False  # every function that those lines touch, and not the first alone
    functions: tuple[str, ...] = ()  # several targets for one run
    scope: Scope | None = None
    choose_scope: bool = False
    must_pass: tuple[str, ...] = ()
    run: str | None = None
    candidate: str | None = None
    instruction: str | None = None
    commit: bool = True
    with_new_tests: bool = False  # also commit its uncommitted tests, but no other edit in their files
    answer: str | None = None
    expected: str | None = None
    examples: tuple[int, ...] = ()


@dataclass(frozen=True)
class Call:
    session: Session
    document: Document
    functions: tuple[Function, ...]
    argument: Argument

    @classmethod
    def of(cls, session: Session, arguments: tuple[object, ...]) -> Self:
        argument = only_argument(arguments, Argument)
        if (document := session.document(argument.uri)) is None:
            raise Refusal("Audition works on open files that have a place on disk. Save the file first.")
        if names := argument.functions or tuple(filter(None, [argument.function])):
            functions = [document.functions.get(name) or document.parsed().named(name) for name in names]
        else:
            functions = document.within(argument.line, max(argument.line, argument.end_line))
            if argument.whole_selection:
                functions = functions or document.classes_of_stubs.get(argument.line, [])
            else:
                functions = functions[:1]
        if not functions:
            document.parsed()  # a syntax error is the better explanation
            raise Refusal("Put the cursor inside a function first.")
        return cls(session, document, tuple(functions), argument)

    def for_results(self) -> Self:
        """A run on several functions is held by the first. A command on any of the others is redirected to it."""
        holder = self.session.editor_state.shared_with(self.document, self.function.name)
        return dataclasses.replace(self, functions=(self.document.functions[holder.name],)) if holder else self

    @property
    def function(self) -> Function:
        return self.functions[0]

    @property
    def state(self) -> FunctionState:
        return self.session.editor_state.of(self.document, self.function.name)

    @property
    def run(self) -> Run:
        run, name = self.state.run_for(self.document), self.function.name
        if self.state.run is None:
            raise Refusal(f"{name} has no results. Choose “Generate and verify” first.")
        if run is None:
            raise Refusal(f"Those results are out of date: {name} has changed since. Generate again.")
        if self.argument.run not in (None, run.id):
            raise Refusal(f"Those results are out of date: {name} shows others now. Choose from those.")
        return run

    @property
    def names_its_run(self) -> bool:
        """The name of a function is enough while it has had only one run."""
        return self.argument.run is not None or not (self.run.parent or self.state.around.other_runs)

    @property
    def named_candidate(self) -> Candidate | None:
        """None if the command leaves open which candidate it means, or of which run."""
        name = self.argument.candidate
        return self.run.candidate(name) if name and self.names_its_run else None

    @property
    def candidate_to_show(self) -> Candidate:
        """Only for a command that changes nothing."""
        return self.run.candidate(self.argument.candidate or self.run.recommended or "c1")

    def for_candidate(self, name: Name, title: str, candidate: Candidate) -> types.Command:
        """The same request, with its run and that candidate named."""
        named = replace(self.argument, functions=(self.state.name,), run=self.run.id, candidate=candidate.id)
        return name.titled(one_line(title), msgspec.to_builtins(named))

    async def checkout_and_settings(self) -> tuple[Checkout, Settings]:
        checkout = await self.session.checkout(self.document.path)
        return checkout, (await self.session.settings(checkout, self.document))[0]

    def command(self, name: Name, title: str, **more: object) -> types.Command:
        """Another command on the same function."""
        return name.titled(title, argument_for(self.state, **more))

    def targets(self, checkout: Checkout) -> tuple[Target, ...]:
        return limited([Target(checkout.relative(self.document.path), function.name) for function in self.functions])

    async def spec(self, scope: Scope | None = None) -> RunSpec:
        """A request for a run, from the buffers and settings as they are now."""
        checkout = await self.session.checkout(self.document.path)
        settings, warnings = await self.session.settings(checkout, self.document)
        request = Request(self.argument.instruction, must_pass=self.argument.must_pass)
        # Samplers are kept by their settings, so get it before the scope is replaced, or the model would be reloaded.
        sampler = await self.session.sampler(settings, self.state)
        settings = replace(settings, scope=scope or settings.scope)
        return RunSpec(checkout, self.targets(checkout), request, settings, sampler, warnings)

    def require_showing(self, run: Run) -> None:
        """For a command that has waited for the user, while other results may have come."""
        if self.run.id != run.id:
            raise Refusal(f"{self.function.name} got other results meanwhile, so nothing was done. Choose from those.")

    def require_idle(self) -> None:
        """Refuse while there is other work on these functions. A commit that only waits for a save is given up."""
        for function in self.functions:
            if self.session.editor_state.is_working_on(self.document, function.name):
                raise Refusal(f"Audition is already working on {function.name}. Wait for it, or cancel it.")
        if (state := self.state).task:
            state.task.cancel()
            state.task = state.awaiting_save = None


def only_argument(arguments: tuple[object, ...], kind: type[T]) -> T:
    try:
        (argument,) = msgspec.convert(arguments, tuple[object])
        return msgspec.convert(argument, kind)
    except msgspec.ValidationError as error:
        raise Refusal(f"An Audition command takes one object, with at least a `uri`: {error}.") from None


def argument_for(state: FunctionState, **more: object) -> dict[str, object]:
    return {"uri": state.uri, "function": state.name, **more}
