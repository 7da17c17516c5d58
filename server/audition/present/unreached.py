"""The changed code that no compared input reached, in words."""

from collections.abc import Sequence

from audition.model.agreement import Agreement, Unreached
from audition.model.review import ReviewedFunction, UntestedStatement
from audition.present.escape import quoted

_NAMED = 3  # places, in one sentence


def in_function(function: ReviewedFunction) -> Sequence[Unreached]:
    """Where only the tests' calls were compared, these are the statements that no test runs, and are shown as such."""
    return function.unreached if function.inputs > function.calls else ()


def only_untested(function: ReviewedFunction) -> list[UntestedStatement]:
    """The changed statements that no test runs, less those that are shown as reached by no input at all."""
    shown = {place.line for place in in_function(function) if not (place.is_in_base or place.way)}
    return [statement for statement in function.untested if statement.line not in shown]


def in_run(agreement: Agreement) -> list[str]:
    """A sentence for each set of candidates that have the same places."""
    by_gap: dict[str, list[str]] = {}
    for name, places in agreement.unreached.items() if agreement.inputs > agreement.calls else ():
        by_gap.setdefault(as_gaps(places)[0], []).append(name)
    return [f"with {', '.join(names)}, {gap}" for gap, names in by_gap.items()]


def what(place: Unreached) -> str:
    code = quoted(place.code, 60)
    said = f"{code} was never {place.way}" if place.way in ("true", "false") else f"{code} never ran"
    return f"in the old code at line {place.line}, {said}" if place.is_in_base else said


def as_gaps(places: Sequence[Unreached]) -> tuple[str, ...]:
    """One sentence, or none if there are no places."""
    if not places:
        return ()
    said = list(dict.fromkeys(what(p) if p.is_in_base else f"{what(p)} (line {p.line})" for p in places))
    more = f", and {len(said) - _NAMED} more" if len(said) > _NAMED else ""
    return (f"{', '.join(said[:_NAMED])}{more}. Give an input that gets there with `--try`",)


def documents(places: Sequence[Unreached]) -> list[dict[str, object]]:
    return [
        {
            "path": place.path,
            "line": place.line,
            "code": place.code,
            "way": place.way or None,
            "base": place.is_in_base,
            "nearest": place.nearest or None,
        }
        for place in places
    ]
