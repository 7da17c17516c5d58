"""Where a run comes from, and whether it stays."""

from dataclasses import dataclass

from msgspec.structs import replace

from audition.model.agreement import Trial
from audition.model.run import Run


@dataclass(frozen=True)
class Lineage:
    parent: Run | None = None  # the run whose candidates it checks again
    seed: int = 0  # any other asks for a new search, even where the parent's comparison still holds
    is_kept: bool = True

    @property
    def witnesses(self) -> tuple[Trial, ...]:
        return self.parent.agreement.witnesses if self.parent and self.parent.agreement else ()

    def passed_on_to(self, run: Run) -> Run:
        """A child keeps its parent's answers, and the facts of how the candidates were made."""
        if (parent := self.parent) is None:
            return run
        return replace(
            run, parent=parent.id, answers=parent.answers, n=parent.n, provider=parent.provider, prompt=parent.prompt
        )
