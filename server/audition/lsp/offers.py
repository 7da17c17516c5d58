"""What the editor offers for a function: lenses, and the same and more as code actions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from lsprotocol import types
from msgspec.structs import replace

from audition.lsp import candidates, pages
from audition.lsp.documents import Document, label_of
from audition.lsp.names import Name
from audition.lsp.pages import GENERATE, View
from audition.lsp.state import Subject
from audition.model.review import ReviewedFunction
from audition.model.run import Candidate, Run, State
from audition.model.strength import Flaw
from audition.present import differences, flaws, questions, records, review_page, reviews, run_page, steps, words
from audition.present.comparisons import comparisons
from audition.present.escape import one_line
from audition.present.formats import markdown
from audition.present.page import Step, Verb
from audition.present.reviews import Item
from audition.python.locate import Function
from audition.service.answering.questions import NEITHER, first_open
from audition.service.records.status import Standing

_MAX_LISTED = 8
_CALL_IN_A_LENS = 30
_LENS_WIDTH = 90
_OUT_OF_DATE = "before the latest edit"


@dataclass(frozen=True)
class Offers:
    """For the function's own results."""

    view: View
    function: Function

    def lenses(self, setting: object) -> Iterator[types.Command]:
        """`setting` says which functions have a lens before they have results."""
        view, run, state, evidence = self.view, self.view.run, self.view.state, self.view.evidence
        if failure := view.failure:
            yield self._command(f"⚠ {failure.summary.rstrip('.')}", Name.SHOW_RUN)
            yield from pages.commands_after(failure, state)
        if run and state.name != self.function.name:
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
        elif examples := state.examples_for(self.function):
            yield self._command(f"Review {words.counted(len(examples), 'example')}", Name.APPROVE_EXAMPLES)
            yield self._command(GENERATE, Name.GENERATE)
        elif state.untested == self.function.text:
            yield self._command("Propose examples", Name.PROPOSE_EXAMPLES)
            yield self._command(GENERATE, Name.GENERATE)
        elif not failure:
            if evidence:
                yield self._command(records.standing(evidence), Name.SHOW_RECORD)
            if evidence and evidence.standing is not Standing.CURRENT:
                yield self._command("Recheck", Name.RECHECK)
            if setting == "all" or (setting != "results" and self.function.wants_a_body):
                yield self._command(GENERATE, Name.GENERATE)

    def actions(self) -> Iterator[types.Command]:
        view, run, state, name = self.view, self.view.run, self.view.state, self.function.name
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
        for place, example in state.examples_for(self.function).items():
            yield self._command(f"Approve: {questions.example(example)}", Name.APPROVE_EXAMPLES, examples=[place])
        yield self._command(f"{GENERATE} {name}", Name.GENERATE)
        yield self._command(f"Choose how much may change, and generate {name}…", Name.GENERATE, chooseScope=True)
        if state.untested == self.function.text:
            yield self._command("Propose examples", Name.PROPOSE_EXAMPLES)
        if view.evidence:
            yield self._command(f"Recheck ({records.standing(view.evidence)})", Name.RECHECK)
            yield self._command("Show record", Name.SHOW_RECORD)
        if run or view.failure:
            yield self._command("Dismiss results", Name.DISMISS)

    def summary(self) -> str | None:
        """For the diagnostic, which stands in for the lenses. None unless the user is waiting, or has to act."""
        view = self.view
        if view.state.name != self.function.name:
            return None
        if view.state.is_busy or view.awaits_a_save or view.failure:
            return view.page().status
        if view.run:
            page = view.page()
            return f"{page.status}. {page.advice}"
        return records.standing(view.evidence) if view.evidence and view.evidence.needs_attention else None

    def _result_lenses(self, run: Run) -> Iterator[types.Command]:
        """What happened, what needs a decision, and what to do next. What comes and goes by itself is last."""
        state = self.view.state
        headlines = run_page.headlines(run, self.view.is_comparing)
        yield from (self._command(said.replace("`", ""), Name.SHOW_RUN) for said in headlines)
        if asked := run.agreement.disagreements if run.agreement else ():
            is_short = len(asked[0].call) <= _CALL_IN_A_LENS and "\n" not in asked[0].call
            title = f"Decide {asked[0].call if is_short else 'which is right'}"
            if len(asked) > 1:
                title += f" (1 of {len(asked)})"
            has_panel = self.view.session.client.is_extension
            yield self._command(title, Name.SHOW_RUN if has_panel else Name.ANSWER, run=run.id)
        if run.recommended and run.differences_of(run.candidate(run.recommended)):
            yield self._command(f"{run.recommended} differs from current", Name.SHOW_RUN)
        yield from map(self._step, (*steps.next_steps(run, state.around), pages.generate_again(run)))
        if going_on := ", ".join(self.view.in_the_background(run)):
            yield self._command(f"{going_on}…", Name.SHOW_RUN)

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
        for question in comparisons(run):
            call = questions.inline(question.call, 50)
            for step in question.answers:
                yield self._step(step, f"Answer: {step.title[0].lower()}{step.title[1:].removesuffix('…')}, for {call}")
        if best:
            for flaw in flaws.open_in(run.candidate(best)):
                yield from map(self._step, flaws.as_an_action(run, flaw))
        for candidate in listed:
            title = f"Show diff of {candidate.id} ({words.result_of(candidate)})"
            yield self._step(Step(Verb.SHOW_DIFF, title, run.id, candidate.id))
        yield from (self._step(Step(Verb.REFINE, f"Refine {one.id}…", run.id, one.id)) for one in listed)
        for other in around.other_runs:
            yield self._step(Step(Verb.RETURN_TO_RUN, f"Go to run {run_page.in_one_line(other)}", other.id))

    def _step(self, step: Step, title: str | None = None) -> types.Command:
        command = pages.command_for(step, self.view.state)
        command.title = one_line(title or step.title)
        return command

    def _command(self, title: str, name: Name, **more: object) -> types.Command:
        return self.view.state.command(name, title, function=self.function.name, **more)


