"""A finished evaluation, which is also its JSON. Fields may be added here, and never removed or renamed."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from audition import __version__
from audition.errors import Refusal
from audition.evaluation.comparison import PairedComparison, compare
from audition.evaluation.figures import Figures, measure
from audition.evaluation.procedure import Description
from audition.evaluation.results import TaskResult
from audition.evaluation.suspects import Suspect, suspects
from audition.evaluation.task import LeftOut
from audition.model import Value, now
from audition.service.rows import read_text

_ENOUGH_TASKS = 20
_ENOUGH_SAMPLES = 5


class Measurement(Value, frozen=True):
    procedure: Description
    measured: str  # ISO 8601, UTC
    figures: Figures
    results: tuple[TaskResult, ...]

    @property
    def models(self) -> list[str]:
        """The names of the models that answered, as the servers reported them."""
        return sorted({attempt.model for result in self.results for attempt in result.attempts if attempt.model})


class Evaluation(Value, frozen=True):
    format: Literal[1]
    audition: str
    source: str  # the name of the repository or the task file
    tasks: int  # like `pass_at_k` and `pass_hat_k`, this describes the first procedure
    pass_at_k: dict[int, float]
    pass_hat_k: dict[int, float]
    warnings: tuple[str, ...]
    comparison: PairedComparison | None
    suspects: tuple[Suspect, ...]
    left_out: tuple[LeftOut, ...]
    procedures: tuple[Measurement, ...]  # the one that was asked for, then any that it is compared with


def measurement(procedure: Description, results: Sequence[TaskResult]) -> Measurement:
    figures = measure(results, repairs=procedure.repair > 0)
    return Measurement(msgspec.structs.replace(procedure, n=len(figures.pass_at_k)), now(), figures, tuple(results))


def conclude(source: str, procedures: Sequence[Measurement], left_out: Sequence[LeftOut]) -> Evaluation:
    first, last = procedures[0], procedures[-1]
    asked = {result.task for result in first.results}
    is_paired = len(procedures) > 1 and any(result.task in asked for result in last.results)
    comparison = compare(first.procedure, first.results, last.procedure, last.results) if is_paired else None
    if comparison and "model" not in comparison.differs and first.models != last.models:
        # Both asked for the same model, but the server reported different ones.
        comparison.differs["model"] = ", ".join(first.models), ", ".join(last.models)
    return Evaluation(
        format=1,
        audition=__version__,
        source=source,
        tasks=len(first.results),
        pass_at_k={k: estimate.value for k, estimate in first.figures.pass_at_k.items()},
        pass_hat_k={k: estimate.value for k, estimate in first.figures.pass_hat_k.items()},
        warnings=tuple(dict.fromkeys(warning for each in procedures for warning in _warnings(each))),
        comparison=comparison,
        suspects=suspects(result for each in procedures for result in each.results if result.task in asked),
        left_out=tuple(left_out),
        procedures=tuple(procedures),
    )


def load(file: Path) -> Evaluation:
    try:
        saved = msgspec.json.decode(read_text(file), type=Evaluation)
    except msgspec.DecodeError as error:
        why = "it is in another version's format" if "$.format" in str(error) else str(error)
        raise Refusal(f"{file} is not a saved evaluation: {why}. Make one with `audition eval --output`.") from None
    if not saved.procedures or not all(result.samples for result in saved.procedures[0].results):
        raise Refusal(f"{file} lacks its attempts. Make it again with `audition eval --output`.")
    return saved


def _warnings(measured: Measurement) -> Iterator[str]:
    figures, tasks, n = measured.figures, len(measured.results), measured.procedure.n
    if tasks < _ENOUGH_TASKS:
        yield (
            f"Too few tasks ({tasks}) for these figures to mean much. "
            f"Under {_ENOUGH_TASKS}, even the intervals come out too narrow."
        )
    elif figures.same_text and figures.same_text.tasks < _ENOUGH_TASKS:
        yield f"Too few tasks ({figures.same_text.tasks}) had two passing samples for agreement to mean much."
    if n < _ENOUGH_SAMPLES:
        yield f"Too few samples of each task ({n}) to tell much about any one task, or about how the curves bend."
    if any(len(result.samples) > n for result in measured.results):
        yield f"Some tasks have more samples than others, so k stops at the smallest number, {n}."
    samples = [sample for result in measured.results for sample in result.samples]
    if lost := [sample for sample in samples if sample.verdict == "error"]:
        yield f"{len(lost)} of {len(samples)} samples were lost, and count as failures. The first: {lost[0].reason}"
