"""What is known about each function and each review, held in memory so that lenses and hovers never wait."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lsprotocol import types

from audition.errors import ModelSetting, first_sentence
from audition.lsp.documents import Document
from audition.lsp.names import FOR_A_REVIEW, Name
from audition.model.checks import SuiteRun
from audition.model.code import Target
from audition.model.review import ReviewedFunction, ReviewRequest
from audition.model.run import Run
from audition.present import reviews
from audition.present.elapsed import Doing
from audition.present.escape import one_line
from audition.present.reviews import Item
from audition.python.locate import Function
from audition.service.answering.examples import Example, Proposal
from audition.service.records.index import RecordIndex
from audition.service.records.status import Changes, Evidence, evidence
from audition.service.runs.circumstances import Circumstances


@dataclass(frozen=True)
class Failure:
    """A request that came to nothing. It stays in sight until the next one, since a message soon goes away."""

    path: Path  # the file on which it was asked for
    text: str  # of the function at the time, or for a review, of that file
    message: str
    again: types.Command  # the same request
    setting: ModelSetting | None = None  # the likely fault
    words: str | None = None  # that the user typed for it

    @property
    def summary(self) -> str:
        return one_line(first_sentence(self.message), 90)


@dataclass(eq=False)
class Subject:
    """What a run is about, a function or a whole repository, with its results and the work that goes on for it.

    A run on several functions is held by the first of them.
    """

    uri: str  # what it was asked for on, which decides the editor's settings
    path: Path  # the function's file, or the repository's root
    name: str = ""  # of the function
    run: Run | None = None
    around: Circumstances = field(default_factory=Circumstances)
    failure: Failure | None = None
    task: asyncio.Task[None] | None = None  # what Cancel cancels
    doing: Doing = field(default_factory=Doing)
    is_changing_files: bool = False  # the task is an answer or an accept, which a newer review must not cut short
    awaiting_save: str | None = None  # while a commit waits for a save: the function's new text, or "" for a review
    confirmed: dict[tuple[str, str | None], SuiteRun] = field(default_factory=dict)  # early, by run and candidate
    # Only for a function.
    words: str = ""  # for Refine, until a revision that was made to them passes
    untested: str | None = None  # its text when no test could judge it
    proposal: Proposal | None = None
    approved: tuple[Example, ...] = ()
    # Only for a review.
    reviews_shown: int = 0
    functions: dict[Path, dict[str, ReviewedFunction]] = field(default_factory=dict)  # of the working tree
    edited: set[Path] = field(default_factory=set)  # the files that no longer hold what was reviewed
    reviewed_texts: dict[Path, str] = field(default_factory=dict)  # of the files that have been open since

    @property
    def is_review(self) -> bool:
        return not self.name

    @property
    def is_busy(self) -> bool:
        return self.task is not None and self.awaiting_save is None

    @property
    def request(self) -> ReviewRequest:
        return self.run.baseline.request if self.run and self.run.baseline else ReviewRequest()

    @property
    def sources(self) -> tuple[str, ...]:
        """None for the working tree, the only reviewed change whose text the buffers hold."""
        return self.request.sources

    def shows(self, run: Run) -> bool:
        return self.run is not None and self.run.id == run.id

    def show(self, run: Run | None) -> None:
        if not (run and self.shows(run)):
            self.around, self.edited, self.reviewed_texts = Circumstances(), set(), {}
            self.reviews_shown += bool(run and run.baseline)
        self.run, self.functions = run, {}
        if run is None or self.sources:
            return
        for review in (candidate.review for candidate in run.candidates if candidate.review):
            for function in review.functions:
                self.functions.setdefault(self.path / function.target.path, {})[function.target.name] = function

    def undecided_differences(self) -> list[Item]:
        """Those of a review of the working tree."""
        if self.run is None or self.sources or not self.run.candidates:
            return []
        return [item for item in reviews.decisions(self.run, self.run.candidates[0]) if item.difference]

    def edited_since(self, document: Document | None) -> str | None:
        """A function or a file whose edit has put the run out of date. `document` is at `path`, if that is open."""
        if self.run and document:
            for original in self.run.originals:
                now = document.functions.get(original.target.name)
                if original.target.path == self.run.target.path and not (now and now.text == original.text):
                    return original.target.name
        return min(self.edited).name if self.edited else None

    def note_reading(self, edited: set[Path], buffers_then: Mapping[Path, str], buffers: Mapping[Path, str]) -> None:
        """Take in a reading of the whole checkout, during which the user may have gone on typing."""
        self.edited = edited
        self.reviewed_texts |= {path: text for path, text in buffers_then.items() if path not in edited}
        for path, text in buffers.items():
            if text != buffers_then.get(path, text):
                self.note_typing(path, text)

    def note_typing(self, path: Path, text: str) -> None:
        if self.run and not self.sources and path.is_relative_to(self.path):
            self.edited = self.edited - {path} if self.reviewed_texts.get(path) == text else self.edited | {path}

    def examples_for(self, function: Function) -> dict[int, Example]:
        """The proposed examples that can still be approved, by their place in the proposal."""
        if self.proposal is None or self.proposal.function != function.text:
            return {}
        settled = {example.call for example in self.approved}
        return {place: example for place, example in enumerate(self.proposal.examples) if example.call not in settled}

    def argument(self, **fields: object) -> dict[str, object]:
        """For a command on this subject."""
        usual = {"uri": self.uri, "function": self.name or None, "base": None if self.sources else self.request.base}
        return {name: value for name, value in (usual | fields).items() if value is not None}

    def command(self, name: Name, title: str, **fields: object) -> types.Command:
        return (FOR_A_REVIEW[name] if self.is_review else name).titled(one_line(title), self.argument(**fields))


@dataclass(frozen=True)
class Records:
    """One file's records."""

    path: str
    read_at: object  # the notes, HEAD and the file's functions when the index was read
    index: RecordIndex
    changed: dict[int, Changes]  # by the `id` of a note
    used: frozenset[str] = frozenset()  # the full paths of the files on which they rest


