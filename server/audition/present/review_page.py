"""A review as a page: what needs a decision, then what is worth knowing, and the rest as a count."""

from collections.abc import Iterator

from msgspec.structs import replace

from audition.behaviour.ranking import recommend
from audition.model.agreement import CANDIDATE, CURRENT, Difference
from audition.model.code import Target
from audition.model.review import Extent, ReviewedFunction
from audition.model.run import Candidate, Run, State
from audition.present import failures, flaws, hints, questions, reviews, unreached, words
from audition.present.comparisons import comparisons
from audition.present.contrast import contrasted
from audition.present.escape import one_line, quoted
from audition.present.page import Comparison, Look, Member, Page, Row, Section, Side, Step, Verb
from audition.present.reviews import Item
from audition.service.answering.questions import AFTER, ANY, BEFORE, NEITHER, needs_an_answer

_OUTCOMES = {BEFORE: (CURRENT, "Keep the old outcome"), AFTER: (CANDIDATE, "The new one is meant")}


def review_page(run: Run, in_terminal: bool, first: Target | None = None) -> Page:
    """Of several changes, it details the recommended one. All the differences in `first` come before any other."""
    if not run.has_change:
        return Page(reviews.heading(run), run.id, reviews.conclusion(run), Look.PASSED)
    shown, is_running = leading_change(run), run.state is State.RUNNING
    details = details_of(run, shown)
    if first and shown.review:
        items = (reviews.about_difference(run, shown, found) for found in shown.review.differences_in(first))
        leading = {item.id: comparison_of(item, run) for item in items}
        others = (found for found in details.comparisons if found.id not in leading)
        details = replace(details, comparisons=(*leading.values(), *others))
    page = replace(
        details,
        title=reviews.heading(run),
        subtitle=run.id,
        status="" if is_running else reviews.conclusion(run),
        look=Look.BUSY if is_running else Look.PASSED if _is_settled(run) else Look.QUESTION,
        advice=details.status,
        steps=tuple(_steps(run)),
        notes=tuple(hints.notes(run, in_terminal)),
    )
    if len(run.candidates) == 1:
        return page
    which = f"{shown.id} is recommended" if shown.id == run.recommended and shown.passed else shown.id
    return replace(
        page,
        advice=f"{which}: {page.advice}",
        comparisons=(*(found for found in comparisons(run) if found.is_decision), *page.comparisons),
        sections=(Section("Changes", tuple(_changes(run))), *page.sections),
        figures=(*_measure(run), *page.figures),
    )


def _is_settled(run: Run) -> bool:
    return bool(run.clear) and leading_change(run).passed and not questions.asked(run)


def leading_change(run: Run) -> Candidate:
    return run.candidate(run.recommended or "c1")


def details_of(run: Run, candidate: Candidate) -> Page:
    """All that was found in one change."""
    decisions = reviews.decisions(run, candidate)
    sections = [
        *flaws.sections(run, candidate),
        *(Section(title, _rows(items)) for title, items in reviews.notes(run, candidate).items()),
        Section("The other functions", _rows(reviews.the_rest(candidate)), is_minor=True),
    ]
    return Page(
        f"{candidate.id}: {quoted(candidate.review.source)}" if candidate.review else candidate.id,
        "",
        reviews.tally(candidate),
        problems=_rows([item for item in decisions if not item.difference], Look.FAILED),
        comparisons=tuple(comparison_of(item, run) for item in decisions if item.difference),
        sections=tuple(section for section in sections if section.rows),
        figures=tuple(flaws.measure(candidate)),
    )


def function_page(run: Run, function: ReviewedFunction) -> Page:
    """One function's part of a review of one change."""
    (change,) = run.candidates
    found = change.review.differences_in(function.target) if change.review else []
    untested = ", ".join(quoted(statement.text, 60) for statement in unreached.only_untested(function)[:3])
    notes = [f"No test runs {untested}"] if untested else []
    limits = (*function.gaps, *unreached.as_gaps(unreached.in_function(function)), *function.limits)
    notes += (f"{flaws.sentence(flaw)}." for flaw in flaws.open_in(change) if flaw.function == function.target)
    notes += (f"In comparing, {limit}." for limit in dict.fromkeys(limits))
    return Page(
        function.target.name,
        "",
        reviews.state_in(run, function),
        comparisons=tuple(comparison_of(reviews.about_difference(run, change, one)) for one in found),
        notes=tuple(notes),
    )


def answers(run: Run, item: Item) -> list[Step]:
    """For a difference that needs one. An outcome that cannot be written as a test is not offered."""
    difference = item.difference
    if not (difference and needs_an_answer(run, difference)) or run.state is State.RUNNING:
        return []
    titles = {label: title for label, (side, title) in _OUTCOMES.items() if side in difference.checks}
    if difference.checks:
        titles[NEITHER] = "Neither of these…"
    titles[ANY] = "It does not matter"
    return [Step(Verb.ANSWER, title, run.id, answer=answer, difference=item.id) for answer, title in titles.items()]


