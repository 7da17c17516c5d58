"""What the versions did on code that a person or a model gave."""

from collections.abc import Iterable, Sequence

from audition.model import Value


class Outcomes(Value, frozen=True):
    by_version: Sequence[str | None]  # in words; None for one that did not run it
    why_not: str | None  # why it compares nothing of the change


def best_of_each(all_tried: Iterable[tuple[str, Outcomes]]) -> dict[str, Outcomes]:
    """Code is tried for each changed function, and it is enough that it reaches one."""
    best: dict[str, Outcomes] = {}
    for code, outcomes in all_tried:
        if code not in best or (best[code].why_not and not outcomes.why_not):
            best[code] = outcomes
    return best
