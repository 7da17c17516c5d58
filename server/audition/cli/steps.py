"""The commands that the terminal offers next, each with its meaning."""

import shlex
from collections.abc import Iterator

from audition.model.review import ReviewRequest
from audition.model.run import Run, State
from audition.present.escape import plain
from audition.present.page import Page, Step, Verb
from audition.service.answering.questions import NEITHER


def commands(run: Run, page: Page, is_cut: bool) -> Iterator[tuple[str, str]]:
    """`is_cut` says that the screen does not have all of the page."""
    in_rows = (step for section in page.sections for row in section.rows for step in row.steps)
    missing_tests = [step for step in in_rows if step.verb is Verb.ANSWER]
    steps = (*page.answers, *missing_tests[:1], *page.steps)
    if run.baseline and not (run.clear or (steps and run.passing)):
        yield from _after_mending(run, run.baseline.request)
    yield from ((command(step), _meaning(step)) for step in steps)
    if is_cut:
        yield f"audition show {run.id} {run.recommended or 'c1'}", "Lists everything"
    elif name := _failure_to_look_at(run, page):
        yield f"audition show {run.id} {name}", "Its diff, and its tests' output"


def command(step: Step) -> str:
    match step.verb:
        case Verb.ACCEPT:
            return f"audition accept {step.run} {step.candidate}"
        case Verb.ACCEPT_WITH_TESTS:
            return f"audition accept {step.run} {step.candidate} --with-tests"
        case Verb.ANSWER:
            expected = " --expected VALUE" if step.answer == NEITHER else ""
            return f"audition answer {step.run} {step.answer} --difference {step.difference}{expected}"
        case Verb.REFINE:
            return f"audition refine {step.run} {step.candidate} WORDS"
        case Verb.RETRY:
            return f"audition retry {step.run} --scope {step.scope}"
    return f"audition show {step.run} {step.candidate or ''}".strip()


def _meaning(step: Step) -> str:
    if step.verb is Verb.REFINE or step.title == f"Accept {step.candidate}":  # the command already says as much
        return ""
    return step.title.removesuffix("…")


def _after_mending(run: Run, request: ReviewRequest) -> Iterator[tuple[str, str]]:
    """For a review that is not clear, and that answers alone cannot settle."""
    words = ["audition", "review", *request.sources]
    if request.staged:
        words.append("--staged")
    if request.strict:
        words.append("--strict")
    if request.base:
        words += ["--base", request.base]
    for code in run.request.tries:
        words += ["--try", code]
    yield plain(shlex.join(words)), "Once that is mended" if run.state is State.DONE else ""


def _failure_to_look_at(run: Run, page: Page) -> str | None:
    """Where nothing is recommended: the candidate that the page's steps are about, or else the first with a verdict."""
    judged = [candidate for candidate in run.candidates if candidate.is_judged]
    if run.recommended or not judged:
        return None
    return next((step.candidate for step in page.steps if step.candidate), judged[0].id)
