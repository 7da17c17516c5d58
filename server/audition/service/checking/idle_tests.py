"""The tests that a change brings, and whose assertions cannot fail."""

from collections.abc import Iterator, Sequence

from audition.model.strength import IdleTest
from audition.model.test_id import TestId
from audition.python.idle_tests import why_idle
from audition.python.locate import Module, module_if_python
from audition.service.checking.changes import Change
from audition.testing.selecting.plan import matches_any


def idle_among(passing: Sequence[str], change: Change, excluded: Sequence[str]) -> Iterator[IdleTest]:
    """`passing` are its new and edited tests that pass. One that could not fail before is not the change's doing."""
    tests = {test.function: test for test in map(TestId.of, passing) if not matches_any(test.text, excluded)}
    for edit in change.test_edits:
        before, after = (module_if_python(edit.path, content) for content in (edit.before, edit.after))
        for test in (test for test in tests.values() if test.file == edit.path):
            if after and (why := _why_idle(after, test)) and not (before and _why_idle(before, test)):
                yield IdleTest(test.function, after.functions[test.qualified_name].node.lineno, why)


def _why_idle(module: Module, test: TestId) -> str | None:
    function = module.functions.get(test.qualified_name)
    return why_idle(function.syntax, {other.syntax.name for other in module.functions.values()}) if function else None
