"""Inputs on request, in words: what is still wanted, and what came of those that were given."""

from collections.abc import Iterator, Sequence

from audition.model.agreement import Tried, Unreached
from audition.model.review import Behaviour, ReviewedFunction
from audition.model.run import Run
from audition.present import unreached
from audition.present.escape import one_line, quoted

WHAT_IT_MAY_HOLD = (
    "Each piece may hold whatever a test could (imports, several statements, a subclass, a new Django model, a changed "
    "setting), may use the module's names and its tests' fixtures, and ends with the expression to compare."
)


def wanted(run: Run) -> dict[str, str]:
    """A sentence for each part of a passing change that no input has reached, under a key that outlasts its line."""
    found: dict[str, str] = {}
    for candidate in run.passing:
        if candidate.review:
            for function in candidate.review.functions:
                found |= _wanted_in(function)
        elif run.agreement and run.agreement.inputs > run.agreement.calls:
            places = run.agreement.unreached.get(candidate.id, ())
            found |= {f"{place.code} {place.way}": f"in {candidate.id}, {_about(place)}" for place in places}
    return found


def _wanted_in(function: ReviewedFunction) -> dict[str, str]:
    found = {}
    if function.behaviour is Behaviour.UNTESTED:
        found[str(function.target)] = f"{function.target}: no input has run it"
    for place in unreached.in_function(function):
        found[f"{function.target} {place.code} {place.way}"] = _about(place)
    return found


def _about(place: Unreached) -> str:
    nearest = f". This came nearest: {quoted('; '.join(place.nearest.splitlines()), 240)}" if place.nearest else ""
    where = place.path if place.is_in_base else f"{place.path}:{place.line}"
    return f"{where}: {unreached.what(place)}{nearest}"


def outcomes(run: Run, codes: Sequence[str]) -> Iterator[str]:
    """Some lines for each piece of code."""
    for code in codes:
        tried = {c.id: each for c in run.candidates for each in c.tried if each.call == code}
        yield f"Tried {quoted(code.splitlines()[-1].strip(), 100)}"
        yield from (f"  {one_line(line, 300)}" for line in _lines(tried, is_one_change=len(run.candidates) == 1))


def _lines(tried: dict[str, Tried], is_one_change: bool) -> Iterator[str]:
    if not tried:
        yield "not compared: there are no two versions that can run it"
        return
    first, who = next(iter(tried.values())), dict[str, list[str]]()
    for name, outcome in (("before", first.current), *((name, each.candidate) for name, each in tried.items())):
        if outcome is not None:
            who.setdefault(outcome, []).append("after" if is_one_change and name != "before" else name)
    yield from (f"{' and '.join(names)}: {outcome}" for outcome, names in who.items())
    if first.why_not:
        yield f"not compared: {first.why_not}"
