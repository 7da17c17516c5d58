"""Answer a review's question: the answer becomes a test, and the same changes are reviewed with it."""

from dataclasses import dataclass

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.agreement import CANDIDATE, CURRENT, Answer, Check, Disagreement
from audition.model.checks import Ending
from audition.model.code import Target
from audition.model.review import AddedTest, ReviewedFunction
from audition.model.run import Candidate, Run, State
from audition.model.test_id import TestId
from audition.platform.tasks import uninterrupted
from audition.python.new_tests import imports_for
from audition.service.answering import user_tests
from audition.service.answering.answer import ANY, NEITHER, Choice, as_answer, as_test, asked, subject_of
from audition.service.answering.user_tests import Answered
from audition.service.checking.progress import Publish
from audition.service.checkout import Checkout
from audition.service.editor import Editor
from audition.service.reviews.review import ReviewSpec, review
from audition.settings import SettingsFor


@dataclass(frozen=True)
class _Question:
    target: Target
    difference: Disagreement
    answer: Answer
    passing: tuple[str, ...] = ()  # the candidates that the answer calls right
    failing: tuple[str, ...] = ()  # and those that it calls wrong


async def answer(
    checkout: Checkout,
    run: Run,
    choice: Choice,
    settings_for: SettingsFor,
    editor: Editor,
    publish: Publish,
    about: Target | None = None,
) -> Answered:
    """`about` names the function whose difference is meant, if it is not the first that is open."""
    assert run.baseline
    question, sources = _question(run, choice, about), run.baseline.request
    answers = (*run.answers, replace(question.answer, agent=choice.agent))
    if choice.pick == ANY:
        assert run.agreement
        earlier = replace(run, agreement=replace(run.agreement, disagreements=run.agreement.disagreements[1:]))
        return Answered(
            await review(ReviewSpec(checkout, sources, run.request, settings_for, earlier, answers), publish), None
        )

    check = user_tests.in_style(as_test(checkout, question.target, question.difference, choice), run.environment)
    tests = run.selection.tests if run.selection else ()
    path = check.file or user_tests.file_for(checkout, question.target, tests, check)
    check = _with_its_imports(run, check, path) if sources.sources or sources.staged else check
    # A test that belongs in a file which only a branch has stays with the candidates, until one is accepted.
    is_for_checkout = not check.file or checkout.content_if_any(path) is not None
    edit = user_tests.adding(checkout, question.target, tests, [check]) if is_for_checkout else None
    sources = replace(sources, added_tests=(*sources.added_tests, AddedTest(path, question.target.plain_name, check)))
    seen = user_tests.seeing(checkout, edit) if edit else checkout
    child = await review(ReviewSpec(seen, sources, run.request, settings_for, run, answers), publish)
    if why := _fault_in_the_test(run, child, question, path):
        checkout.store.forget(child)
        raise Refusal(f"The test made from that answer {why}, so it was not added. Review again, or write it yourself.")
    if edit:
        await uninterrupted(user_tests.write(checkout, edit, editor))
    return Answered(child, path if edit else None)


def open_differences(run: Run) -> list[tuple[Candidate, ReviewedFunction]]:
    """Those that the review's page puts to the user: of several changes, the recommended one's."""
    shown = run.candidate(run.recommended or "c1")
    return [(shown, function) for function in (shown.review.unexplained if shown.review else ()) if function.is_open]


def first_open(run: Run, about: Target | None) -> tuple[Candidate, ReviewedFunction]:
    for candidate, function in open_differences(run):
        if about in (None, function.target):
            return candidate, function
    raise Refusal(f"Review {run.id} has no open difference to answer. See `audition show {run.id}`.")


def function_asked_about(run: Run, question: Disagreement) -> Target:
    """For a question that parts the groups."""
    functions = [function.target for c in run.passing if c.review for function in c.review.functions]
    # Changes to no function can still fail each other's tests. No test is made from such a question.
    return subject_of(question, functions or [Target(run.path, "")])


def _question(run: Run, choice: Choice, about: Target | None) -> _Question:
    if run.state is State.RUNNING:
        raise Refusal("The review is still running. Wait for it, or cancel it.")
    if run.agreement and run.agreement.disagreements:  # then this is the only question that is shown
        agreement, question = asked(run, choice)
        given = as_answer(agreement, question, choice)
        return _Question(function_asked_about(run, question), question, given, agreement.groups.get(choice.pick, ()))
    candidate, function = first_open(run, about)
    if choice.pick not in (CURRENT, CANDIDATE, NEITHER):
        raise Refusal(f"Answer `{CURRENT}` to keep the old outcome, `{CANDIDATE}` for the new one, or `{NEITHER}`.")
    difference = function.differences[0]
    if choice.pick == NEITHER:
        return _Question(function.target, difference, Answer("neither", difference.call, choice.expected))
    given, own = Answer("group", difference.call, difference.results[choice.pick]), (candidate.id,)
    return _Question(function.target, difference, given, *((own, ()) if choice.pick == CANDIDATE else ((), own)))


def _with_its_imports(run: Run, check: Check, path: str) -> Check:
    """The test goes into every candidate, but may use names that only one candidate's test file imports."""
    files = (edit.after for candidate in run.passing for edit in candidate.edits if edit.path == path and edit.after)
    imports = (line for content in files for line in imports_for(check.body, content, path))
    by_name = {line.split()[-1]: line for line in reversed([*check.imports, *imports])}
    return replace(check, imports=tuple(by_name.values()))


def _fault_in_the_test(run: Run, child: Run, question: _Question, path: str) -> str | None:
    def endings(name: str) -> dict[str, Ending]:
        before, after = (own.candidate(name).outcome for own in (run, child))
        known = {result.test for result in before.results} if before else set()
        new = (result for result in (after.results if after else ()) if result.test not in known)
        return {result.test: result.ending for result in new if TestId.of(result.test).file == path}

    if question.passing and not any(Ending.PASSED in endings(name).values() for name in question.passing):
        return f"does not pass on {question.passing[0]}"
    for name in question.failing:
        found, failed = (
            child.candidate(name).review,
            [test for test, end in endings(name).items() if end is not Ending.PASSED],
        )
        if not failed:
            return f"does not fail on {name}"
        if found and set(failed) <= set(found.failing_on_base):
            return "fails on the base too"
    return None
