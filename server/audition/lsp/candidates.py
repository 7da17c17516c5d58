"""A run's candidates, for a list from which the user chooses one."""

from audition.model.run import Candidate, Run
from audition.present import questions


def distinct(run: Run) -> list[Candidate]:
    """One candidate for each program: the recommended one, then those that passed, then the closest of the rest."""
    by_program: dict[str | None, Candidate] = {}
    for candidate in sorted(run.candidates, key=lambda c: (c.id != run.recommended, not c.passed, -_passes(c))):
        if candidate.edits:
            by_program.setdefault(candidate.program, candidate)
    return list(by_program.values())


def is_acceptable(candidate: Candidate) -> bool:
    return candidate.passed and not candidate.unchanged


def with_its_standing(run: Run, candidate: Candidate) -> str:
    """`c1 (recommended, but differs from current)`"""
    notes = []
    if candidate.id == run.recommended:
        notes.append("recommended")
    if questions.unasked_differences(run, candidate):
        notes.append("differs from current")
    return f"{candidate.id} ({', but '.join(notes)})" if notes else candidate.id


def _passes(candidate: Candidate) -> int:
    return candidate.outcome.passed if candidate.outcome and not candidate.passed else 0