def with_its_outcome(answer: Step, difference: Difference) -> str:
    """Its title, for a list in which the outcomes are not in sight."""
    shown = (side.result.brief(48) for side in _sides(difference) if side.label == answer.answer)
    return ": ".join((answer.title, *shown))


def comparison_of(item: Item, answerable: Run | None = None) -> Comparison:
    """With a run, it offers the answers."""
    difference = item.difference
    assert difference
    steps = {step.answer: step for step in (answers(answerable, item) if answerable else ())}
    sides = tuple(replace(side, choose=steps.pop(side.label, None)) for side in _sides(difference))
    remarks = list(difference.legend)
    if difference.is_asked_for is not None:
        asks = "asks" if difference.is_asked_for else "does not ask"
        remarks.append(f"In the model's opinion, the intent {asks} for this.")
    if difference.is_open and not difference.checks:
        remarks.append("Audition cannot write this as a test.")
    return Comparison(
        item.title,
        difference.call,
        sides,
        is_decision=difference.is_unexplained,
        other_answers=tuple(steps.values()),
        place=item.place,
        remark=" ".join(remarks),
        id=item.id,
        cause=difference.cause.code.strip() if difference.cause else "",
    )


def _sides(difference: Difference) -> tuple[Side, ...]:
    return tuple(map(Side, _OUTCOMES, contrasted([difference.current, difference.candidate])))


def _rows(items: list[Item], look: Look = Look.PLAIN) -> tuple[Row, ...]:
    return tuple(Row(one_line(item.sentence, 1_000), look, place=item.place) for item in items)


def _changes(run: Run) -> Iterator[Row]:
    group_of = {name: group for group, names in words.groups(run).items() for name in names}
    for candidate in run.candidates:
        look = Look.PASSED if _was_checked(run, candidate) else Look.QUESTION if candidate.passed else Look.FAILED
        is_recommended = candidate.id == run.recommended and look is Look.PASSED
        member = Member(candidate.id, Look.RECOMMENDED if is_recommended else look, tuple(_steps_for(run, candidate)))
        label = f"{failures.verdict(candidate)} {group_of.get(candidate.id, '')}".strip()
        yield Row("; ".join(_about_change(run, candidate)), look, label, (member,), words.score(candidate.outcome))


def _was_checked(run: Run, candidate: Candidate) -> bool:
    """Whether it passed, and Audition could do its whole job on it."""
    is_checked = candidate.review is not None and candidate.review.extent is not Extent.NOT_CHECKED
    return candidate.passed and is_checked and run.state is State.DONE


def _steps_for(run: Run, candidate: Candidate) -> Iterator[Step]:
    if candidate.edits:
        yield Step(Verb.SHOW_DIFF, "Show diff", run.id, candidate.id)
    if _was_checked(run, candidate):
        yield Step(Verb.ACCEPT, "Accept", run.id, candidate.id)


def _measure(run: Run) -> Iterator[str]:
    """How far the passing changes were compared with each other."""
    agreement = run.agreement
    if agreement is None or run.state is State.RUNNING or len({candidate.program for candidate in run.passing}) < 2:
        return
    if not agreement.inputs:
        yield f"Those that pass were not compared: {agreement.obstacle}"
        return
    found = "are alike" if len(agreement.groups) == 1 else f"form {len(agreement.groups)} groups"
    extent = "" if agreement.is_whole else f", {words.extent(agreement)}"
    yield f"Those that pass {found} on {words.inputs_compared(agreement.inputs, agreement.calls)}{extent}"


def _about_change(run: Run, candidate: Candidate) -> Iterator[str]:
    if review := candidate.review:
        yield quoted(review.source, 40)
        passed, total = (sum(counts[place] for counts in review.on_others_tests.values()) for place in (0, 1))
        if total:
            yield f"passes {passed}/{total} of the others' tests"
        yield from (one_line(item.title, 100) for item in reviews.decisions(run, candidate)[:1])


def _steps(run: Run) -> Iterator[Step]:
    assert run.baseline
    # A branch is committed already, and git is about to commit what is staged.
    is_for_git = len(run.candidates) == 1 and (run.baseline.request.base or run.baseline.request.staged)
    is_for_git = is_for_git or run.baseline.is_during_a_merge
    is_offered = (len(run.candidates) > 1 or run.clear) and not (is_for_git or run.baseline.is_start_of_turn)
    best = recommend(run, among=run.passing) if run.recommended else None
    if best and is_offered and _was_checked(run, run.candidate(best)):
        title = "Commit the reviewed changes" if len(run.candidates) == 1 else f"Accept {best}"
        yield Step(Verb.ACCEPT, title, run.id, best)
