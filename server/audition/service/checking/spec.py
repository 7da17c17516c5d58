"""What one check starts from."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from msgspec.structs import replace

from audition.model.agreement import Trial
from audition.model.run import Run
from audition.service.checking.progress import Progress, Publish
from audition.service.checkout import Checkout
from audition.service.frozen import Frozen
from audition.service.runs.spec import RunSpec
from audition.service.workspace import Workspace, open_workspace
from audition.settings import Settings
from audition.testing.parsed_target import ParsedTarget


@dataclass(frozen=True)
class Lineage:
    """Where a run comes from, and whether it stays."""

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


@dataclass(frozen=True)
class CheckSpec:
    checkout: Checkout
    settings: Settings
    run: Run  # as it starts
    lineage: Lineage
    model: RunSpec | None = None  # the targets, and who writes their candidates. A review has none
    frozen: Frozen | None = None  # if the checkout had to be frozen before the candidates could be read

    @property
    def targets(self) -> tuple[ParsedTarget, ...]:
        return self.model.parsed if self.model else ()

    def workspace(self) -> AbstractAsyncContextManager[Workspace]:
        return open_workspace(self.checkout, self.run.path, self.settings, keep_warm=True, frozen=self.frozen)

    def progress(self, publish: Publish) -> Progress:
        store = self.checkout.store if self.lineage.is_kept else None
        return Progress(self.lineage.passed_on_to(self.run), publish, store)
