"""A function's or a review's page as it stands now, and the commands that carry out its steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from lsprotocol import types
from msgspec.structs import replace

from audition.lsp.background import Kind
from audition.lsp.call import Call
from audition.lsp.documents import Document
from audition.lsp.names import Name
from audition.lsp.session import Session
from audition.lsp.state import Failure, Subject
from audition.model.code import Scope, Target
from audition.model.run import Run, State
from audition.present import commits, records
from audition.present.escape import one_line, quoted
from audition.present.page import Look, Page, Place, Row, Section, Step, Verb
from audition.present.pages import page_of
from audition.present.run_page import headlines
from audition.python.locate import Function
from audition.service.records.status import Evidence

GENERATE = "Generate and verify"
_NAMES = {
    Verb.ACCEPT: Name.ACCEPT,
    Verb.ACCEPT_WITH_TESTS: Name.ACCEPT,
    Verb.ANSWER: Name.ANSWER,
    Verb.REFINE: Name.REFINE,
    Verb.RETRY: Name.RETRY,
    Verb.GENERATE: Name.GENERATE,
    Verb.RETURN_TO_RUN: Name.RETURN_TO_RUN,
    Verb.SHOW_DIFF: Name.SHOW_DIFF,
    Verb.SHOW_OUTPUT: Name.SHOW_OUTPUT,
    Verb.CANCEL: Name.CANCEL,
    Verb.CONFIGURE: Name.CONFIGURE,
    Verb.REVIEW: Name.REVIEW,
}
_CHANGE = {
    "api_key": "Change the key",
    "base_url": "Change the address",
    "model": "Change the model",
    "command": "Change the command",
}


@dataclass(frozen=True)
class View:
    """All that is to be shown of a subject, with the files as they are now."""

    session: Session
    state: Subject  # in a run on several functions, that of the first
    function: Function | None = None  # None for a review, and while the function's file is closed
    evidence: Evidence | None = None
    first: Target | None = None  # in a review, the function from whose lens the user came

    @classmethod
    def of(cls, call: Call) -> Self:
        session, state = call.session, call.state
        if state.is_review:
            return cls(session, state, first=call.reviewed_target)
        return cls.of_function(session, call.document, call.function)

    @classmethod
    def of_function(cls, session: Session, document: Document, function: Function) -> Self:
        known = session.editor_state
        return cls(session, known.holder(document, function.name), function, known.evidence_for(document, function))

    @property
    def run(self) -> Run | None:
        """A function's results expire with an edit. A review stays, and says that it is from before."""
        return self.state.run if self.state.is_review or not self.session.edited_since(self.state) else None

    @property
    def failure(self) -> Failure | None:
        failure = None if self.state.task else self.state.failure
        return None if failure and self.function and failure.text != self.function.text else failure

    @property
    def awaits_a_save(self) -> bool:
        return self.state.awaiting_save == (self.function.text if self.function else "")

    @property
    def is_comparing(self) -> bool:
        return bool(self.run and self.session.background.find(Kind.SEARCH, self.run.id))

    def in_the_background(self, run: Run) -> Iterator[str]:
        """What is still going on, which may change the results."""
        if self.is_comparing:
            yield "still comparing"
        if self.session.background.find(Kind.SUITE, (run.id, run.recommended)):
            yield "running the whole suite"

    def results(self, run: Run) -> Page:
        """The run's page, whatever the user has asked for since."""
        state = self.state
        page, again = page_of(run, state.around, first=self.first), Step(Verb.REVIEW, "Review again")
        if not run.is_review:
            page, again = replace(page, status=" · ".join(headlines(run, self.is_comparing))), generate_again(run)
        if run.state is State.RUNNING:
            return page
        if edited := self.session.edited_since(state):
            status = f"{edited} has been edited since this review"
            return replace(page.without_answers(), status=status, look=Look.QUESTION, steps=(again,))
        said = [page.advice]
        if suite := state.confirmed.get((run.id, run.recommended)):
            said.append(commits.confirmed_early(suite))
        if going_on := " and ".join(self.in_the_background(run)):
            said.append(f"{going_on.capitalize()}…")
        separator = " · " if run.is_review else " "  # a review's advice is a tally, and no sentence
        return replace(page, advice=separator.join(said), steps=(*page.steps, again))

    def page(self) -> Page:
        page = self.results(self.run) if self.run else self._without_results()
        if self.awaits_a_save:
            return Page(page.title, "", "Save to commit", Look.BUSY, steps=(Step(Verb.CANCEL, "Cancel the commit"),))
        if self.state.is_busy:
            so_far = ""
            if self.run and any(candidate.outcome for candidate in self.run.candidates):
                so_far = page.advice if self.state.is_review else page.status
            page, cancel = page.without_answers(), (Step(Verb.CANCEL, "Cancel"),)
            return replace(page, status=str(self.state.doing), look=Look.BUSY, advice=so_far, steps=cancel)
        if failure := self.failure:
            kept = f" Your words are kept: {quoted(failure.words)}" if failure.words else ""
            said, steps = failure.message.removeprefix(failure.summary) + kept, tuple(steps_after(failure))
            if not self.run:
                return Page(page.title, "", failure.summary, Look.FAILED, said.strip(), steps)
            before = Row(f"The results from before: {page.status}", steps=page.steps)
            return replace(
                page, status=failure.summary, look=Look.FAILED, advice=said.strip(), steps=steps, problems=(before,)
            )
        return page

    def _without_results(self) -> Page:
        if self.state.is_review:
            return Page("Review", "", "There is no review", steps=(Step(Verb.REVIEW, "Review changes"),))
        name, generate = self.state.name, (Step(Verb.GENERATE, GENERATE),)
        if self.evidence is None:
            said = "It has been edited since its last run." if self.state.run else ""
            return Page(name, "", "No results", advice=said, steps=generate)
        facts = tuple(
            Row(f"{label.strip()}: {one_line(text)}") for label, text in records.facts(self.evidence.note.record)
        )
        look = Look.QUESTION if self.evidence.needs_attention else Look.PASSED
        return Page(name, "", records.standing(self.evidence), look, sections=(Section("Its record", facts),))


