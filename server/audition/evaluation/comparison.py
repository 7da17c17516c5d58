"""Two procedures, task by task. Pairing takes out the tasks' own difficulty, which is most of the noise."""

from collections.abc import Sequence
from typing import Any, Literal

from audition.evaluation.figures import Estimate, mean
from audition.evaluation.procedure import Description
from audition.evaluation.results import Result
from audition.model import Value

# With fewer, even tasks that all lean one way would do so by chance more than one time in twenty.
_FEWEST_UNEQUAL_TASKS = 6


class Difference(Value, frozen=True):
    """The first procedure's figure less the second's."""

    estimate: Estimate
    verdict: Literal["better", "worse", "too close to call"]


class Comparison(Value, frozen=True):
    pass_at_1: Difference
    selected: Difference | None
    differs: dict[str, tuple[Any, Any]]  # by the procedures' fields
    unpaired: tuple[str, ...]  # tasks that only one of them has
    changed: tuple[str, ...]  # paired, though their module, their tests or the split is no longer the same


def compare(ours: Description, first: Sequence[Result], theirs: Description, second: Sequence[Result]) -> Comparison:
    """They must share a task."""
    others = {result.task: result for result in second}
    pairs = [(result, others[result.task]) for result in first if result.task in others]
    judged = [(a, b) for a, b in pairs if a.has_held_out and b.has_held_out]
    return Comparison(
        _difference([a.pass_rate - b.pass_rate for a, b in pairs]),
        _difference([a.is_delivered - b.is_delivered for a, b in judged]) if judged else None,
        ours.differences(theirs),
        tuple(sorted({result.task for result in first} ^ set(others))),
        tuple(a.task for a, b in pairs if a.digest != b.digest),
    )


def _difference(gaps: Sequence[float]) -> Difference:
    estimate = mean(gaps)
    if sum(map(bool, gaps)) < _FEWEST_UNEQUAL_TASKS or estimate.low <= 0 <= estimate.high:
        return Difference(estimate, "too close to call")
    return Difference(estimate, "better" if estimate.value > 0 else "worse")
