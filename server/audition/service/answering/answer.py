"""Answer one of a run's questions: the answer becomes a test, and the same candidates face it in a child run."""

from collections.abc import Sequence

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model import now
from audition.model.agreement import CANDIDATE, CURRENT, Answer, Check
from audition.model.checks import Ending
from audition.model.code import Target
from audition.model.review import AddedTest
from audition.model.run import Run, State, new_run_id
from audition.python.locate import read_module
from audition.python.new_tests import imports_for, named
from audition.python.text import decode
from audition.service.again import check_again
from audition.service.answering import user_tests
from audition.service.answering.expected import none_of
from audition.service.answering.questions import ANY, NEITHER, Choice, Question
from audition.service.answering.user_tests import Answered
from audition.service.checking.answered import is_test_of
from audition.service.checking.lineage import Lineage
from audition.service.checking.progress import Progress, Publish
from audition.service.checkout import Checkout
from audition.service.edited import edited_since
from audition.service.editor import Editor
from audition.service.runs.child import require_current
from audition.settings import SettingsFor


async def answer(
    checkout: Checkout,
    shown: Run,
    question: Question,
    choice: Choice,
    settings_for: SettingsFor,
    editor: Editor,
    publish: Publish,
) -> Answered:
    """The question is one of `shown`'s. The child run has the answers that its other questions have had, too."""
    require_current(checkout, shown)
    said, run = question.answered_by(choice), _with_other_answers(checkout, shown, question)
    if choice.pick == ANY:
        answered = Answered(await _waived(checkout, _with_answer(run, question, said), settings_for, publish), None)
    else:
        answered = await _tested(checkout, run, question, choice, settings_for, editor, publish)
    checkout.store.remember(f"answered/{run.id}", answered.run.id)
    if run.is_review and question.identity:
        checkout.store.note_answer(said)
    return answered


def as_test(checkout: Checkout, question: Question, choice: Choice) -> Check:
    difference = question.difference
    if choice.pick == NEITHER and difference.checks:
        return none_of(checkout, question.target, difference, choice.expected)
    if (check := difference.checks.get(choice.pick)) is None:
        raise Refusal(
            f"Audition cannot write that outcome of {difference.call.splitlines()[-1].strip()} as a test. "
            f"Write one yourself, or answer `{ANY}` to go on without one."
        )
    return check


def _with_other_answers(checkout: Checkout, run: Run, question: Question) -> Run:
    """The latest run that answers have led to from this one. To answer a question again is to go back to before it."""
    store = checkout.store
    while (name := store.recall(f"answered/{run.id}", str)) and (child := store.find(name)):
        if any(question.is_settled_by(said) for said in child.answers if said not in run.answers):
            break
        run = child
    return run


def _with_answer(run: Run, question: Question, said: Answer) -> Run:
    others = (earlier for earlier in run.answers if not question.is_settled_by(earlier))
    run = replace(run, answers=(*others, said))
    if said.kind == "any" and run.agreement:
        agreement, sides = run.agreement, set(map(frozenset, question.split))
        left = (asked for asked in agreement.disagreements if set(map(frozenset, agreement.split(asked))) != sides)
        run = replace(run, agreement=replace(agreement, disagreements=tuple(left)))
    return run


async def _waived(checkout: Checkout, run: Run, settings_for: SettingsFor, publish: Publish) -> Run:
    """No test is new, so nothing is run, unless a review was cut short or is no longer true of the code."""
    if run.baseline:
        if not checkout.store.can_keep_waivers:
            raise Refusal("Audition's data folder lies inside this repository. Set XDG_DATA_HOME to one outside it.")
        has_same_base = run.baseline.head == await checkout.repo.resolve("HEAD")
        if run.state is not State.DONE or not has_same_base or await edited_since(checkout, run):
            return await check_again(checkout, run, settings_for, publish)
    child = replace(run, id=new_run_id(), started=now(), state=State.RUNNING)
    return Progress(child, Lineage(run), publish, checkout.store).finish(State.DONE)


