"""A review command's argument, and the review that it names."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
from lsprotocol import types
from msgspec.structs import replace

from audition.errors import Refusal
from audition.lsp.call import only_argument
from audition.lsp.documents import path_of
from audition.lsp.names import Name
from audition.lsp.reviews.pages import page_of
from audition.lsp.reviews.state import ReviewState
from audition.lsp.session import Session
from audition.model import Value
from audition.model.code import Target
from audition.model.run import Candidate, Run
from audition.present.escape import one_line
from audition.present.page import Page


class Argument(Value, frozen=True):
    uri: str  # any file or folder of the repository
    base: str | None = None
    sources: tuple[str, ...] = ()  # in place of the working tree. Paths start at the repository's root
    run: str | None = None
    candidate: str | None = None
    function: str | None = None
    line: int | None = None  # from 0
    answer: str | None = None
    expected: str | None = None
    message: str | None = None


@dataclass(frozen=True)
class ReviewCall:
    session: Session
    path: Path
    argument: Argument

    @classmethod
    def of(cls, session: Session, arguments: tuple[object, ...]) -> Self:
        argument = only_argument(arguments, Argument)
        if (path := path_of(argument.uri)) is None:
            raise Refusal("Audition reviews a git repository on disk. Open one of its files first.")
        return cls(session, path, argument)

    @property
    def state(self) -> ReviewState:
        if state := self.session.editor_state.review_of(self.path):
            return state
        raise Refusal("There is no review. Choose “Review changes” first.")

    @property
    def run(self) -> Run:
        run = self.state.run
        if run is None or self.argument.run not in (None, run.id):
            raise Refusal("That review is out of date. Choose “Review changes” again.")
        return run

    @property
    def target(self) -> Target | None:
        name = self.argument.function
        return Target(self.path.relative_to(self.state.root).as_posix(), name) if name else None

    @property
    def names_its_run(self) -> bool:
        """The repository is enough while it has had only one review."""
        return self.argument.run is not None or (self.state.times_begun == 1 and not self.run.parent)

    @property
    def named_candidate(self) -> Candidate | None:
        """None if the command leaves open which change it means, or of which review."""
        if self.argument.candidate and self.names_its_run:
            return self.run.candidate(self.argument.candidate)
        return self.run.candidates[0] if self.argument.run and len(self.run.candidates) == 1 else None

    def for_candidate(self, name: Name, title: str, candidate: Candidate) -> types.Command:
        """The same request, with its review and that change named."""
        named = replace(self.argument, run=self.run.id, candidate=candidate.id)
        return name.titled(one_line(title), msgspec.to_builtins(named))

    def page(self) -> Page:
        state = self.state
        return page_of(state, state.run, state.functions.get(self.path, {}).get(self.argument.function or ""))

    def settled_run(self) -> Run:
        """The review, which must have ended and be of the files as they are."""
        if self.state.task:
            raise Refusal("The review is still running. Wait for it, or cancel it.")
        if self.state.edited:
            raise Refusal(f"{min(self.state.edited).name} has been edited since that review. Review again first.")
        return self.run

    def require_showing(self, run: Run) -> None:
        """For a command that has waited for the user, while a save may have begun another review."""
        if self.settled_run().id != run.id:
            raise Refusal("There was another review meanwhile, so nothing was done. Choose from that one.")