@dataclass
class EditorState:
    functions: dict[Path, dict[str, Subject]] = field(default_factory=dict)  # kept after the file is closed
    reviews: dict[Path, Subject] = field(default_factory=dict)  # by the repository's root
    records: dict[Path, Records] = field(default_factory=dict)

    @property
    def subjects(self) -> list[Subject]:
        return [*self.reviews.values(), *(state for states in self.functions.values() for state in states.values())]

    @property
    def busy(self) -> list[Subject]:
        return [state for state in self.subjects if state.is_busy]

    def review_of(self, path: Path) -> Subject | None:
        return next((self.reviews[root] for root in (path, *path.parents) if root in self.reviews), None)

    def of(self, document: Document, name: str) -> Subject:
        return self.functions.setdefault(document.path, {}).setdefault(name, self._peek(document, name))

    def holder(self, document: Document, name: str) -> Subject:
        """Where a function's results are: with the first target of a run that it shares, unless it has newer ones."""
        itself = self._peek(document, name)
        for other in () if itself.is_busy else self.functions.get(document.path, {}).values():
            if (run := other.run) and Target(run.target.path, name) in run.targets[1:]:
                has_newer_results = itself.run and itself.run.started > run.started
                if not (has_newer_results or other.edited_since(document)):
                    return other
        return itself

    def evidence_for(self, document: Document, function: Function) -> Evidence | None:
        records = self.records.get(document.path)
        if records is None or not (notes := records.index.of(target := Target(records.path, function.name))):
            return None
        return evidence(target, function, notes, lambda note: records.changed[id(note)])

    def _peek(self, document: Document, name: str) -> Subject:
        """This stores nothing for a function that has no state yet."""
        return self.functions.get(document.path, {}).get(name) or Subject(document.uri, document.path, name)