@dataclass(frozen=True)
class ReviewOffers:
    """For the function's part in its repository's review."""

    state: Subject
    document: Document
    function: Function

    @property
    def listed(self) -> ReviewedFunction | None:
        return self.state.functions.get(self.document.path, {}).get(self.function.name)

    @property
    def reviewed(self) -> ReviewedFunction | None:
        """A result belongs to the function's text as it was reviewed."""
        return self.listed if self.listed and self.listed.digest == self.function.digest else None

    def lenses(self) -> Iterator[types.Command]:
        state, reviewed = self.state, self.reviewed
        if not (state.run and self.listed):
            return
        if state.task and not (reviewed and not reviewed.is_waiting):
            yield self._command("Cancel", Name.CANCEL)
            yield types.Command(title=one_line(str(state.doing)), command="")
        elif reviewed is None:
            yield self._command("Edited since its review: review again", Name.REVIEW)
        else:
            # What it says of one function must not read as an approval of a change that was not checked.
            if not state.task and _could_not_check(state.run, state.run.candidates[0]):
                yield self._command("⚠ The review is incomplete", Name.SHOW_RUN)
            said = reviews.state_in(state.run, reviewed), *flaws.of_function(state.run.candidates[0], reviewed.target)
            title = one_line(" · ".join(said), _LENS_WIDTH)
            yield self._command(f"{title} ({_OUT_OF_DATE})" if state.edited else title, Name.SHOW_RUN)
            if state.edited and not state.task:
                yield self._command("Review again", Name.REVIEW)

    def actions(self) -> Iterator[types.Command]:
        state, run = self.state, self.state.run
        if state.task:
            yield self._command("Cancel the review", Name.CANCEL)
            return
        yield self._command("Review changes", Name.REVIEW)
        if run and run.has_change:
            yield self._command("Show the review", Name.SHOW_RUN)
            if not state.edited:
                yield from self._decisions(run)
            yield self._command("Close the review", Name.DISMISS)

    def hover(self, link: Callable[[types.Command], str] | None) -> str | None:
        if not (self.state.run and self.reviewed) or (self.reviewed.is_waiting and self.state.task):
            return None
        whole = link(self._command("", Name.SHOW_RUN)) if link else None
        text = markdown.hover(review_page.function_page(self.state.run, self.reviewed), whole=whole)
        return f"{text}\n\nAs reviewed {_OUT_OF_DATE}." if self.state.edited else text

    def _decisions(self, run: Run) -> Iterator[types.Command]:
        """Branches have no lenses, and outside VS Code their page has no buttons."""
        if self.state.sources and first_open(run):
            yield self._command("Decide which is right", Name.ANSWER)
        for candidate in run.passing:
            if candidate.review and not _could_not_check(run, candidate):
                accept = f"Accept {candidate.id}: {one_line(candidate.review.source, 40)}"
                title = accept if self.state.sources else "Commit the reviewed changes"
                despite = "" if candidate in run.clear else ", though something is undecided"
                yield self._command(title + despite, Name.ACCEPT, candidate=candidate.id)

    def _command(self, title: str, name: Name, **more: object) -> types.Command:
        run, function = self.state.run and self.state.run.id, self.listed and self.function.name
        return self.state.command(name, title, uri=self.document.uri, run=run, function=function, **more)


