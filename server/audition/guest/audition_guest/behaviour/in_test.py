"""Run a trial in place of a test's body, so that it has the test's fixtures, decorators and set-up."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Collection, Coroutine, Iterator
from types import CodeType, FunctionType
from typing import Any, TypeVar

from ..session import Session
from .messages import TestCode
from .writing import SourceWriter

T = TypeVar("T")
Body = Callable[[dict[str, Any]], Coroutine[Any, Any, T]]
_NAME = "__audition_body__"


def function_of(session: Session, item: Any) -> FunctionType | None:
    """The test as it was written, behind its decorators. None for a doctest or the like."""
    function = inspect.unwrap(session.function_of(item) or len)
    return function if isinstance(function, FunctionType) and not hasattr(function, "hypothesis") else None


def code_of(session: Session, item: Any, function: FunctionType, may_build: bool) -> TestCode | None:
    try:
        source = inspect.getsource(function.__code__)
    except OSError:  # it was generated
        return None
    is_inherited = not function.__code__.co_filename.endswith(session.id_of(item).partition("::")[0])
    module = function.__globals__["__name__"] if is_inherited else ""
    cases = dict(_cases_of(item, session.function_of(item)))
    code = TestCode(source=source, imports=[], parameters={}, cases=cases, inherited_from=module)
    for name, value in session.parameters_of(item).items():
        writer = SourceWriter(function.__globals__, may_build)
        text = writer.value(value)
        code["parameters"][name] = text if writer.is_exact else None
        if writer.is_exact:
            code["imports"] += sorted(writer.imports)
    return code


def _cases_of(item: Any, function: object) -> Iterator[tuple[str, int]]:
    given = getattr(getattr(item, "callspec", None), "params", {})
    for mark in getattr(function, "pytestmark", ()) if given else ():
        if mark.name != "parametrize" or len(mark.args) < 2 or not isinstance(mark.args[1], Collection):
            continue
        names = mark.args[0].replace(",", " ").split() if isinstance(mark.args[0], str) else mark.args[0]
        is_one_name = isinstance(mark.args[0], str) and len(names) == 1
        for place, case in enumerate(mark.args[1]):
            values = case.values if type(case).__name__ == "ParameterSet" else [case] if is_one_name else case
            if all(given.get(name) is value for name, value in zip(names, values)):
                yield from ((name, place) for name in names)
                break


def run(session: Session, item: Any, function: FunctionType, body: Body[T | None]) -> T | None:
    """None if the test's set-up failed, or skipped it."""
    results: list[T | None] = []
    faults: list[Exception] = []

    async def run_body(given: dict[str, Any]) -> None:
        try:
            results.append(await body(given))
        except Exception as fault:  # the runner would take it for a failure of the test, which nobody reads
            faults.append(fault)

    with _replaced(function, run_body):
        session.run_unreported(item)
    if faults:
        raise faults[0]
    return results[0] if results else None


def finished(work: Coroutine[Any, Any, T]) -> T:
    """For a coroutine that never waits. With no event loop running, its steps may start one of their own."""
    try:
        work.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    work.close()
    raise RuntimeError("a step waited outside an asynchronous test")


@contextlib.contextmanager
def _replaced(function: FunctionType, body: Body[None]) -> Iterator[None]:
    original = function.__code__
    is_async = inspect.iscoroutinefunction(function)
    function.__globals__[_NAME] = body if is_async else lambda given: finished(body(given))
    function.__code__ = _stand_in(original, is_async)
    try:
        yield
    finally:
        function.__code__ = original


@functools.cache
def _stand_in(original: CodeType, is_async: bool) -> CodeType:
    """Code with the same parameters and the same free variables, which hands all of them to the trial."""
    count = original.co_argcount + original.co_kwonlyargcount
    names, free = original.co_varnames[:count], original.co_freevars
    given = ", ".join(f"{name!r}: {name}" for name in (*names, *free))
    define, call = ("async def", f"await {_NAME}") if is_async else ("def", _NAME)
    source = (
        f"def outer({', '.join(free)}):\n"
        f"    {define} test({', '.join((*names, '*_audition_more', '**_audition_named'))}):\n"
        f"        {call}({{{given}}})\n"
        "    return test"
    )
    made: dict[str, Any] = {}
    exec(source, made)
    code: CodeType = made["outer"](*free).__code__
    return code
