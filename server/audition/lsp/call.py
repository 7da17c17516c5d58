"""A command's argument, and the function or the review that it names."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
from lsprotocol import types
from msgspec.structs import replace

from audition.errors import Refusal
from audition.lsp import stored
from audition.lsp.documents import Document, path_of
from audition.lsp.names import FOR_A_REVIEW, Name
from audition.lsp.session import Session
from audition.lsp.state import Subject
from audition.model import Value
from audition.model.code import Scope, Target
from audition.model.run import Candidate, Request, Run, checked_intent
from audition.python.locate import Function
from audition.service.checkout import Checkout
from audition.service.runs.spec import RunSpec
from audition.service.targets import limited
from audition.settings import Settings, SettingsFile, SettingsFor

# These act on the function that is named. The rest act on its results, which another target of the same run may hold.
_ABOUT_THE_FUNCTION = {Name.GENERATE, Name.PROPOSE_EXAMPLES, Name.APPROVE_EXAMPLES, Name.RECHECK, Name.SHOW_RECORD}
_FIRST_LOOK_SECONDS = 1  # a function's results are shown after this short a search, which then goes on
_NOT_OPEN = "Audition works on open files that have a place on disk. Save the file first."


class Argument(Value, frozen=True, rename="camel", omit_defaults=True):
    uri: str  # for a review, any file or folder of the repository
    function: str | None = None
    line: int | None = None  # from 0; in place of `function`
    end_line: int = 0
    whole_selection: bool = False  # every function that those lines touch, and not the first alone
    functions: tuple[str, ...] = ()  # several targets for one run
    scope: Scope | None = None
    choose_scope: bool = False
    must_pass: tuple[str, ...] = ()
    base: str | None = None
    sources: tuple[str, ...] = ()  # to review in place of the working tree. Paths start at the repository's root
    run: str | None = None
    candidate: str | None = None
    instruction: str | None = None
    intent: str | None = None
    commit: bool = True
    message: str | None = None
    with_new_tests: bool = False  # also commit its uncommitted tests, but no other edit in their files
    answer: str | None = None
    difference: str | None = None  # the id of the one that the answer is about
    expected: str | None = None
    examples: tuple[int, ...] = ()


@dataclass(frozen=True)
class Call:
    session: Session
    argument: Argument
    path: Path  # of `argument.uri`
    state: Subject
    functions: tuple[Function, ...] = ()  # none for a review

    @classmethod
    def of(cls, session: Session, name: Name, arguments: tuple[object, ...]) -> Self:
        try:
            (argument,) = msgspec.convert(arguments, tuple[Argument])
        except msgspec.ValidationError as error:
            raise Refusal(f"An Audition command takes one object, with at least a `uri`: {error}.") from None
        editor_state = session.editor_state
        if name in FOR_A_REVIEW.values():
            if (path := path_of(argument.uri)) is None:
                raise Refusal("Audition reviews a git repository on disk. Open one of its files first.")
            return cls(session, argument, path, editor_state.review_of(path) or Subject(argument.uri, path))
        if (document := session.document(argument.uri)) is None:
            raise Refusal(_NOT_OPEN)
        functions = _functions_named(argument, document)
        holder = editor_state.holder(document, functions[0].name)
        if name not in _ABOUT_THE_FUNCTION and holder.name != functions[0].name:
            functions = [document.functions[holder.name]]
        return cls(session, argument, document.path, editor_state.of(document, functions[0].name), tuple(functions))

    @property
    def document(self) -> Document:
        if (document := self.session.documents.get(self.path)) is None:
            raise Refusal(_NOT_OPEN)
        return document

    @property
    def function(self) -> Function:
        return self.functions[0]

    @property
    def reviewed_target(self) -> Target | None:
        """The function from whose lens a review's command came."""
        name = self.argument.function if self.state.is_review else None
        return Target(self.path.relative_to(self.state.path).as_posix(), name) if name else None

    @property
    def run(self) -> Run:
        """A review can still be looked at after an edit, but a function's results expire."""
        run, name = self.state.run, self.state.name or "the repository"
        if run is None:
            first = "Review changes" if self.state.is_review else "Generate and verify"
            raise Refusal(f"There are no results for {name}. Choose “{first}” first.")
        if self.argument.run not in (None, run.id):
            raise Refusal(f"Those results are out of date: {name} shows others now. Choose from those.")
        if not self.state.is_review:
            self._require_unedited()
        return run

    def settled_run(self, same_as: Run | None = None) -> Run:
        """For a command that acts on the run. `same_as` is the one about which it has asked the user meanwhile."""
        run = self.run
        self._require_unedited()
        if same_as and run.id != same_as.id:
            raise Refusal("Other results came meanwhile, so nothing was done. Choose from those.")
        self.require_idle()
        return run

    async def read_the_files(self) -> None:
        """A review rests on closed files too, whose edits are otherwise noticed only after a moment."""
        if self.state.is_review:
            await stored.check_review(self.state, await self.session.checkout(self.path))

    @property
    def names_its_run(self) -> bool:
        """A function or a repository is enough while it has had only one run."""
        has_had_others = self.run.parent or self.state.around.other_runs or self.state.reviews_shown > 1
        return self.argument.run is not None or not has_had_others

    @property
    def named_candidate(self) -> Candidate | None:
        """None if the command leaves open which candidate it means, or of which run."""
        run, name = self.run, self.argument.candidate
        if name and self.names_its_run:
            return run.candidate(name)
        return run.candidates[0] if run.is_review and self.argument.run and len(run.candidates) == 1 else None

    @property
    def candidate_to_show(self) -> Candidate:
        """Only for a command that changes nothing."""
        return self.run.candidate(self.argument.candidate or self.run.recommended or "c1")

    def repeated(self, name: Name, title: str, **changed: object) -> types.Command:
        """The same request. It names its functions, since the lines of a selection may move."""
        argument = replace(self.argument, functions=tuple(function.name for function in self.functions), **changed)
        return self.state.command(name, title, **msgspec.to_builtins(argument))

    async def ask_which(self, name: Name, question: str, titles: Mapping[str, str]) -> None:
        """Give the command again, for the candidate chosen. It is refused if other results come meanwhile."""
        commands = [self.repeated(name, title, run=self.run.id, candidate=key) for key, title in titles.items()]
        client = self.session.client
        if chosen := await client.choose(question, [command.title for command in commands]):
            self.session.carry_out(commands[chosen[0]])
        else:
            client.log("Nothing was chosen, so nothing was done. A script must give `run` and `candidate`.")

    def leading_file(self, checkout: Checkout) -> str:
        """The file whose folder decides the settings and the interpreter."""
        return self.state.run.path if self.state.is_review and self.state.run else checkout.relative(self.path)

    async def settings_for(self) -> SettingsFor:
        usual = await self.session.settings_under(self.state.uri)

        def for_a_first_look(file: SettingsFile | None) -> tuple[Settings, tuple[str, ...]]:
            chosen, warnings = usual(file)
            return replace(chosen, compare_seconds=min(chosen.compare_seconds, _FIRST_LOOK_SECONDS)), warnings

        return usual if self.state.is_review else for_a_first_look

    async def settings(self, checkout: Checkout) -> tuple[Settings, tuple[str, ...]]:
        return (await self.settings_for())(checkout.settings_file(self.leading_file(checkout)))

    async def checkout_and_settings(self) -> tuple[Checkout, Settings]:
        checkout = await self.session.checkout(self.path)
        return checkout, (await self.settings(checkout))[0]

    def targets(self, checkout: Checkout) -> tuple[Target, ...]:
        return limited([Target(checkout.relative(self.path), function.name) for function in self.functions])

    async def spec(self, scope: Scope | None = None) -> RunSpec:
        """A request for a run, from the buffers and settings as they are now."""
        checkout = await self.session.checkout(self.path)
        settings, warnings = await self.settings(checkout)
        intent = checked_intent(self.argument.intent)
        request = Request(self.argument.instruction, must_pass=self.argument.must_pass, intent=intent)
        # Samplers are kept by their settings, so get it before the scope is replaced, or the model would be reloaded.
        sampler = await self.session.sampler(settings, self.state)
        settings = replace(settings, scope=scope or settings.scope)
        return RunSpec(checkout, self.targets(checkout), request, settings, sampler, warnings)

    def require_idle(self) -> None:
        """Refuse while there is other work on the subject. A commit that only waits for a save is given up."""
        state, editor_state = self.state, self.session.editor_state
        for holder in (state, *(editor_state.holder(self.document, function.name) for function in self.functions)):
            if holder.is_busy:
                raise Refusal(f"Audition is already working on {holder.name or 'a review'}. Wait for it, or cancel it.")
        if state.task:
            state.task.cancel()
            state.task = state.awaiting_save = None

    def _require_unedited(self) -> None:
        if edited := self.session.edited_since(self.state):
            again = "Review" if self.state.is_review else "Generate"
            raise Refusal(f"Those results are out of date: {edited} has been edited since. {again} again.")


def _functions_named(argument: Argument, document: Document) -> list[Function]:
    line = argument.line or 0
    if names := argument.functions or tuple(filter(None, [argument.function])):
        functions = [document.functions.get(name) or document.parsed().named(name) for name in names]
    elif argument.whole_selection:
        functions = document.within(line, max(line, argument.end_line)) or document.classes_of_stubs.get(line, [])
    else:
        functions = document.within(line, max(line, argument.end_line))[:1]
    if not functions:
        document.parsed()  # a syntax error is the better explanation
        raise Refusal("Put the cursor inside a function first.")
    return functions
