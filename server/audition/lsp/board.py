"""What is known about each function, held in memory so that lenses and hovers never wait."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from audition.lsp.documents import Document
from audition.model.checks import Verdict
from audition.model.code import Target
from audition.model.run import Run, State
from audition.python.locate import Function
from audition.service.commits.accept import Prepared
from audition.service.records.status import Evidence, Ledger
from audition.service.runs.examples import Example, Proposal


class NewTests(NamedTuple):
    """The relevant tests that HEAD lacks, or has in another form."""

    files: tuple[str, ...] = ()
    added: int = 0


@dataclass
class Slot:
    """One function's share."""

    uri: str
    name: str
    run: Run | None = None
    new_tests: NewTests = field(default_factory=NewTests)
    task: asyncio.Task[None] | None = None  # what Cancel cancels
    doing: str = ""
    unsaved: Prepared | None = None  # accepted into the buffer; the commit awaits a save
    untested: str | None = None  # the function's text when no test could judge it
    proposal: Proposal | None = None
    approved: tuple[Example, ...] = ()

    def run_for(self, function: Function) -> Run | None:
        """Results follow a function as it moves, and expire when its text changes."""
        return self.run if self.run and self.run.function == function.text else None

    def examples_for(self, function: Function) -> dict[int, Example]:
        """Those that can still be approved, by their place in the proposal."""
        if self.proposal is None or self.proposal.function != function.text:
            return {}
        settled = {example.call for example in self.approved}
        return {place: example for place, example in enumerate(self.proposal.examples) if example.call not in settled}

    def awaits_save(self, function: Function) -> bool:
        return self.unsaved is not None and self.unsaved.change.function == function.text


@dataclass(frozen=True)
class Records:
    """One file's records, and the files that their checks loaded as those are now."""

    path: str
    tips: tuple[str | None, ...]  # the notes and HEAD when the ledger was read
    ledger: Ledger
    digests: dict[str, str | None]


@dataclass
class Board:
    slots: dict[Path, dict[str, Slot]] = field(default_factory=dict)  # they outlive the file's tab, as its runs do
    records: dict[Path, Records] = field(default_factory=dict)

    def slot(self, document: Document, name: str) -> Slot:
        return self.slots.setdefault(document.path, {}).setdefault(name, Slot(document.uri, name))

    def peek(self, document: Document, name: str) -> Slot:
        """Like `slot`, but looking at a function leaves nothing behind."""
        return self.slots.get(document.path, {}).get(name) or Slot(document.uri, name)

    def evidence_for(self, document: Document, function: Function) -> Evidence | None:
        records = self.records.get(document.path)
        if records is None or not records.ledger.of(target := Target(records.path, function.name)):
            return None
        return records.ledger.evidence(target, function, records.digests.get)


def has_results(run: Run) -> bool:
    """A run that judged nothing does not take the place of an earlier one, nor half a child that of its parent."""
    has_ended = run.state is State.DONE or (run.state is State.CANCELLED and run.parent is None)
    return has_ended and any(c.outcome and c.outcome.verdict is not Verdict.ERROR for c in run.candidates)
