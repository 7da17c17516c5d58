"""A run as a page: the decision first, then the groups, then the failures by their cause."""

from collections.abc import Iterator, Sequence

from audition.model.run import Candidate, Run, State
from audition.present import failures, flaws, hints, problems, questions, steps, words
from audition.present.comparisons import against_current, comparisons
from audition.present.escape import quoted
from audition.present.page import Comparison, Look, Member, Page, Row, Section, Side, Step, Verb
from audition.service.runs.circumstances import Circumstances


def run_page(run: Run, around: Circumstances, in_terminal: bool) -> Page:
    compared, lost = comparisons(run), {candidate.origin.reply.error for candidate in run.candidates}
    best = [run.candidate(run.recommended)] if run.recommended else []
    sections = (
        Section("Candidates", tuple(_rows(run, compared))),
        *(section for candidate in best for section in flaws.sections(run, candidate)),
        Section("Other runs", tuple(_other_runs(around))),
    )
    mutants = (figure for candidate in best for figure in flaws.measure(candidate))
    return Page(
        words.title(run),
        words.tests(run) if run.selection else "",
        " · ".join(headlines(run)),
        look(run),
        advice(run),
        tuple(steps.next_steps(run, around)),
        tuple(Row(said, Look.FAILED) for said in filter(None, [unmet_request(run)])),
        tuple(compared),
        tuple(section for section in sections if section.rows),
        tuple(note for note in hints.notes(run, in_terminal) if note not in lost),
        tuple(
            filter(None, (questions.measure(run), *mutants, *words.estimates(run), f"{run.id} · {words.source(run)}"))
        ),
    )


def candidate_page(run: Run, candidate: Candidate) -> Page:
    return Page(
        candidate.id,
        "",
        f"{candidate.id} {failures.verdict(candidate)} {words.score(candidate.outcome)}",
        advice="; ".join(filter(None, (problems.reason(candidate.outcome), *words.remarks(run, candidate)))),
        comparisons=tuple(against_current(run, candidate, found) for found in run.differences_of(candidate)),
        notes=tuple(f"Dropped from its reply: {words.dropped(part)}" for part in candidate.dropped),
    )


def headlines(run: Run, is_comparing: bool = False) -> list[str]:
    """What happened, in up to three short phrases."""
    cause = failures.common_cause(run) if run.state is not State.RUNNING else None
    strength = flaws.in_brief(run.candidate(run.recommended)) if run.recommended else ""
    if _has_weak_tests(run):
        return list(filter(None, (f"Weak {strength}", words.pass_count(run), words.agreement(run, is_comparing))))
    return list(filter(None, (words.pass_count(run), strength, words.agreement(run, is_comparing), cause)))


def _has_weak_tests(run: Run) -> bool:
    strength = run.candidate(run.recommended).strength if run.recommended else None
    return bool(strength and strength.mutants.is_too_weak and strength.open_flaws())


def look(run: Run) -> Look:
    if run.state is State.RUNNING:
        return Look.BUSY
    if not run.recommended:
        return Look.FAILED
    needs_a_look = questions.asked(run) or questions.unasked_differences(run, run.candidate(run.recommended))
    return Look.QUESTION if needs_a_look or _has_weak_tests(run) else Look.PASSED


def advice(run: Run) -> str:
    if run.state is State.RUNNING:
        return ""
    if run.recommended:
        return _recommendation(run, run.candidate(run.recommended))
    if run.passing:
        return "There is nothing to accept."
    if steps.lacks_something(run):
        was_cancelled = any(map(words.was_cancelled, run.candidates))
        return "Some replies were never checked." if was_cancelled else "Some of what the model changed was dropped."
    if closest := steps.closest_to_passing(run):
        score = words.score(closest.outcome)
        with_score = f", with {score} tests" if score else ""
        return f"{closest.id} comes closest{with_score}. Refine it, or generate again."
    return "No reply could be checked. Generate again."


def _recommendation(run: Run, best: Candidate) -> str:
    said = f"{best.id} is recommended"
    if questions.unasked_differences(run, best):
        said += ", but it differs from the current function"
    if run.agreement and (asked := len(run.agreement.disagreements)):
        return f"{words.counted(asked, 'question')} to decide. For now {said}."
    if _has_weak_tests(run):
        return f"The tests are too weak to judge by. Add those that are missing. For now {said}."
    if likeness := _likeness(run, best, " on every input tried"):
        said += f". It was {likeness}"
    if words.groups(run) and any(answer.kind == "any" for answer in run.answers):
        return f"You said that their difference does not matter. {said}."
    return f"{said}."


