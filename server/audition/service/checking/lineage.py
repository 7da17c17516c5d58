"""Where a run comes from, and whether it stays."""

from dataclasses import dataclass

from msgspec.structs import replace

from audition.model.agreement import Coverage, Trial
from audition.model.run import Run


@dataclass(frozen=True)
class Lineage:
    parent: Run | None = None  # the run whose candidates it checks again
    seed: int = 0  # any other asks for a new search, even where the parent's comparison still holds
    is_kept: bool = True
    is_for_tries: bool = False  # it is made only to run further code that someone gave

    @property
    def coverage(self) -> tuple[Coverage, ...]:
        """Only a search whose findings go into its parent may count what the parent has reached."""
        return self.parent.coverage if self.parent and self.seed and not self.is_kept else ()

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
