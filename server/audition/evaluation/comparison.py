"""Two procedures, task by task. Pairing takes out the tasks' own difficulty, which is most of the noise."""

from collections.abc import Sequence
from typing import Any, Literal

from audition.evaluation.figures import Estimate, mean
from audition.evaluation.procedure import Description
from audition.evaluation.results import TaskResult
from audition.model import Value

# A verdict needs this many tasks on which the procedures differ. With fewer, they would all favour the same
# procedure by pure chance more than one time in twenty.
_FEWEST_UNEQUAL_TASKS = 6


class PairedDifference(Value, frozen=True):
    """The first procedure's figure less the second's."""

    estimate: Estimate
    verdict: Literal["better", "worse", "too close to call"]


class PairedComparison(Value, frozen=True):
    pass_at_1: PairedDifference
    selected: PairedDifference | None
    differs: dict[str, tuple[Any, Any]]  # by the procedures' fields
    unpaired: tuple[str, ...]  # tasks that only one of them has
    changed: tuple[str, ...]  # paired, though their module, their tests or the split is no longer the same


def compare(
    ours: Description, first: Sequence[TaskResult], theirs: Description, second: Sequence[TaskResult]
) -> PairedComparison:
    """The two sets of results must have at least one task in common."""
    others = {result.task: result for result in second}
    pairs = [(result, others[result.task]) for result in first if result.task in others]
    judged = [(a, b) for a, b in pairs if a.has_held_out and b.has_held_out]
    return PairedComparison(
        _difference([a.pass_rate - b.pass_rate for a, b in pairs]),
        _difference([a.is_selected_right - b.is_selected_right for a, b in judged]) if judged else None,
        ours.differences(theirs),
        tuple(sorted({result.task for result in first} ^ set(others))),
        tuple(a.task for a, b in pairs if a.digest != b.digest),
    )


def _difference(gaps: Sequence[float]) -> PairedDifference:
    estimate = mean(gaps)
    if sum(map(bool, gaps)) < _FEWEST_UNEQUAL_TASKS or estimate.low <= 0 <= estimate.high:
        return PairedDifference(estimate, "too close to call")
    return PairedDifference(estimate, "better" if estimate.value > 0 else "worse")
