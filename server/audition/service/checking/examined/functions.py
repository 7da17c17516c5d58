"""What a function's comparison, or the lack of one, does not show."""

from collections.abc import Iterator

from msgspec.structs import replace

from audition.model.review import ALIKE, Behaviour, ReviewedFunction
from audition.python.changes.canonical import canonical
from audition.python.changes.defined import defined_names
from audition.service.checking.attempt import Attempt
from audition.service.checking.functions import function_in

_DECORATORS = "its decorators changed, and only its own calls were compared"


def account_for_functions(attempt: Attempt) -> None:
    settled = [replace(function, gaps=(gap,)) for function, gap in _replacing_other_code(attempt)]
    for function in attempt.compared:
        if function.is_waiting:
            settled.append(replace(function, obstacle="its comparison gave no result"))
        elif function.behaviour is Behaviour.UNTESTED and (doubt := _why_tests_may_run(function, attempt)):
            settled.append(replace(function, behaviour=Behaviour.NOT_MEASURED, obstacle=doubt, untested=()))
        elif function.behaviour is Behaviour.UNTESTED and (gap := _why_it_is_unwatched(function, attempt)):
            settled.append(replace(function, behaviour=Behaviour.NOT_MEASURED, obstacle=gap, gaps=(gap,), untested=()))
        elif function.behaviour in ALIKE and _has_other_decorators(function, attempt):
            settled.append(replace(function, behaviour=Behaviour.PARTLY_COMPARED, gaps=(_DECORATORS, *function.gaps)))
    attempt.update_functions(settled)


def _has_other_decorators(function: ReviewedFunction, attempt: Attempt) -> bool:
    """A decorator can act anywhere, as one that registers a route or a command's options does."""
    old = function_in(attempt.change.before, function.former_target)
    new = function_in(attempt.change.after, function.target)
    is_noted = _DECORATORS in function.gaps  # by the review that this one continues
    return bool(
        old and new and not is_noted and canonical(*old.node.decorator_list) != canonical(*new.node.decorator_list)
    )


def _replacing_other_code(attempt: Attempt) -> Iterator[tuple[ReviewedFunction, str]]:
    """The new functions that had a forerunner, each with a sentence that says so."""
    functions, former_names = attempt.review.functions, attempt.trees.former_names
    used = attempt.change.names_used - defined_names(attempt.change.before.values())
    new_tests = set(attempt.tested.new_tests)
    for function in (function for function in functions if function.behaviour is Behaviour.NEW):
        names = function.target.name.split(".")
        if old := next((former_names[name] for name in names if name in former_names), None):
            yield function, f"it was not compared with what it was as `{old}`"
        # An old test gets to new code through changed code that names it, or else because it overrides something.
        elif used.isdisjoint(names) and not new_tests.issuperset(attempt.reaching.get(function.target, ())):
            yield function, "older tests run it, so it takes the place of other code, with which it was not compared"


def _why_tests_may_run(function: ReviewedFunction, attempt: Attempt) -> str | None:
    """A function is `untested` only if the tests would have been seen to run it."""
    if stopped := attempt.tested.stopped_short:
        return f"no test got as far as it, but {stopped[0].test} stopped short: {stopped[0].message}"
    return "no test that ran got as far as it, and some did not run" if attempt.tested.run.not_run else None


def _why_it_is_unwatched(function: ReviewedFunction, attempt: Attempt) -> str | None:
    """Tests may have run it without leaving a mark."""
    run, path = attempt.tested.run, function.target.path
    if path not in run.report.loaded:
        return None
    if not any(statement.function == function.target for statement in run.statements):
        return "it is compiled by a library such as Numba, so only the tests can judge it"
    if run.report.source_read and not any(target.path == path for target in attempt.reaching):
        return f"{path} is run as a script or by a loader of its own, so only the tests can judge it"
    return None
