"""The command that carries out each step of a page."""

from collections.abc import Iterator

from audition.present.page import Page, Step, Verb
from audition.service.answering.answer import NEITHER


def commands(page: Page) -> Iterator[tuple[str, str]]:
    """Each with its meaning. `answer` settles the first question, so only its answers are listed."""
    answers = next((own.answers for own in page.comparisons if own.answers), ())
    for step in (*answers, *page.steps):
        yield command(step), _meaning(step)


def command(step: Step) -> str:
    match step.verb:
        case Verb.ACCEPT:
            return f"audition accept {step.run} {step.candidate}"
        case Verb.ACCEPT_WITH_TESTS:
            return f"audition accept {step.run} {step.candidate} --with-tests"
        case Verb.ANSWER:
            return f"audition answer {step.run} {step.answer}" + " --expected VALUE" * (step.answer == NEITHER)
        case Verb.REFINE:
            return f"audition refine {step.run} {step.candidate} WORDS"
        case Verb.RETRY:
            return f"audition retry {step.run} --scope {step.scope}"
    return f"audition show {step.run} {step.candidate or ''}".strip()


def _meaning(step: Step) -> str:
    says_no_more = step.verb is Verb.REFINE or step.title == f"Accept {step.candidate}"
    return "" if says_no_more else step.title.removesuffix("…") + (f", in {step.target.name}" if step.target else "")
