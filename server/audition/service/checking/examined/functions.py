"""What a function's comparison, or the lack of one, does not show."""

from collections.abc import Iterator

from msgspec.structs import replace

from audition.model.review import ALIKE, Behaviour, Review, ReviewedFunction
from audition.python.changes.canonical import canonical
from audition.service.checking.functions import function_in
from audition.service.checking.tested import Tested

_DECORATORS = "its decorators changed, and what they do was compared only as far as the tests use it"


def with_account_of_functions(review: Review, tested: Tested) -> Review:
    settled = [replace(function, gaps=(gap,)) for function, gap in _replacing_other_code(review, tested)]
    for function in review.compared:
        if function.is_waiting:
            settled.append(replace(function, obstacle="its comparison gave no result"))
        elif function.behaviour is Behaviour.UNTESTED and (doubt := _why_tests_may_run(function, tested)):
            settled.append(replace(function, behaviour=Behaviour.NOT_MEASURED, obstacle=doubt, untested=()))
        elif function.behaviour is Behaviour.UNTESTED and (gap := _why_it_is_unwatched(function, tested)):
            settled.append(replace(function, behaviour=Behaviour.NOT_MEASURED, obstacle=gap, gaps=(gap,), untested=()))
        elif function.behaviour in ALIKE and _has_other_decorators(function, tested):
            settled.append(replace(function, behaviour=Behaviour.PARTLY_COMPARED, gaps=(_DECORATORS, *function.gaps)))
    return review.with_functions(settled)


def _has_other_decorators(function: ReviewedFunction, tested: Tested) -> bool:
    """A decorator can act anywhere, as one that registers a route or a command's options does."""
    old = function_in(tested.change.before, function.former_target)
    new = function_in(tested.change.after, function.target)
    is_noted = _DECORATORS in function.gaps  # by the review that this one continues
    return bool(
        old and new and not is_noted and canonical(*old.syntax.decorator_list) != canonical(*new.syntax.decorator_list)
    )


def _replacing_other_code(review: Review, tested: Tested) -> Iterator[tuple[ReviewedFunction, str]]:
    """The new functions that had a forerunner, each with a sentence that says so."""
    former_names = tested.change.trees.former_names
    for function in (function for function in review.functions if function.behaviour is Behaviour.NEW):
        names = function.target.name.split(".")
        if old := next((former_names[name] for name in names if name in former_names), None):
            yield function, f"it was not compared with what it was as `{old}`"
        elif function.target in tested.callers.in_place_of_others:
            yield (
                function,
                "it takes the place of other code, and the two were compared only from the tests that run it",
            )


def _why_tests_may_run(function: ReviewedFunction, tested: Tested) -> str | None:
    """A function is `untested` only if the tests would have been seen to run it."""
    if stopped := tested.stopped_short:
        return f"no test got as far as it, but {stopped[0].test} stopped short: {stopped[0].message}"
    return "no test that ran got as far as it, and some did not run" if tested.run.not_run else None


def _why_it_is_unwatched(function: ReviewedFunction, tested: Tested) -> str | None:
    """Tests may have run it without leaving a mark."""
    run, path = tested.run, function.target.path
    if path not in run.report.loaded:
        return None
    if not any(statement.function == function.target for statement in run.statements):
        return "it is compiled by a library such as Numba, so only the tests can judge it"
    if run.report.source_read and not any(target.path == path for target in tested.reaching):
        return f"{path} is run as a script or by a loader of its own, so only the tests can judge it"
    return None