async def _tested(
    checkout: Checkout,
    run: Run,
    question: Question,
    choice: Choice,
    settings_for: SettingsFor,
    editor: Editor,
    publish: Publish,
) -> Answered:
    """The test is written only once the candidates have faced it, and only if it tells the outcomes apart."""
    target, tests, check = question.target, _tests_of(run), as_test(checkout, question, choice)
    path = check.file or user_tests.file_for(checkout, target, tests, _is_pytest(run))
    contents = [*filter(None, [checkout.content_if_any(path)]), *_versions_of(run, path)]
    module = read_module(path, decode(contents[-1] if contents else b"", path))
    # A test that belongs in a file which only a branch has stays with the candidates, until one is accepted.
    is_for_checkout = not check.file or checkout.content_if_any(path) is not None
    for way in user_tests.ways_to_write(check, target.plain_name, module, tests, run.environment):
        test = named(way, target.plain_name, path, contents)
        said = replace(question.answered_by(choice), test=f"{path}::{test.name}")
        answered, test = _with_test_in_each_source(_with_answer(run, question, said), target, test, path)
        edit = user_tests.adding(checkout, target, path, [test]) if is_for_checkout else None
        seeing, lineage = user_tests.seeing(checkout, edit), Lineage(answered, is_kept=False)
        child = await check_again(seeing, answered, settings_for, publish, lineage=lineage)
        if (fault := _fault_in_the_test(child, question, choice, said)) is None:
            break
    else:
        raise Refusal(f"{fault}, so it was not added. Write the test yourself, or answer `{ANY}`.")
    if question.split and all(child.candidate(name).passed for side in question.split for name in side):
        notice = f"The new test in {path} rejected no candidate. Check that the suite runs it."
        publish(child := replace(child, notices=(*child.notices, notice)))
    return await user_tests.keep(checkout, child, edit, editor)


def _tests_of(run: Run) -> Sequence[str]:
    """The relevant ones. Without any, a runner other than pytest would find no test in a file of our own choice."""
    if run.selection and run.selection.tests:
        return run.selection.tests
    return [] if _is_pytest(run) else [result.test for c in run.candidates if c.outcome for result in c.outcome.results]


def _is_pytest(run: Run) -> bool:
    return run.environment is None or run.environment.runner == "pytest"


def _versions_of(run: Run, path: str) -> list[bytes]:
    """A branch or a patch may have a test file of its own at that path. The working tree's is read anew."""
    is_of_sources = run.baseline and (run.baseline.request.sources or run.baseline.request.staged)
    edits = (edit for candidate in run.candidates for edit in candidate.edits) if is_of_sources else ()
    return [edit.after for edit in edits if edit.path == path and edit.after]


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
    imports = (line for content in _versions_of(run, path) for line in imports_for(check.body, content, path))
    by_name = {line.split()[-1]: line for line in reversed([*check.imports, *imports])}
    return replace(check, imports=tuple(by_name.values()))


def _fault_in_the_test(child: Run, question: Question, choice: Choice, said: Answer) -> str | None:
    """A result may depend on what earlier tests leave behind. Then its test does not tell the sides apart."""

    def endings(name: str) -> set[Ending]:
        outcome = child.candidate(name).outcome
        return {result.ending for result in (outcome.results if outcome else ()) if is_test_of(said, result.test)}

    if right := question.sides.get(choice.pick):
        passes = any(endings(name) == {Ending.PASSED} for name in right)
        if not (passes or (question.split and any(child.candidate(name).passed for name in right))):
            return f"{right[0]} itself fails the test made from that answer, or the suite does not run it"
    if question.split or question.is_about_a_flaw or choice.pick == NEITHER:
        return None
    (name,) = question.sides[CANDIDATE]
    if choice.pick == CURRENT and endings(name) <= {Ending.PASSED}:
        return f"The test made from that answer does not fail on {name}"
    if review := child.candidate(name).review:
        fails_on_base = any(is_test_of(said, test) for test in review.failing_on_base)
        if fails_on_base == (choice.pick == CURRENT):
            return f"The test made from that answer {'fails' if fails_on_base else 'passes'} on the base too"
    return None
