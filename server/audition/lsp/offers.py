"""What the editor shows for a function: lenses, and the same as code actions for editors that have no lenses."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from lsprotocol import types

from audition.lsp.board import Board
from audition.lsp.documents import Document
from audition.model.run import Candidate, Run, State
from audition.present import records, words
from audition.present.escape import one_line
from audition.source.locate import Function
from audition.workflow.status import Standing

_GENERATE = "Generate and verify"
_MAX_LISTED = 8


class Name(StrEnum):
    """Each command takes one object, with `uri` and `function`, and for some also `run` and `candidate`."""

    GENERATE = "audition.generate"
    CANCEL = "audition.cancel"
    SHOW_RUN = "audition.showRun"
    SHOW_DIFF = "audition.showDiff"
    ACCEPT = "audition.accept"
    RECHECK = "audition.recheck"
    SHOW_RECORD = "audition.showRecord"


@dataclass(frozen=True)
class Offers:
    board: Board
    document: Document
    function: Function

    def lenses(self) -> Iterator[types.Command]:
        key, run = (self.document.path, self.function.name), self.board.run_for(self.document, self.function)
        if work := self.board.work.get(key):
            if run and work.label is None and any(candidate.outcome for candidate in run.candidates):
                yield self._command(f"{len(run.passing)} passed so far", Name.SHOW_RUN, run=run.id)
            yield types.Command(title=one_line(work.label or (words.activity(run) if run else "Starting")), command="")
            yield self._command("Cancel", Name.CANCEL)
        elif self._awaits_save:
            yield types.Command(title="Save to commit", command="")
            yield self._command("Cancel the commit", Name.CANCEL)
        elif run:
            for title in filter(None, (words.pass_count(run), words.agreement(run))):
                yield self._command(title, Name.SHOW_RUN, run=run.id)
            if run.recommended:
                yield self._command(f"Accept {run.recommended}", Name.ACCEPT, run=run.id, candidate=run.recommended)
            yield self._command(_GENERATE, Name.GENERATE)
        elif evidence := self.board.evidence_for(self.document, self.function):
            yield self._command(records.standing(evidence), Name.SHOW_RECORD)
            if evidence.standing is not Standing.CURRENT:
                yield self._command("Recheck", Name.RECHECK)
        elif self.function.is_stub:
            yield self._command(_GENERATE, Name.GENERATE)

    def actions(self) -> Iterator[types.Command]:
        if (self.document.path, self.function.name) in self.board.work:
            yield self._command(f"Cancel Audition's work on {self.function.name}", Name.CANCEL)
            return
        if self._awaits_save:
            yield self._command("Cancel the commit that awaits a save", Name.CANCEL)
            return
        if (run := self.board.run_for(self.document, self.function)) and run.state is not State.RUNNING:
            yield from self._for_results(run)
        yield self._command(f"{_GENERATE} {self.function.name}", Name.GENERATE)
        if evidence := self.board.evidence_for(self.document, self.function):
            yield self._command(f"Recheck ({records.standing(evidence)})", Name.RECHECK)
            yield self._command("Show record", Name.SHOW_RECORD)

    def _for_results(self, run: Run) -> Iterator[types.Command]:
        listed = _distinct(run)
        acceptable = [candidate for candidate in listed if candidate.passed and not candidate.unchanged]
        for candidate in acceptable:
            note = " (recommended)" if candidate.id == run.recommended else ""
            yield self._command(f"Accept {candidate.id}{note}", Name.ACCEPT, run=run.id, candidate=candidate.id)
        if best := run.recommended:
            if files := self.board.new_tests.get(run.id):
                count = sum(test.partition("::")[0] in files for test in (run.selection.tests if run.selection else ()))
                title = f"Accept {best} with its {words.counted(count, 'new test')}"
                yield self._command(title, Name.ACCEPT, run=run.id, candidate=best, include=list(files))
            yield self._command(
                f"Apply only: {best}, with no commit", Name.ACCEPT, run=run.id, candidate=best, commit=False
            )
        for candidate in listed:
            result = (
                f"{candidate.outcome.verdict} {words.score(candidate.outcome)}".strip() if candidate.outcome else ""
            )
            yield self._command(
                f"Show diff of {candidate.id} ({result})", Name.SHOW_DIFF, run=run.id, candidate=candidate.id
            )

    @property
    def _awaits_save(self) -> bool:
        prepared = self.board.unsaved.get((self.document.path, self.function.name))
        return prepared is not None and prepared.change.function == self.function.text

    def _command(self, title: str, name: Name, **more: object) -> types.Command:
        argument = {"uri": self.document.uri, "function": self.function.name, **more}
        return types.Command(title=title, command=name.value, arguments=[argument])


def _distinct(run: Run) -> list[Candidate]:
    """One candidate for each program: the recommended one, then those that passed, then the rest."""
    by_program: dict[str | None, Candidate] = {}
    for candidate in sorted(run.candidates, key=lambda c: (c.id != run.recommended, not c.passed)):
        if candidate.change:
            by_program.setdefault(candidate.program, candidate)
    return list(by_program.values())[:_MAX_LISTED]
