"""Which passing candidate to recommend, and which failing one came closest."""

from collections.abc import Sequence

from audition.model.agreement import Agreement
from audition.model.run import Candidate, Run

RULE = (
    "passed and not unchanged; the latest revision that the user asked for first; "
    "then unlike the current function on the intent's code; then passes a model's test of the intent; "
    "then like the current function, if that passes and no instruction or intent was given; "
    "then the largest group; then, with neither of those, the fewest differences from the current function; "
    "then the earliest"
)


REVIEW_RULE = (
    "passed, or with an intent fails only a few old tests; then unlike the base on the intent's code; "
    "then passes a model's test of the intent; then has a difference that the intent asks for, in a model's opinion; "
    "then fails the old tests that most attempts fail, or else none; then the fewest differences not asked for; "
    "then nothing left to decide, if no intent was given; then the fewest failures in the others' new tests; "
    "then the most outcomes shared with others; then the largest group; then nothing left to decide; then the earliest"
)


def recommend(run: Run, among: Sequence[Candidate] | None = None) -> str | None:
    agreement = run.agreement

    def rank(candidate: Candidate) -> tuple[int, ...]:
        name = (agreement and agreement.group_of(candidate.id)) or ""
        group = agreement.groups.get(name, ()) if agreement else ()
        if review := candidate.review:
            failed = sum(total - passed for passed, total in review.on_others_tests.values())
            needs_a_decision = not review.is_clear(strict=False)
            # Where a change of behaviour is asked for, the attempt that changes nothing has the least to decide.
            is_suspect = needs_a_decision and not run.request.intent
            likeness = -_shared_outcomes(agreement, candidate), -len(group)
            return *_against_the_intent(run, candidate), is_suspect, failed, *likeness, needs_a_decision
        differences = () if run.instruction or run.intent else run.differences_of(candidate)
        grave = sum(not difference.is_minor for difference in differences)
        changes = (bool(grave), bool(differences)) if run.keeps_behaviour else (False, False)
        # One difference stands for all the calls that have its cause, so the questions show which one reaches further.
        questions = agreement.disagreements if agreement and differences else ()
        departures = sum(asked.current not in (None, asked.results.get(name)) for asked in questions)
        misses = candidate.misses_the_intent, candidate.fails_the_models_test
        return *misses, *changes, -len(group), grave, departures, len(differences)

    ranked = run.contenders if among is None else among
    eligible = [candidate for candidate in ranked if candidate.review or not candidate.unchanged]
    refined = [candidate for candidate in eligible if candidate.origin.words]
    best = min(refined[-1:] or eligible, key=rank, default=None)
    return best.id if best else None


def _against_the_intent(run: Run, candidate: Candidate) -> tuple[int, ...]:
    opinions = [found.is_asked_for for found in candidate.review.differences] if candidate.review else []
    misses = candidate.misses_the_intent, candidate.fails_the_models_test, True not in opinions
    return *misses, _by_the_old_tests(run, candidate), opinions.count(False)


def _by_the_old_tests(run: Run, candidate: Candidate) -> int:
    """Where most attempts fail the very same test and nothing else, that test is likelier to be wrong than they are."""
    if not (tests := run.tests_in_question(candidate)):
        return 0
    alike = sum(run.tests_in_question(other) == tests for other in run.candidates)
    return -1 if 2 * alike > len(run.candidates) else len(tests)


def _shared_outcomes(agreement: Agreement | None, candidate: Candidate) -> int:
    """Right attempts that differ in some detail are groups of one, and still side with each other in most questions."""
    sides = (side for question in agreement.disagreements for side in agreement.split(question)) if agreement else ()
    return sum(len(side) - 1 for side in sides if candidate.id in side)


def most_promising(run: Run) -> list[Candidate]:
    """One candidate for each program, by most tests passed. Among equals, a revision that the user asked for leads."""
    judged = [(c, c.outcome) for c in run.candidates if c.outcome and c.is_judged]
    judged.sort(key=lambda pair: (not pair[0].edits, pair[0].unchanged, -pair[1].passed, not pair[0].origin.words))
    distinct: dict[str | None, Candidate] = {}
    for candidate, _ in judged:
        distinct.setdefault(candidate.program, candidate)
    return [candidate for candidate in distinct.values() if candidate.edits or len(distinct) == 1]
