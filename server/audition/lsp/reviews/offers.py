"""What the editor shows of a review at one function: lenses, actions and a hover."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lsprotocol import types

from audition.lsp.documents import Document
from audition.lsp.names import Name
from audition.lsp.reviews.state import ReviewState, could_not_check
from audition.model.agreement import CANDIDATE, CURRENT
from audition.model.review import ReviewedFunction
from audition.model.run import Candidate, Run
from audition.present import questions, review_page, reviews
from audition.present.escape import one_line
from audition.present.formats import markdown
from audition.present.page import Step
from audition.python.locate import Function
from audition.service.answering.review_answer import open_differences

_LENS_WIDTH = 90
_OUT_OF_DATE = "before the latest edit"


@dataclass(frozen=True)
class ReviewOffers:
    state: ReviewState | None
    document: Document
    function: Function

    @property
    def listed(self) -> ReviewedFunction | None:
        return self.state.functions.get(self.document.path, {}).get(self.function.name) if self.state else None

    @property
    def reviewed(self) -> ReviewedFunction | None:
        """A result belongs to the function's text as it was reviewed."""
        return self.listed if self.listed and self.listed.digest == self.function.digest else None

    def lenses(self) -> Iterator[types.Command]:
        state, reviewed = self.state, self.reviewed
        if not (state and self.listed):
            return
        if state.task and not (reviewed and not reviewed.is_waiting):
            yield self._command("Cancel", Name.CANCEL_REVIEW)
            yield types.Command(title=one_line(str(state.doing)), command="")
        elif reviewed is None:
            yield self._command("Edited since its review: review again", Name.REVIEW)
        else:
            # What it says of one function must not read as an approval of a change that was not checked.
            if state.run and not state.task and could_not_check(state.run, state.run.candidates[0]):
                yield self._command("⚠ The review is incomplete", Name.SHOW_REVIEW)
            title = one_line(reviews.in_brief(reviewed), _LENS_WIDTH)
            yield self._command(f"{title} ({_OUT_OF_DATE})" if state.edited else title, Name.SHOW_REVIEW)
            yield from (self._command(step.title, Name.ANSWER_REVIEW, answer=step.answer) for step in self._answers)
            if state.edited and not state.task:
                yield self._command("Review again", Name.REVIEW)

    def answers(self) -> Iterator[types.Command]:
        for step in self._answers:
            assert self.reviewed
            call = questions.inline(self.reviewed.differences[0].call, 40)
            title = f"{review_page.with_its_outcome(step, self.reviewed)}, for {call}"
            yield self._command(title, Name.ANSWER_REVIEW, answer=step.answer)

    def actions(self) -> Iterator[types.Command]:
        state = self.state
        if state and state.task:
            yield self._command("Cancel the review", Name.CANCEL_REVIEW)
            return
        yield self._command("Review changes", Name.REVIEW)
        if state and state.run and state.run.has_change:
            yield self._command("Show the review", Name.SHOW_REVIEW)
            if state.sources:
                yield from self._among_sources(state.run)
            elif not state.edited:
                yield from self._commit(state.run, state.run.candidates[0], "Commit the reviewed changes")
            yield self._command("Close the review", Name.CLOSE_REVIEW)

    def hover(self, link: Callable[[types.Command], str] | None) -> str | None:
        if not (self.state and self.reviewed) or (self.reviewed.is_waiting and self.state.task):
            return None
        whole = link(self._command("", Name.SHOW_REVIEW)) if link else None
        text = markdown.hover(review_page.function_page(self.reviewed), whole=whole)
        return text + f"\n\nAs reviewed {_OUT_OF_DATE}." * bool(self.state.edited)

    def _among_sources(self, run: Run) -> Iterator[types.Command]:
        """They have no lenses, and outside VS Code their page has no buttons."""
        argument: dict[str, object] = {"uri": self.document.uri, "run": run.id}
        if questions.asked(run) or open_differences(run):
            yield Name.ANSWER_REVIEW.titled("Decide which is right", argument)
        for candidate in run.passing:
            assert candidate.review
            yield from self._commit(run, candidate, f"Accept {candidate.id}: {one_line(candidate.review.source, 40)}")

    def _commit(self, run: Run, candidate: Candidate, title: str) -> Iterator[types.Command]:
        if candidate.passed and not could_not_check(run, candidate):
            despite = "" if candidate in run.clear else ", though something is undecided"
            argument: dict[str, object] = {"uri": self.document.uri, "run": run.id, "candidate": candidate.id}
            yield Name.ACCEPT_REVIEW.titled(title + despite, argument)

    @property
    def _answers(self) -> list[Step]:
        """The two outcomes. Any other needs typing, which the page offers."""
        state = self.state
        if not (state and state.run and self.reviewed) or state.task or state.edited:
            return []
        return [step for step in review_page.answers(state.run, self.reviewed) if step.answer in (CURRENT, CANDIDATE)]

    def _command(self, title: str, name: Name, **more: object) -> types.Command:
        argument: dict[str, object] = {"uri": self.document.uri, **more}
        if (run := self.state and self.state.run) and run.baseline and not run.baseline.request.sources:
            argument |= {"run": run.id, "function": self.function.name, "base": run.baseline.request.base}
        return name.titled(title, argument)
