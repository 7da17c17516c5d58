"""One repository's latest review, and whether its files still hold what was reviewed."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from audition.lsp.work import Work
from audition.model.review import ReviewedFunction
from audition.model.run import Candidate, Run, State
from audition.present.reviews import Item, not_checked
from audition.python.text import decode


@dataclass
class ReviewState(Work):
    root: Path
    uri: str  # what it was asked for on, which decides the editor's settings
    run: Run | None = None
    sources: tuple[str, ...] = ()  # none for the working tree, the only change whose text the buffers hold
    is_changing_files: bool = False  # an answer or an accept, which a newer review must not cut short
    functions: dict[Path, dict[str, ReviewedFunction]] = field(default_factory=dict)
    edited: set[Path] = field(default_factory=set)  # the files that no longer hold what was reviewed
    times_begun: int = 0
    failure: Item | None = None  # why the last review on save came to nothing, at the file that was saved
    _texts: dict[Path, str] = field(default_factory=dict)

    def begin(self, buffers: dict[Path, str], sources: tuple[str, ...]) -> None:
        if sources != self.sources:
            self.show(None)
        self._texts, self.edited, self.sources = buffers, set(), sources
        self.times_begun += 1

    def show(self, run: Run | None) -> None:
        is_new = run and run.candidates and not (self.run and self.run.id == run.id and self.run.candidates)
        self.run, self.functions = run, {}
        for candidate in run.candidates if run and not self.sources else ():
            for function in candidate.review.functions if candidate.review else ():
                self.functions.setdefault(self.root / function.target.path, {})[function.target.name] = function
            if is_new:
                readable = (edit for edit in candidate.edits if edit.path not in candidate.impact.other_files)
                self._texts |= {self.root / edit.path: decode(edit.after or b"", edit.path) for edit in readable}

    @contextlib.contextmanager
    def changing_files(self) -> Iterator[None]:
        self.is_changing_files = True
        try:
            yield
        finally:
            self.is_changing_files = False

    def note_open(self, path: Path, text: str) -> None:
        if path not in self.edited:
            self._texts.setdefault(path, text)
        self.note_text(path, text)

    def note_text(self, path: Path, text: str) -> None:
        """git may have stored the file with other line ends."""
        if self.sources or (path in self._texts and self._texts[path].splitlines() == text.splitlines()):
            self.edited.discard(path)
        else:
            self.edited.add(path)

    def note_loss(self, path: Path) -> None:
        if not self.sources:
            self.edited.add(path)


def could_not_check(run: Run, candidate: Candidate) -> bool:
    """Nothing in the editor invites the user to commit such a change. A cancelled review left some of it unchecked."""
    return run.state is not State.DONE or bool(not_checked(candidate))
