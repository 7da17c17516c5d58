"""The tests that a change brings, and whose assertions cannot fail."""

from collections.abc import Iterator, Sequence

from audition.model.strength import IdleTest
from audition.model.test_id import TestId
from audition.python.idle_tests import why_idle
from audition.python.locate import Function, module_if_python
from audition.service.checking.changes import Change
from audition.testing.selecting.plan import matches_any


def idle_among(passing: Sequence[str], change: Change, excluded: Sequence[str]) -> Iterator[IdleTest]:
    """`passing` are its new and edited tests that pass."""
    tests = {test.function: test for test in map(TestId.of, passing) if not matches_any(test.text, excluded)}
    for edit in change.test_edits:
        module = module_if_python(edit.path, edit.after)
        for test in (test for test in tests.values() if test.file == edit.path):
            function = module.functions.get(test.qualified_name) if module else None
            if function and (why := _why_idle(function)) and not _was_idle(function, change):
                yield IdleTest(test.function, function.node.lineno, why)


def _why_idle(test: Function) -> str | None:
    return why_idle(test.syntax, {other.syntax.name for other in test.module.functions.values()})


def _was_idle(test: Function, change: Change) -> bool:
    """Then that is not the change's doing, even if it has moved the test to another file or class."""
    modules = filter(None, (module_if_python(edit.path, edit.before) for edit in change.test_edits))
    former = (function for module in modules for function in module.functions.values())
    return any(function.syntax.name == test.syntax.name and _why_idle(function) for function in former)
