"""Runs and reviews in words for a coding agent: what differs, the call that shows it, and which tool to call next."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from audition.model.run import Candidate, Run
from audition.model.strength import FlawKind
from audition.present import diff, flaws, reviews, tries
from audition.present.formats.text import clipped, text
from audition.present.page import Page, Step, Verb
from audition.present.pages import details_of, page_of
from audition.service.answering.questions import AFTER, ANY, BEFORE
from audition.service.runs.circumstances import Circumstances

_LIMIT = 2_800  # characters
_MOST_WANTED = 3
_DO_NOT_GUESS = "Take the answer from the user's request or the docs, or ask them."
_MEANINGS = {
    BEFORE: "the old outcome is right, and becomes a test",
    AFTER: "the new one is meant, and becomes a test",
    ANY: "it does not matter. No test is written, and the user is told that you said so",
}


def about_run(run: Run, around: Circumstances, limit: int = _LIMIT) -> str:
    page = page_of(run, around, in_terminal=True)
    title = f"Run {run.id}: {page.title}"
    return text(replace(page, title=title, notes=(*page.notes, *page.figures[:1])), _next(run, page), limit)


def about_tries(run: Run, codes: Sequence[str], around: Circumstances) -> str:
    said = clipped("\n".join(tries.outcomes(run, codes)), _LIMIT // 3)
    return f"{said}\n\n{about_run(run, around, _LIMIT - len(said))}"


def about_candidate(run: Run, candidate: Candidate) -> str:
    parts = (text(details_of(run, candidate), (), _LIMIT), diff.annotated(candidate), diff.test_output(candidate))
    return "\n\n".join(clipped(part, _LIMIT // len(parts)) for part in parts if part)


def _next(run: Run, page: Page) -> Iterator[str]:
    if run.is_review and not run.has_change:
        yield "Nothing was examined. To review work that is committed, give `base`: the commit or branch before it."
    elif run.is_review and not run.clear:
        yield "Next: mend what was not meant, without weakening a test, and call `review` again."
    if any(map(reviews.not_checked, run.candidates)):
        yield "What could not be checked is not known to be right. Tell the user of it."
    yield from _asking_for_tests(run)
    yield from _asking_for_inputs(run)
    if page.answers:
        which = f'run="{run.id}", difference="{page.answers[0].difference}"'
        yield f"To settle one, call `answer` with {which}, or another's id. {_DO_NOT_GUESS}"
    for step in page.answers:
        yield f'  answer="{step.answer}": {_MEANINGS.get(step.answer or "") or _meaning(step)}'
    yield from filter(None, map(_call_for, page.steps))


def _asking_for_tests(run: Run) -> Iterator[str]:
    found = [flaw for candidate in run.candidates for flaw in flaws.open_in(candidate)]
    if any(flaw.kind is FlawKind.CRASH for flaw in found):
        yield "Mend a crash if a caller could give that input, and otherwise leave the code as it is."
    if missing := [flaw.id for flaw in found if flaw.kind is FlawKind.UNNOTICED]:
        yield (
            f"Add the missing tests ({', '.join(missing)}), once you have checked that each present result is right. "
            f'Write them, or call `answer` with run="{run.id}", difference="{missing[0]}", answer="{AFTER}".'
        )


def _asking_for_inputs(run: Run) -> Iterator[str]:
    call = f'call `try` with run="{run.id}" and `code`'
    if wanted := list(tries.wanted(run).values()):
        yield f"Not examined, so not known to be right. To examine it, {call} that gets there:"
        yield from (f"- {sentence}" for sentence in wanted[:_MOST_WANTED])
    elif run.is_review and any(c.review and c.review.compared for c in run.passing) and not run.request.tries:
        yield f"The search only varies the tests. To try what else the change could break, {call}."


def _meaning(answer: Step) -> str:
    return "give the right value or exception as `expected`" if answer.title.endswith("…") else answer.title


def _call_for(step: Step) -> str | None:
    which = f'run="{step.run}", candidate="{step.candidate}"'
    match step.verb:
        case Verb.ACCEPT:
            return f"To commit, if the user wants that: `accept` with {which}."
        case Verb.ACCEPT_WITH_TESTS:
            return f"To commit it with its new tests: `accept` with {which}, with_tests=true."
        case Verb.REFINE:
            return f"For the tests' output: `show` with {which}. Then `check` a corrected version."
        case Verb.RETRY:
            return f'To check them again: `check` with the same candidates and scope="{step.scope}".'
    return None
