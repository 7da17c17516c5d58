"""How candidates for one function are to be tested."""

from dataclasses import dataclass

from audition.model.checks import Selection
from audition.testing.running.job import Job
from audition.testing.running.report import Report
from audition.testing.surroundings import surroundings_advice


@dataclass(frozen=True)
class Plan:
    selection: Selection
    job: Job  # runs the relevant tests, and any that they need to have run before them
    baseline: Report  # the current function's results
    bystanders: tuple[str, ...]  # passed under the control, without touching the target
    runs_at_import: bool
    outside: frozenset[str]  # the files beyond the project that were read in making this plan

    @property
    def is_lasting(self) -> bool:
        """False if it rests on something that may differ next time, such as a service being down or a hang."""
        is_blocked = any(map(surroundings_advice, self.selection.set_aside.values()))
        return not is_blocked and self.baseline.exit.limit is None

    def is_excluded(self, test: str) -> bool:
        return any(names(pattern, test) for pattern in self.selection.excluded)


def names(pattern: str, test: str) -> bool:
    """Whether a test's id, or the id of its function, class or file, is the pattern, from whichever folder."""
    return any(f"/{pattern}{boundary}" in f"/{test}::" for boundary in ("::", "["))