def command_for(step: Step | Place, state: Subject) -> types.Command:
    if isinstance(step, Place):
        return state.command(Name.SHOW_RUN, str(step), uri=(state.path / step.path).as_uri(), line=step.line - 1)
    if step.verb is Verb.TRY_AGAIN and state.failure:
        return state.failure.again
    scope = step.scope and step.scope.value
    fields: dict[str, object] = {"run": step.run, "candidate": step.candidate, "answer": step.answer, "scope": scope}
    if step.verb is Verb.ANSWER:
        fields["difference"] = step.difference
    elif step.verb is Verb.ACCEPT_WITH_TESTS:
        fields["withNewTests"] = True
    elif step.verb is Verb.REFINE and state.words:
        fields["lastInstruction"] = state.words
    elif step.verb is Verb.GENERATE and step.run and state.run:
        fields = same_request(state.run)
    elif step.verb is Verb.REVIEW:
        fields = {"base": state.request.base, "sources": list(state.sources)}
    return state.command(_NAMES[step.verb], step.title, **fields)


def steps_after(failure: Failure) -> Iterator[Step]:
    if failure.setting:
        yield Step(Verb.CONFIGURE, _CHANGE[failure.setting])
    yield Step(Verb.TRY_AGAIN, failure.again.title)


def commands_after(failure: Failure, state: Subject) -> list[types.Command]:
    return [command_for(step, state) for step in steps_after(failure)]


def generate_again(run: Run) -> Step:
    count = sum(target.path == run.target.path for target in run.targets)
    title, same = f"{GENERATE} {count} functions" if count > 1 else GENERATE, []
    if run.scope is not Scope.BODY:
        same.append(f"scope: {run.scope}")
    if run.request.instruction:
        same.append("same instruction")
    return Step(Verb.GENERATE, f"{title} ({', '.join(same)})" if same else title, run.id)


def same_request(run: Run) -> dict[str, object]:
    """The fields with which Generate repeats this run. The default scope is left to the settings, which may change."""
    fields: dict[str, object] = {
        "functions": [target.name for target in run.targets if target.path == run.target.path],
        "scope": run.scope is not Scope.BODY and run.scope.value,
        "mustPass": list(run.request.must_pass),
        "instruction": run.request.instruction,
    }
    return {name: value for name, value in fields.items() if value}
