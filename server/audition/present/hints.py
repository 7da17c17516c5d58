"""Sentences that tell the user what a run's counts do not."""

import shlex
from collections.abc import Iterator, Sequence

from audition.model.checks import Verdict
from audition.model.code import Scope
from audition.model.run import Run, State
from audition.model.test_id import TestId
from audition.present import flaws, unreached
from audition.present.escape import quoted
from audition.present.failures import failed_by_all
from audition.present.problems import said
from audition.present.words import counted, dropped, some
from audition.python.paths import is_test_file

_NAMED = 3


def hints(run: Run) -> list[str]:
    """The notes for the JSON. They add the tests that every candidate failed, which a page shows in its status."""
    if _none_of_several_passes(run) and (common := failed_by_all(run)):
        return [*notes(run), f"Every candidate failed {some([f'`{test}`' for test in common])}."]
    return notes(run)


def notes(run: Run, in_terminal: bool = True) -> list[str]:
    """Outside the terminal they name the editor's actions, and no command or flag."""
    return [
        *run.notices,
        *_about_reviews(run),
        *_about_the_intent(run),
        *(note for candidate in run.candidates for note in flaws.notes(candidate)),
        *_about_target(run),
        *_about_scope(run, in_terminal),
        *_about_tests(run, in_terminal),
        *_about_limits(run, in_terminal),
        *(_about_results(run, in_terminal) if run.state is State.DONE and not run.baseline else ()),
    ]


def left_out(paths: Sequence[str]) -> str:
    listed = some([f"`{path}`" for path in paths])
    return f"Scratch lacks {listed}, as secret or too large. If tests need that, name it in the `copy` setting."


def _about_reviews(run: Run) -> Iterator[str]:
    for candidate in run.candidates:
        if (review := candidate.review) is None:
            continue
        said_of_it = list(map(said, review.remarks))
        if review.already_failing:
            said_of_it.append(f"Failing on the base too: {some(review.already_failing)}.")
        if review.flaky:
            said_of_it.append(f"Failed once, but not when run again: {some(review.flaky)}.")
        whose = f"{candidate.id}: " if len(run.candidates) > 1 else ""
        yield from (whose + sentence for sentence in said_of_it)


def _about_the_intent(run: Run) -> Iterator[str]:
    if missing := [candidate for candidate in run.passing if candidate.misses_the_intent]:
        tried = next(each for each in missing[0].tried if each.is_from_intent and each.is_like_current)
        who = some([candidate.id for candidate in missing]) if len(run.candidates) > 1 else "The change"
        example = f"{quoted(tried.call.splitlines()[-1].strip(), 100)}: {quoted(tried.candidate or '', 100)}"
        yield f"{who} made no difference to the code in its intent. Before and after, {example}."
    if failing := [candidate for candidate in run.contenders if candidate.fails_the_models_test]:
        test = next(each for each in failing[0].tried if each.is_a_test_of_the_intent and not each.holds)
        who = some([candidate.id for candidate in failing]) if len(run.candidates) > 1 else "the change"
        last_line = quoted(test.call.splitlines()[-1].strip(), 140)
        yield f"The model's test of the intent, which may be wrong, fails on the base and on {who}: {last_line}."
    in_question: dict[tuple[str, ...], list[str]] = {}
    for candidate in run.candidates:
        if tests := run.tests_in_question(candidate):
            in_question.setdefault(tests, []).append(candidate.id)
    for tests, names in in_question.items():
        flags = " ".join(f"--exclude-test {shlex.quote(test)}" for test in tests)
        yield (
            f"Of the tests, only {some(tests)} fails on {some(names)}. "
            "Does it hold in place what the intent wants changed? "
            f"Then bring it up to date in the attempt that you take, or review again with `{flags}`."
        )


def _about_target(run: Run) -> Iterator[str]:
    """Someone with a failing test may well start from that test."""
    for target in run.targets[:1]:
        if is_test_file(target.path) and target.plain_name.startswith("test"):
            yield f"`{target.name}` is itself a test. To mend the code that fails it, generate that function instead."