@dataclass(frozen=True)
class DifferenceOffers:
    """For the differences that need a decision and have their cause in this file, each at that line."""

    state: Subject
    document: Document

    def placed(self) -> Iterator[tuple[int, Item]]:
        """With the line, from 0, on which each cause now stands. One that has been edited since is left out."""
        for item in self.state.undecided_differences():
            if self.state.path / item.path == self.document.path and (line := self._line_now(item.line)) is not None:
                yield line, item

    def flaws(self) -> Iterator[tuple[int, Flaw]]:
        """What was found in its new code and its tests, placed in the same way."""
        run = self.state.run
        if not (run and run.candidates) or self.state.sources:
            return
        for flaw in flaws.open_in(run.candidates[0]):
            is_here = self.state.path / flaw.function.path == self.document.path
            if is_here and (line := self._line_now(flaw.line)) is not None:
                yield line, flaw

    def lenses(self) -> Iterator[tuple[int, types.Command]]:
        for line, item in self.placed():
            assert self.state.run and item.difference
            title = one_line(differences.in_brief(self.state.run, item.difference), _LENS_WIDTH)
            if self.state.edited:
                title += f" ({_OUT_OF_DATE})"
            function = item.difference.function
            name = function.name if function and function.path == item.path else None
            yield (
                line,
                self.state.command(Name.SHOW_RUN, title, uri=self.document.uri, run=self.state.run.id, function=name),
            )
            yield from ((line, pages.command_for(step, self.state)) for step in self._answers(item))

    def actions(self, first: int, last: int) -> Iterator[types.Command]:
        """For the causes on these lines, or in a function that they touch."""
        touched = self.document.within(first, last)
        for line, item in self.placed():
            assert item.difference
            if first <= line <= last or any(function.start <= line < function.end for function in touched):
                for step in self._answers(item):
                    call = questions.inline(item.difference.call, 40)
                    title = f"{review_page.with_its_outcome(step, item.difference)}, for {call}"
                    yield pages.command_for(replace(step, title=title), self.state)
        for line, flaw in self.flaws():
            if self.state.run and first <= line <= last and not (self.state.task or self.state.edited):
                yield from (pages.command_for(step, self.state) for step in flaws.as_an_action(self.state.run, flaw))
                yield pages.command_for(flaws.waiving(self.state.run, flaw), self.state)

    def _answers(self, item: Item) -> list[Step]:
        """Those that need no typing. The page offers the other."""
        state = self.state
        if state.run is None or state.task or state.edited:
            return []
        return [step for step in review_page.answers(state.run, item) if step.answer != NEITHER]

    def _line_now(self, as_reviewed: int) -> int | None:
        """A line moves with its function, for as long as that is as it was reviewed."""
        line, path = max(as_reviewed - 1, 0), self.document.path
        if path not in self.state.edited:
            return line
        for name, reviewed in self.state.functions.get(path, {}).items():
            if (function := self.document.functions.get(name)) and function.digest == reviewed.digest:
                moved = line + label_of(function).line - (reviewed.line - 1)
                if function.start <= moved < function.end:
                    return moved
        return None


def _could_not_check(run: Run, candidate: Candidate) -> bool:
    """Nothing in the editor invites the user to commit such a change. A cancelled review left some of it unchecked."""
    return run.state is not State.DONE or bool(reviews.not_checked(candidate))


def generate_all(document: Document, functions: Sequence[Function], noun: str) -> types.Command:
    argument: dict[str, object] = {"uri": document.uri, "functions": [function.name for function in functions]}
    return Name.GENERATE.titled(f"{GENERATE} {words.counted(len(functions), noun)}", argument)
