"""A run's candidates, for a list from which the user chooses one."""

from audition.model.review import WORKING_TREE
from audition.model.run import Candidate, Run
from audition.present import questions, words


def distinct(run: Run) -> list[Candidate]:
    """One candidate for each program: the recommended one, then those that passed, then the closest of the rest."""
    by_program: dict[str | None, Candidate] = {}
    for candidate in sorted(run.candidates, key=lambda c: (c.id != run.recommended, not c.passed, -_passes(c))):
        if candidate.edits:
            by_program.setdefault(candidate.program, candidate)
    return list(by_program.values())


def is_acceptable(candidate: Candidate) -> bool:
    return candidate.passed and not candidate.unchanged


def acceptable(run: Run) -> list[Candidate]:
    """The recommended one first. Two reviewed changes stay two, even if they are the same program."""
    if run.is_review:
        return sorted(run.passing, key=lambda candidate: candidate.id != run.recommended)
    return list(filter(is_acceptable, distinct(run)))


def with_its_files(run: Run, candidate: Candidate) -> str:
    paths = [edit.path for edit in candidate.edits]
    if candidate.review is None:
        return f"{with_its_standing(run, candidate)}: {words.result_of(candidate)}, changes {words.some(paths)}"
    standing = "" if candidate in run.clear else " (not clear)"
    if (source := candidate.review.source) != WORKING_TREE:
        return f"{candidate.id}, {source}{standing}: {words.some(paths)}"
    # Which untracked files the change needs is known only once the accept has run its tests.
    new = [edit.path for edit in candidate.edits if edit.before is None]
    certain = words.some([path for path in paths if path not in new])
    files = filter(None, (certain, f"if staged or needed, {words.some(new)}" if new else ""))
    return f"the {source}{standing}: {'; '.join(files)}"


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
