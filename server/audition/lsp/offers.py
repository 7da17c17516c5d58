"""What the editor offers for a function: lenses, and the same and more as code actions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lsprotocol import types

from audition.lsp import candidates, pages
from audition.lsp.call import argument_for
from audition.lsp.documents import Document
from audition.lsp.names import Name
from audition.lsp.pages import GENERATE, FunctionView
from audition.model.run import Run, State
from audition.present import questions, records, run_page, steps, words
from audition.present.comparisons import comparisons
from audition.present.escape import one_line
from audition.present.page import Step, Verb
from audition.python.locate import Function
from audition.service.records.status import Standing

_MAX_LISTED = 8
_CALL_IN_A_LENS = 30


@dataclass(frozen=True)
class Offers:
    view: FunctionView
    has_panel: bool

    def lenses(self, setting: object) -> Iterator[types.Command]:
        """`setting` says which functions have a lens before they have results."""
        view, run, state, evidence = self.view, self.view.run, self.view.state, self.view.evidence
        if failure := view.failure:
            yield self._command(f"⚠ {failure.summary.rstrip('.')}", Name.SHOW_RUN)
            yield from pages.commands_after(failure, state)
        if run and state.name != view.function.name:
            doing = state.doing if state.is_busy else words.pass_count(run)
            yield self._command(f"With {state.name}: {doing}", Name.SHOW_RUN)
        elif state.is_busy:
            # Cancel comes first, or it would move under the pointer as the text beside it changes.
            yield self._command("Cancel", Name.CANCEL)
            yield self._command(str(state.doing), Name.SHOW_RUN)
            if run and run.state is State.RUNNING and any(candidate.outcome for candidate in run.candidates):
                yield self._command(f"{len(run.passing)} passed so far", Name.SHOW_RUN)
        elif view.awaits_a_save:
            yield types.Command(title="Save to commit", command="")
            yield self._command("Cancel the commit", Name.CANCEL)
        elif run:
            yield from self._result_lenses(run)
        elif examples := state.examples_for(view.function):
            yield self._command(f"Review {words.counted(len(examples), 'example')}", Name.APPROVE_EXAMPLES)
            yield self._command(GENERATE, Name.GENERATE)
        elif state.untested == view.function.text:
            yield self._command("Propose examples", Name.PROPOSE_EXAMPLES)
            yield self._command(GENERATE, Name.GENERATE)
        elif not failure:
            if evidence:
                yield self._command(records.standing(evidence), Name.SHOW_RECORD)
            if evidence and evidence.standing is not Standing.CURRENT:
                yield self._command("Recheck", Name.RECHECK)
            if setting == "all" or (setting != "results" and view.function.wants_a_body):
                yield self._command(GENERATE, Name.GENERATE)

    def actions(self) -> Iterator[types.Command]:
        view, run, state, name = self.view, self.view.run, self.view.state, self.view.function.name
        if state.is_busy:
            yield self._command(f"Cancel Audition's work on {name}", Name.CANCEL)
            return
        if view.awaits_a_save:
            yield self._command("Cancel the commit that awaits a save", Name.CANCEL)
            return
        if view.failure:
            yield from pages.commands_after(view.failure, state)
        if run:
            yield from self._result_actions(run)
        for place, example in state.examples_for(view.function).items():
            yield self._command(f"Approve: {questions.example(example)}", Name.APPROVE_EXAMPLES, examples=[place])
        yield self._command(f"{GENERATE} {name}", Name.GENERATE)
        yield self._command(f"Choose how much may change, and generate {name}…", Name.GENERATE, chooseScope=True)
        if state.untested == view.function.text:
            yield self._command("Propose examples", Name.PROPOSE_EXAMPLES)
        if view.evidence:
            yield self._command(f"Recheck ({records.standing(view.evidence)})", Name.RECHECK)
            yield self._command("Show record", Name.SHOW_RECORD)
        if run or view.failure:
            yield self._command("Dismiss results", Name.DISMISS)

    def summary(self) -> str | None:
        """For the diagnostic, which stands in for the lenses. None unless the user is waiting, or has to act."""
        view = self.view
        if view.state.name != view.function.name:
            return None
        if view.state.is_busy:
            return one_line(str(view.state.doing))
        if view.awaits_a_save:
            return "Save to commit"
        if view.failure:
            return view.failure.summary
        if view.run:
            headlines = run_page.headlines(view.run, is_comparing=view.state.looking_at == view.run.id)
            return one_line(f"{' · '.join(headlines)}. {run_page.advice(view.run)}")
        return records.standing(view.evidence) if view.evidence and view.evidence.needs_attention else None

    def _result_lenses(self, run: Run) -> Iterator[types.Command]:
        """What happened, what needs a decision, and what to do next. What comes and goes by itself is last."""
        state = self.view.state
        headlines = run_page.headlines(run, is_comparing=state.looking_at == run.id)
        yield from (self._command(said.replace("`", ""), Name.SHOW_RUN) for said in headlines)
        if asked := run.agreement.disagreements if run.agreement else ():
            is_short = len(asked[0].call) <= _CALL_IN_A_LENS and "\n" not in asked[0].call
            title = f"Decide {asked[0].call if is_short else 'which is right'}" + f" (1 of {len(asked)})" * (
                len(asked) > 1
            )
            yield self._command(title, Name.SHOW_RUN if self.has_panel else Name.ANSWER, run=run.id)
        if run.recommended and questions.differences(run, run.candidate(run.recommended)):
            yield self._command(f"{run.recommended} differs from current", Name.SHOW_RUN)
        yield from map(self._step, (*steps.next_steps(run, state.around), pages.generate_again(run)))
        if going_on := pages.in_the_background(state, run):
            yield self._command(f"{', '.join(going_on)}…", Name.SHOW_RUN)

    def _result_actions(self, run: Run) -> Iterator[types.Command]:
        listed, around = candidates.distinct(run)[:_MAX_LISTED], self.view.state.around
        for candidate in filter(candidates.is_acceptable, listed):
            title = f"Accept {candidates.with_its_standing(run, candidate)}"
            yield self._step(Step(Verb.ACCEPT, title, run.id, candidate.id))
        if best := run.recommended:
            yield from map(self._step, steps.with_new_tests(run, best, around))
            title = f"Apply only: {best}, with no commit"
            yield self._command(title, Name.ACCEPT, run=run.id, candidate=best, commit=False)
        yield self._command("Show the results", Name.SHOW_RUN)
        yield from map(self._step, steps.retries(run))
        for question in comparisons(run)[:1]:
            call = questions.inline(question.call, 50)
            for step in question.answers:
                yield self._step(step, f"Answer: {step.title[0].lower()}{step.title[1:].removesuffix('…')}, for {call}")
        for candidate in listed:
            title = f"Show diff of {candidate.id} ({words.result_of(candidate)})"
            yield self._step(Step(Verb.SHOW_DIFF, title, run.id, candidate.id))
        yield from (self._step(Step(Verb.REFINE, f"Refine {own.id}…", run.id, own.id)) for own in listed)
        for other in around.other_runs:
            yield self._step(Step(Verb.RETURN_TO_RUN, f"Go to run {run_page.in_one_line(other)}", other.id))

    def _step(self, step: Step, title: str | None = None) -> types.Command:
        command = pages.command_for(step, self.view.state)
        command.title = one_line(title or step.title)
        return command

    def _command(self, title: str, name: Name, **more: object) -> types.Command:
        return name.titled(one_line(title), argument_for(self.view.state, function=self.view.function.name, **more))


def generate_all(document: Document, functions: Sequence[Function], noun: str) -> types.Command:
    argument: dict[str, object] = {"uri": document.uri, "functions": [function.name for function in functions]}
    return Name.GENERATE.titled(f"{GENERATE} {words.counted(len(functions), noun)}", argument)