def _about_scope(run: Run, in_terminal: bool) -> Iterator[str]:
    """Whatever a reply changed and its candidate lacks, with the scope that would keep it."""
    by_scope: dict[Scope | None, dict[str, list[str]]] = {}
    for candidate in run.candidates:
        for part in candidate.dropped:
            by_scope.setdefault(part.scope, {}).setdefault(dropped(part), []).append(candidate.id)
    for scope, parts in by_scope.items():
        named = [f"{what} ({some(ids)})" for what, ids in parts.items()]
        listed = some(named, separator="; ")
        if scope:
            command, lens = f"`audition retry {run.id} --scope {scope}`", f"“Retry with scope: {run.wider_scope}”"
            retry = command if in_terminal else lens
            yield f"Dropped, as outside the scope: {listed}. {retry} keeps that, with no new samples."
        else:
            yield f"Dropped, since no reply may change a test or leave the repository: {listed}."


def _about_tests(run: Run, in_terminal: bool) -> Iterator[str]:
    if run.environment and run.environment.sandbox == "none":
        yield "There is no sandbox here, so candidates ran with your own rights. `audition doctor` says how to get one."
    if run.selection is None:
        return
    if unprobed := run.selection.unprobed:
        yield f"{counted(unprobed, 'test')} went unprobed and may be relevant. Raise `probe_seconds` to try them."
    aside = run.selection.set_aside
    if run.left_out and (
        aside
        or any(c.review and c.review.already_failing for c in run.candidates)
        or (run.state is State.DONE and not run.passing)
    ):
        yield left_out(run.left_out)
    for test, why in list(aside.items())[:_NAMED]:
        yield f"`{test}` does not count: {said(why).rstrip('.')}."
    if len(aside) > _NAMED:
        where = f"; `audition show {run.id} --json` lists them" if in_terminal else ""
        yield f"{len(aside) - _NAMED} more do not count{where}."


def _about_limits(run: Run, in_terminal: bool) -> Iterator[str]:
    flag = "`--try`" if in_terminal else "the command line's `--try`"  # an editor has nothing in its place
    if (agreement := run.agreement) is None:
        return
    # A review gives each function's gaps with it. Where nothing was measured, the page already gives the obstacle.
    doubts = () if run.baseline or not agreement.inputs else (agreement.obstacle, *agreement.gaps)
    missed = () if run.baseline else unreached.in_run(agreement)
    for limit in filter(None, (*doubts, *missed, *agreement.limits)):
        yield f"In comparing behaviour, {limit.replace('`--try`', flag)}."


def _about_results(run: Run, in_terminal: bool) -> Iterator[str]:
    if run.current and run.current.verdict is Verdict.PASSED:
        yield "The current function already passes every relevant test, so no test shows a fault in it."
    if shaping := [answer for answer in run.answers if answer.kind != "any"]:
        first = f" Run {run.parent} keeps the figures from before." if run.parent else ""
        yield f"These counts include {counted(len(shaping), 'test')} made from the candidates' own results.{first}"
    replies = [candidate.origin.reply for candidate in run.candidates if not candidate.is_lost]
    if 2 * sum(reply.truncated for reply in replies) >= len(replies) > 0:
        remedy = (
            "choose a model that says less" if run.provider == "embedded" else "lower `effort`: thinking counts too"
        )
        yield f"Many replies were cut off, and no repair can mend those. Raise `max_tokens`, or {remedy}."
    if run.passing and run.recommended is None:
        yield "Every passing candidate only repeats the current function."
    if _none_of_several_passes(run) and (test := _suspect_test(run)):
        exclude = f", or leave it out with `--exclude-test {shlex.quote(test)}`" if in_terminal else ""
        yield f"If `{test}` is itself the fault, correct it{exclude}."


def _none_of_several_passes(run: Run) -> bool:
    tested = sum(bool(candidate.outcome and candidate.outcome.total) for candidate in run.candidates)
    return run.state is State.DONE and not (run.baseline or run.passing) and tested > 1


def _suspect_test(run: Run) -> str | None:
    """A test that may itself be wrong: no version passes it, though some candidate passes every other test.

    If every candidate had changes dropped, the scope is the likelier cause, and no test is blamed.
    """
    common = failed_by_all(run)
    outcomes = (candidate.outcome for candidate in run.candidates if candidate.outcome and candidate.outcome.passed)
    is_the_only_fault = any(len({TestId.of(r.test).function for r in outcome.failures}) == 1 for outcome in outcomes)
    if not is_the_only_fault or run.answers or all(candidate.dropped for candidate in run.candidates):
        return None
    failing_now = {result.test for result in run.current.failures} if run.current else common
    return next((test for test in common if test in failing_now), None)
