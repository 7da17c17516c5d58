"""What is known about each function, held in memory so that lenses and hovers never wait."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types

from audition.errors import ModelSetting, first_sentence
from audition.lsp.documents import Document
from audition.lsp.reviews.state import ReviewState
from audition.lsp.work import Work
from audition.model.checks import SuiteRun
from audition.model.code import Target
from audition.model.run import Run
from audition.present.escape import one_line
from audition.python.locate import Function
from audition.service.answering.examples import Example, Proposal
from audition.service.records.index import RecordIndex
from audition.service.records.status import Changes, Evidence, evidence
from audition.service.runs.circumstances import Circumstances


@dataclass(frozen=True)
class Failure:
    """A request that came to nothing. It stays in sight until the next one, since a message soon goes away."""

    function: str  # its text at the time
    message: str
    setting: ModelSetting | None  # the likely fault
    again: types.Command  # the same request
    words: str | None  # that the user typed for it

    @property
    def summary(self) -> str:
        return one_line(first_sentence(self.message), 90)


class EarlySuite(NamedTuple):
    """The whole suite, run ahead of an accept."""

    run: str
    candidate: str
    result: SuiteRun | None = None  # None while it is running


@dataclass
class FunctionState(Work):
    """One function's results and work in progress. A run on several functions is held by the first of them."""

    uri: str
    name: str
    run: Run | None = None
    around: Circumstances = field(default_factory=Circumstances)
    failure: Failure | None = None
    words: str = ""  # for Refine, until a revision that was made to them passes
    early_suite: EarlySuite | None = None
    is_waiting_for_suite: bool = False  # an accept waits for that one, and shows its progress
    looking_at: str | None = None  # the run in which differences are still being looked for
    awaiting_save: str | None = None  # the function's text after an accept whose commit waits for a save
    untested: str | None = None  # the function's text when no test could judge it
    proposal: Proposal | None = None
    approved: tuple[Example, ...] = ()

    @property
    def is_busy(self) -> bool:
        return self.task is not None and self.awaiting_save is None

    def run_for(self, document: Document) -> Run | None:
        """Results follow their functions as those move, and expire when the text of one changes."""
        if self.run is None:
            return None
        in_this_file = (original for original in self.run.originals if original.target.path == self.run.target.path)
        found = ((original, document.functions.get(original.target.name)) for original in in_this_file)
        return self.run if all(function and function.text == original.text for original, function in found) else None

    def failure_for(self, function: Function) -> Failure | None:
        return self.failure if self.failure and self.failure.function == function.text and not self.task else None

    def examples_for(self, function: Function) -> dict[int, Example]:
        """The proposed examples that can still be approved, by their place in the proposal."""
        if self.proposal is None or self.proposal.function != function.text:
            return {}
        settled = {example.call for example in self.approved}
        return {place: example for place, example in enumerate(self.proposal.examples) if example.call not in settled}


@dataclass(frozen=True)
class Records:
    """One file's records."""

    path: str
    read_at: object  # the notes, HEAD and the file's functions when the index was read
    index: RecordIndex
    changed: dict[int, Changes]  # by the `id` of a note


@dataclass
class EditorState:
    functions: dict[Path, dict[str, FunctionState]] = field(default_factory=dict)  # kept after the file is closed
    records: dict[Path, Records] = field(default_factory=dict)
    reviews: dict[Path, ReviewState] = field(default_factory=dict)  # by the repository's root

    @property
    def busy(self) -> list[FunctionState]:
        return [state for states in self.functions.values() for state in states.values() if state.is_busy]

    @property
    def has_work(self) -> bool:
        return bool(self.busy) or any(review.task for review in self.reviews.values())

    def review_of(self, path: Path) -> ReviewState | None:
        return next((self.reviews[root] for root in (path, *path.parents) if root in self.reviews), None)

    def of(self, document: Document, name: str) -> FunctionState:
        return self.functions.setdefault(document.path, {}).setdefault(name, FunctionState(document.uri, name))

    def peek(self, document: Document, name: str) -> FunctionState:
        """Like `of`, but stores nothing for a function that has no state yet."""
        return self.functions.get(document.path, {}).get(name) or FunctionState(document.uri, name)

    def shared_with(self, document: Document, name: str) -> FunctionState | None:
        """The function that holds a run in which this one is a target too, unless this one has newer results."""
        own = self.peek(document, name)
        for other in () if own.is_busy else self.functions.get(document.path, {}).values():
            is_shared = other.run and Target(other.run.target.path, name) in other.run.targets[1:]
            if is_shared and (run := other.run_for(document)) and not (own.run and own.run.started > run.started):
                return other
        return None

    def is_working_on(self, document: Document, name: str) -> bool:
        """On this function alone, or in a run that it shares."""
        return (self.shared_with(document, name) or self.peek(document, name)).is_busy

    def evidence_for(self, document: Document, function: Function) -> Evidence | None:
        records = self.records.get(document.path)
        if records is None or not (notes := records.index.of(target := Target(records.path, function.name))):
            return None
        return evidence(target, function, notes, lambda note: records.changed[id(note)])
