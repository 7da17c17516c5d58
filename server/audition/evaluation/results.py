"""What came of one task under one procedure. Results and journals store it, so a new field needs a default."""

from audition.model import Value
from audition.storage.parts import VerdictName


class Attempt(Value, frozen=True):
    id: str
    parent: str | None  # the attempt that this one repairs
    verdict: VerdictName  # from the shown tests and checks alone, without the held-out tests
    rejected_by: str | None  # None if it passed everything, the held-out tests included
    reason: str | None
    failed_tests: tuple[str, ...]
    source: str  # its code; the whole reply if that held none
    program: str | None  # digest of its syntax tree
    group: str | None
    model: str | None
    input_tokens: int
    output_tokens: int

    @property
    def is_right(self) -> bool:
        return self.rejected_by is None


class TaskResult(Value, frozen=True):
    task: str
    digest: str  # of the task
    reference: str
    has_held_out: bool
    attempts: tuple[Attempt, ...]
    selected: str | None
    compared: bool  # whether the attempts were grouped by running them, and not only by their text
    seconds: float

    @property
    def samples(self) -> tuple[Attempt, ...]:
        """The attempts that are not repairs. Only these are independent, so only these count towards pass@k."""
        return tuple(attempt for attempt in self.attempts if attempt.parent is None)

    @property
    def right(self) -> int:
        return sum(sample.is_right for sample in self.samples)

    @property
    def pass_rate(self) -> float:
        return self.right / len(self.samples)

    @property
    def is_selected_right(self) -> bool:
        return any(attempt.is_right and attempt.id == self.selected for attempt in self.attempts)

    @property
    def is_solved(self) -> bool:
        return any(attempt.is_right for attempt in self.attempts)

    @property
    def tokens(self) -> int:
        return sum(attempt.input_tokens + attempt.output_tokens for attempt in self.attempts)
