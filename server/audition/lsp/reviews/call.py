"""A review command's argument, and the review that it names."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from audition.errors import Refusal
from audition.lsp.call import only_argument
from audition.lsp.documents import path_of
from audition.lsp.reviews.pages import page_of
from audition.lsp.reviews.state import ReviewState
from audition.lsp.session import Session
from audition.model import Value
from audition.model.code import Target
from audition.model.run import Candidate, Run
from audition.present.page import Page
from audition.present.review_page import leading_change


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
    def candidate(self) -> Candidate:
        name = self.argument.candidate
        return self.run.candidate(name) if name else leading_change(self.run)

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
