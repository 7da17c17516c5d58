"""Answer a run's open question: the answer becomes a test, and the same candidates face it in a child run."""

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model import now
from audition.model.agreement import CURRENT, Check, Disagreement
from audition.model.checks import Ending
from audition.model.code import Target
from audition.model.review import AddedTest
from audition.model.run import Run, State, new_run_id
from audition.model.test_id import TestId
from audition.python.new_tests import imports_for
from audition.service.again import check_again
from audition.service.answering import user_tests
from audition.service.answering.expected import none_of
from audition.service.answering.questions import ANY, NEITHER, Choice, Question, open_question
from audition.service.answering.user_tests import Answered
from audition.service.checking.lineage import Lineage
from audition.service.checking.progress import Progress, Publish
from audition.service.checkout import Checkout
from audition.service.editor import Editor
from audition.service.runs.child import require_current
from audition.settings import SettingsFor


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
    require_current(checkout, run)
    question = open_question(run, about)
    run = replace(run, answers=(*run.answers, question.answered_by(choice)))
    if choice.pick == ANY:
        return Answered(await _without_its_question(checkout, run, settings_for, publish), None)

    target, tests = question.target, run.selection.tests if run.selection else ()
    check = user_tests.in_style(as_test(checkout, target, question.difference, choice), run.environment)
    path = check.file or user_tests.file_for(checkout, target, tests, check)
    run, check = _with_test_in_each_source(run, target, check, path)
    # A test that belongs in a file which only a branch has stays with the candidates, until one is accepted.
    is_for_checkout = not check.file or checkout.content_if_any(path) is not None
    edit = user_tests.adding(checkout, target, tests, [check]) if is_for_checkout else None

    child = await check_again(user_tests.seeing(checkout, edit), run, settings_for, publish, keep=False)
    if why := _fault_in_the_test(run, child, question, choice, path):
        raise Refusal(f"{why}, so it was not added. Write the test yourself.")
    if question.split and len(child.passing) >= len(run.passing):
        notice = f"The new test in {path} rejected no candidate. Check that the suite runs it."
        publish(child := replace(child, notices=(*child.notices, notice)))
    return await user_tests.keep(checkout, child, edit, editor)


def as_test(checkout: Checkout, target: Target, question: Disagreement, choice: Choice) -> Check:
    if choice.pick == NEITHER and question.checks:
        return none_of(checkout, target, question, choice.expected)
    if (check := question.checks.get(choice.pick)) is None:
        raise Refusal(
            f"That answer about {question.call.splitlines()[-1].strip()} cannot be written as a test. "
            "Write one yourself, or accept the candidate that you want."
        )
    return check


async def _without_its_question(checkout: Checkout, run: Run, settings_for: SettingsFor, publish: Publish) -> Run:
    """No test is new, so the evidence on some replies carries over. A review's sources may have changed since."""
    assert run.agreement
    run = replace(run, agreement=replace(run.agreement, disagreements=run.agreement.disagreements[1:]))
    if run.is_review:
        return await check_again(checkout, run, settings_for, publish)
    child = replace(run, id=new_run_id(), started=now(), parent=run.id, state=State.RUNNING)
    return Progress(child, Lineage(), publish, checkout.store).finish(State.DONE)


def _with_test_in_each_source(run: Run, target: Target, check: Check, path: str) -> tuple[Run, Check]:
    """A branch, a patch or the index does not see what is written in the checkout, so the request carries the test."""
    if run.baseline is None:
        return run, check
    request = run.baseline.request
    if request.sources or request.staged:
        check = _with_its_imports(run, check, path)
    request = replace(request, added_tests=(*request.added_tests, AddedTest(path, target.plain_name, check)))
    return replace(run, baseline=replace(run.baseline, request=request)), check


def _with_its_imports(run: Run, check: Check, path: str) -> Check:
    """The test goes into every candidate, but may use names that only one candidate's test file imports."""
    files = (edit.after for candidate in run.passing for edit in candidate.edits if edit.path == path and edit.after)
    imports = (line for content in files for line in imports_for(check.body, content, path))
    by_name = {line.split()[-1]: line for line in reversed([*check.imports, *imports])}
    return replace(check, imports=tuple(by_name.values()))


def _fault_in_the_test(run: Run, child: Run, question: Question, choice: Choice, path: str) -> str | None:
    """A result may depend on what earlier tests leave behind. Then its test does not tell the sides apart."""

    def new_endings(name: str) -> dict[str, Ending]:
        before, after = run.candidate(name).outcome, child.candidate(name).outcome
        known = {result.test for result in before.results} if before else set()
        new = (result for result in (after.results if after else ()) if result.test not in known)
        return {result.test: result.ending for result in new if TestId.of(result.test).file == path}

    if right := question.sides.get(choice.pick):
        passes = any(Ending.PASSED in new_endings(name).values() for name in right)
        if not (passes or (question.split and any(child.candidate(name).passed for name in right))):
            return f"{right[0]} itself fails the test made from that answer, or the suite does not run it"
    if choice.pick == CURRENT and not question.split:
        (name,) = (name for names in question.sides.values() for name in names)
        failed = {test for test, ending in new_endings(name).items() if ending is not Ending.PASSED}
        if not failed:
            return f"The test made from that answer does not fail on {name}"
        if (review := child.candidate(name).review) and failed <= set(review.failing_on_base):
            return "The test made from that answer fails on the base too"
    return None
