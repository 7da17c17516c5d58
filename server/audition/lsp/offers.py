"""What the editor offers for a function: lenses, and the same and more as code actions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lsprotocol import types

from audition.lsp.call import argument_for
from audition.lsp.documents import Document
from audition.lsp.names import Name
from audition.lsp.state import FunctionState
from audition.model.code import Scope
from audition.model.run import Candidate, Run, State
from audition.present import questions, records, words
from audition.present.escape import one_line
from audition.python.locate import Function
from audition.service.records.status import Evidence, Standing

_GENERATE = "Generate and verify"
_MAX_LISTED = 8


@dataclass(frozen=True)
class Offers:
    function: Function
    state: FunctionState  # in a run on several functions, that of the first
    run: Run | None
    evidence: Evidence | None

    def lenses(self, setting: object) -> Iterator[types.Command]:
        """`setting` says which functions have a lens before they have results."""
        run, state = self.run, self.state
        if run and state.name != self.function.name:
            doing = state.doing if state.is_busy else words.pass_count(run)
            yield self._command(one_line(f"With {state.name}: {doing}"), Name.SHOW_RUN)
        elif state.is_busy:
            yield types.Command(title=one_line(state.doing), command="")
            if run and run.state is State.RUNNING and any(candidate.outcome for candidate in run.candidates):
                yield self._command(f"{len(run.passing)} passed so far", Name.SHOW_RUN)
            yield self._command("Cancel", Name.CANCEL)
        elif state.awaiting_save == self.function.text:
            yield types.Command(title="Save to commit", command="")
            yield self._command("Cancel the commit", Name.CANCEL)
        elif run:
            yield from self._result_lenses(run)
            count = sum(target.path == run.target.path for target in run.targets)
            several = f" {count} functions" if count > 1 else ""
            wider = "" if run.scope is Scope.BODY else f" (scope: {run.scope})"
            yield self._command(_GENERATE + several + wider, Name.GENERATE, **same_request(run))
        elif examples := state.examples_for(self.function):
            yield self._command(f"Review {words.counted(len(examples), 'example')}", Name.APPROVE_EXAMPLES)
            yield self._command(_GENERATE, Name.GENERATE)
        elif state.untested == self.function.text:
            yield self._command("Propose examples", Name.PROPOSE_EXAMPLES)
            yield self._command(_GENERATE, Name.GENERATE)
        else:
            if self.evidence:
                yield self._command(records.standing(self.evidence), Name.SHOW_RECORD)
            if self.evidence and self.evidence.standing is not Standing.CURRENT:
                yield self._command("Recheck", Name.RECHECK)
            if setting == "all" or (setting != "results" and self.function.wants_a_body):
                yield self._command(_GENERATE, Name.GENERATE)

    def actions(self) -> Iterator[types.Command]:
        run, name = self.run, self.function.name
        if self.state.is_busy:
            yield self._command(f"Cancel Audition's work on {name}", Name.CANCEL)
            return
        if self.state.awaiting_save == self.function.text:
            yield self._command("Cancel the commit that awaits a save", Name.CANCEL)
            return
        if run:
            yield from self._result_actions(run)
        for place, example in self.state.examples_for(self.function).items():
            yield self._command(f"Approve: {questions.example(example)}", Name.APPROVE_EXAMPLES, examples=[place])
        yield self._command(f"{_GENERATE} {name}", Name.GENERATE)
        yield self._command(f"Choose how much may change, and generate {name}…", Name.GENERATE, chooseScope=True)
        if self.state.untested == self.function.text:
            yield self._command("Propose examples", Name.PROPOSE_EXAMPLES)
        if self.evidence:
            yield self._command(f"Recheck ({records.standing(self.evidence)})", Name.RECHECK)
            yield self._command("Show record", Name.SHOW_RECORD)
        if run:
            yield self._command("Dismiss results", Name.DISMISS)

    def summary(self) -> str | None:
        """For the diagnostic, which stands in for the lenses. None unless the user is waiting, or has to act."""
        if self.state.name != self.function.name:
            return None
        if self.state.is_busy:
            return one_line(self.state.doing)
        if self.state.awaiting_save == self.function.text:
            return "Save to commit"
        if run := self.run:
            question = questions.question(run, asked) if (asked := questions.asked(run)) else None
            advice = run.recommended and f"{run.recommended} is recommended{questions.reservation(run)}"
            return one_line(" · ".join(filter(None, (words.pass_count(run), words.agreement(run), advice, question))))
        is_doubtful = self.evidence and self.evidence.standing is not Standing.CURRENT
        return records.standing(self.evidence) if self.evidence and is_doubtful else None

    def _result_lenses(self, run: Run) -> Iterator[types.Command]:
        for title in filter(None, (words.pass_count(run), words.agreement(run))):
            yield self._command(title, Name.SHOW_RUN)
        if self.state.looking_at == run.id:
            yield self._command("still comparing", Name.SHOW_RUN)
        if question := questions.asked(run):
            yield self._command(f"Decide {questions.inline(question.call, 40)}", Name.ANSWER, run=run.id)
        if best := run.recommended:
            if questions.differences(run, run.candidate(best)):
                yield self._command(f"{best} differs from current", Name.SHOW_DIFF, run=run.id, candidate=best)
            yield self._command(f"Accept {best}", Name.ACCEPT, run=run.id, candidate=best)
            yield from self._with_tests(run, best)
        yield from self._retry(run)

    def _retry(self, run: Run) -> Iterator[types.Command]:
        """After the whole suite has overruled a verdict, or where a reply changed more than its scope allows."""
        if run.state is not State.DONE:
            return
        if run.passing and any(not run.candidate(name).passed for name, _ in run.refused):
            title = f"Retry with the check that {run.refused[-1][0]} failed"
            yield self._command(title, Name.RETRY, run=run.id, scope=run.scope.value)
        if scope := run.wider_scope:
            yield self._command(f"Retry with scope: {scope}", Name.RETRY, run=run.id, scope=scope.value)

    def _result_actions(self, run: Run) -> Iterator[types.Command]:
        listed = _distinct(run)
        for candidate in listed:
            if candidate.passed and not candidate.unchanged:
                notes = ["recommended"] * (candidate.id == run.recommended)
                notes += ["but differs from current" if notes else "differs from current"] * bool(
                    questions.unasked_differences(run, candidate)
                )
                note = f" ({', '.join(notes)})" if notes else ""
                yield self._command(f"Accept {candidate.id}{note}", Name.ACCEPT, run=run.id, candidate=candidate.id)
        if best := run.recommended:
            yield from self._with_tests(run, best)
            title = f"Apply only: {best}, with no commit"
            yield self._command(title, Name.ACCEPT, run=run.id, candidate=best, commit=False)
        yield from self._retry(run)
        for option in questions.options(run):
            yield self._command(option.title, Name.ANSWER, run=run.id, answer=option.choice.pick)
        for candidate in listed:
            title = f"Show diff of {candidate.id} ({result_of(candidate)})"
            yield self._command(title, Name.SHOW_DIFF, run=run.id, candidate=candidate.id)
        for candidate in listed:
            yield self._command(f"Refine {candidate.id}…", Name.REFINE, run=run.id, candidate=candidate.id)

    def _with_tests(self, run: Run, name: str) -> Iterator[types.Command]:
        files, added = self.state.new_tests
        if files:
            title = f"Accept with its {words.counted(added, 'new test') if added else 'changed tests'}"
            yield self._command(title, Name.ACCEPT, run=run.id, candidate=name, withNewTests=True)

    def _command(self, title: str, name: Name, **more: object) -> types.Command:
        argument = argument_for(self.state, function=self.function.name, **more)
        return types.Command(title=title, command=name.value, arguments=[argument])


def same_request(run: Run) -> dict[str, object]:
    """The fields with which Generate repeats this run. The default scope is left to the settings, which may change."""
    fields: dict[str, object] = {"functions": [target.name for target in run.targets if target.path == run.target.path]}
    if run.scope is not Scope.BODY:
        fields["scope"] = run.scope.value
    if run.request.must_pass:
        fields["mustPass"] = list(run.request.must_pass)
    return fields


def generate_all(document: Document, functions: Sequence[Function], noun: str) -> types.Command:
    argument = {"uri": document.uri, "functions": [function.name for function in functions]}
    return types.Command(
        f"{_GENERATE} {words.counted(len(functions), noun)}", Name.GENERATE.value, arguments=[argument]
    )


def result_of(candidate: Candidate) -> str:
    return f"{candidate.outcome.verdict} {words.score(candidate.outcome)}".strip() if candidate.outcome else "checking"


def _distinct(run: Run) -> list[Candidate]:
    """One candidate for each program: the recommended one, then those that passed, then the rest."""
    by_program: dict[str | None, Candidate] = {}
    for candidate in sorted(run.candidates, key=lambda c: (c.id != run.recommended, not c.passed)):
        if candidate.edits:
            by_program.setdefault(candidate.program, candidate)
    return list(by_program.values())[:_MAX_LISTED]
