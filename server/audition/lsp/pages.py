"""One function's page as it stands now, and the commands that carry out its steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from lsprotocol import types
from msgspec.structs import replace

from audition.lsp.call import argument_for
from audition.lsp.documents import Document
from audition.lsp.names import Name
from audition.lsp.state import EditorState, Failure, FunctionState
from audition.model.code import Scope
from audition.model.run import Run, State
from audition.present import commits, records
from audition.present.escape import one_line, quoted
from audition.present.page import Look, Page, Row, Section, Step, Verb
from audition.present.run_page import headlines, run_page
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
}
_CHANGE = {
    "api_key": "Change the key",
    "base_url": "Change the address",
    "model": "Change the model",
    "command": "Change the command",
}


@dataclass(frozen=True)
class FunctionView:
    """All that is known of a function whose text is as the editor has it."""

    function: Function
    state: FunctionState  # in a run on several functions, that of the first
    run: Run | None
    evidence: Evidence | None

    @classmethod
    def of(cls, editor_state: EditorState, document: Document, function: Function) -> Self:
        state = editor_state.shared_with(document, function.name) or editor_state.peek(document, function.name)
        return cls(function, state, state.run_for(document), editor_state.evidence_for(document, function))

    @property
    def failure(self) -> Failure | None:
        return self.state.failure_for(self.function)

    @property
    def awaits_a_save(self) -> bool:
        return self.state.awaiting_save == self.function.text

    def page(self) -> Page:
        page = _with_results(self.state, self.run) if self.run else self._without_results()
        if self.awaits_a_save:
            return Page(page.title, "", "Save to commit", Look.BUSY, steps=(Step(Verb.CANCEL, "Cancel the commit"),))
        if self.state.is_busy:
            so_far = page.status if self.run and any(candidate.outcome for candidate in self.run.candidates) else ""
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
        name, generate = self.function.name, (Step(Verb.GENERATE, GENERATE),)
        if self.evidence is None:
            said = "It has been edited since its last run." if self.state.run else ""
            return Page(name, "", "No results", advice=said, steps=generate)
        facts = tuple(
            Row(f"{label.strip()}: {one_line(text)}") for label, text in records.facts(self.evidence.note.record)
        )
        look = Look.QUESTION if self.evidence.needs_attention else Look.PASSED
        return Page(name, "", records.standing(self.evidence), look, sections=(Section("Its record", facts),))


def command_for(step: Step, state: FunctionState) -> types.Command:
    if step.verb is Verb.TRY_AGAIN and state.failure:
        return state.failure.again
    scope = step.scope and step.scope.value
    fields: dict[str, object] = {"run": step.run, "candidate": step.candidate, "answer": step.answer, "scope": scope}
    if step.verb is Verb.ACCEPT_WITH_TESTS:
        fields["withNewTests"] = True
    elif step.verb is Verb.REFINE and state.words:
        fields["lastInstruction"] = state.words
    elif step.verb is Verb.GENERATE and step.run and state.run:
        fields = same_request(state.run)
    return _NAMES[step.verb].titled(step.title, argument_for(state, **{k: v for k, v in fields.items() if v}))


def steps_after(failure: Failure) -> Iterator[Step]:
    if failure.setting:
        yield Step(Verb.CONFIGURE, _CHANGE[failure.setting])
    yield Step(Verb.TRY_AGAIN, failure.again.title)


def commands_after(failure: Failure, state: FunctionState) -> list[types.Command]:
    return [command_for(step, state) for step in steps_after(failure)]


def generate_again(run: Run) -> Step:
    count = sum(target.path == run.target.path for target in run.targets)
    same = [f"scope: {run.scope}"] * (run.scope is not Scope.BODY) + ["same instruction"] * bool(
        run.request.instruction
    )
    title = GENERATE + f" {count} functions" * (count > 1) + f" ({', '.join(same)})" * bool(same)
    return Step(Verb.GENERATE, title, run.id)


def same_request(run: Run) -> dict[str, object]:
    """The fields with which Generate repeats this run. The default scope is left to the settings, which may change."""
    fields: dict[str, object] = {
        "functions": [target.name for target in run.targets if target.path == run.target.path],
        "scope": run.scope is not Scope.BODY and run.scope.value,
        "mustPass": list(run.request.must_pass),
        "instruction": run.request.instruction,
    }
    return {name: value for name, value in fields.items() if value}


def in_the_background(state: FunctionState, run: Run) -> list[str]:
    """What is still going on, which may change the results."""
    suite = state.early_suite
    is_confirming = bool(suite and suite.run == run.id and suite.result is None)
    return ["still comparing"] * (state.looking_at == run.id) + ["running the whole suite"] * is_confirming


def _with_results(state: FunctionState, run: Run) -> Page:
    page, suite = run_page(run, state.around, in_terminal=False), state.early_suite
    if run.state is State.RUNNING:
        return page
    said = [page.advice]
    if suite and suite.result and (suite.run, suite.candidate) == (run.id, run.recommended):
        said.append(commits.confirmed_early(suite.result))
    if going_on := in_the_background(state, run):
        said.append(f"{' and '.join(going_on).capitalize()}…")
    status = " · ".join(headlines(run, is_comparing=state.looking_at == run.id))
    return replace(page, status=status, advice=" ".join(said), steps=(*page.steps, generate_again(run)))