def unmet_request(run: Run) -> str | None:
    """Why the revision that the user asked for came to nothing, if it did."""
    asked = run.requested_revisions
    if not asked or any(c.passed or c.outcome is None or words.was_cancelled(c) for c in asked):
        return None
    first = min(asked, key=lambda revision: revision.is_lost)
    if first.is_lost:
        return f"The model gave no revision of {first.origin.parent}. {first.origin.reply.error}"
    return f"{first.id}, the revision of {first.origin.parent}, does not pass: {failures.reason(first)}"


def _likeness(run: Run, candidate: Candidate, if_whole: str = "") -> str:
    """Empty unless it was compared with the current function, and no difference was found."""
    if run.stub or not (run.agreement and run.agreement.inputs) or run.differences_of(candidate):
        return ""
    return "like the current function" + (if_whole if run.agreement.is_whole else ", but only partly compared")


def _rows(run: Run, compared: Sequence[Comparison]) -> Iterator[Row]:
    """Candidates of which the same is to be said share a row."""
    groups = words.groups(run)
    group_of = {name: group for group, names in groups.items() for name in names}
    order = [group_of.get(run.recommended or ""), *groups, None]
    passing: dict[tuple[str, str, str], list[Candidate]] = {}
    for candidate in sorted(run.passing, key=lambda c: (order.index(group_of.get(c.id)), c.id != run.recommended)):
        text = "; ".join(filter(None, (_behaviour(run, candidate, compared), *words.remarks(run, candidate))))
        passing.setdefault((group_of.get(candidate.id, ""), words.score(candidate.outcome), text), []).append(candidate)
    for (group, score, text), same in passing.items():
        yield Row(text, Look.PASSED, f"passed {group}".strip(), _members(run, same, Look.PASSED), score)

    for same in failures.by_cause(candidate for candidate in run.candidates if not candidate.passed):
        same.sort(key=lambda candidate: -candidate.outcome.passed if candidate.outcome else 0)
        first = same[0]
        look = Look.BUSY if first.outcome is None else Look.FAILED if first.edits and first.is_judged else Look.UNJUDGED
        shared = [said for said in words.remarks(run, first) if all(said in words.remarks(run, c) for c in same)]
        text = "; ".join(filter(None, (failures.reason(first), *shared)))
        yield Row(text, look, failures.verdict(first), _members(run, same, look), _shared_score(same))

    if run.current:
        reason = problems.short_reason(run.current)
        yield Row(reason and quoted(reason, 120), label="current", score=words.score(run.current))


def _behaviour(run: Run, candidate: Candidate, compared: Sequence[Comparison]) -> str:
    def parts_them(sides: Sequence[Side]) -> bool:
        return any(s.is_current for s in sides) and any(candidate.id in s.members and not s.is_current for s in sides)

    if run.differences_of(candidate):
        ids = ", ".join(shown.id for shown in compared if parts_them(shown.sides))
        return f"differs from current at {ids}" if len(compared) > 1 and ids else "differs from current"
    is_known = run.state is not State.RUNNING and not candidate.unchanged
    return _likeness(run, candidate) if is_known else ""


def _members(run: Run, candidates: Sequence[Candidate], look: Look) -> tuple[Member, ...]:
    return tuple(
        Member(
            candidate.id,
            Look.RECOMMENDED if candidate.id == run.recommended else look,
            tuple(steps.for_candidate(run, candidate)),
            "" if _shared_score(candidates) else words.tally(candidate),
        )
        for candidate in candidates
    )


def _shared_score(candidates: Sequence[Candidate]) -> str:
    first, *others = dict.fromkeys(map(words.tally, candidates))
    return "" if others else first


def _other_runs(around: Circumstances) -> Iterator[Row]:
    for other in around.other_runs:
        back = Step(Verb.RETURN_TO_RUN, "Go to this run", other.id)
        yield Row(in_one_line(other), Look.PASSED if other.recommended else Look.PLAIN, steps=(back,))


def in_one_line(run: Run) -> str:
    asked = f" · {quoted(run.instruction, 40)}" if run.instruction else ""
    return f"{run.id}: {' · '.join(headlines(run))}{asked}"
