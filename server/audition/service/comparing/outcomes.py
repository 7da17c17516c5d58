"""What the versions did on code that a person or a model gave."""

from collections.abc import Iterable, Sequence

from audition.model import Value


class Outcomes(Value, frozen=True):
    by_version: Sequence[str | None]  # in words; None for one that did not run it
    why_not: str | None  # why it compares nothing of the change
    like_the_first: Sequence[bool] = ()  # for each version. None is, if the code does not run the compared functions
    shows_something: bool = False  # it was compared, and gave or left anything to look at
    is_from_intent: bool = False
    is_a_condition: bool = False  # as in a `Tried`


def best_of_each(all_tried: Iterable[tuple[str, Outcomes]]) -> dict[str, Outcomes]:
    """Code is tried for each changed function, and it is enough that it reaches one."""
    best: dict[str, Outcomes] = {}
    for code, outcomes in all_tried:
        best[code] = max(best.get(code, outcomes), outcomes, key=_how_telling)
    return best


def _how_telling(outcomes: Outcomes) -> tuple[bool, bool]:
    return outcomes.why_not is None, any(outcomes.like_the_first)
