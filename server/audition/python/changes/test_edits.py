"""What some edits do to the text of a project's tests."""

import ast
import re
from collections.abc import Collection, Mapping, Sequence

from audition.model.code import FileEdit
from audition.model.test_id import TestId
from audition.python.changes.canonical import canonical
from audition.python.changes.comparison import FileComparison, compare
from audition.python.changes.fixtures import fixture_name, is_test
from audition.python.changes.reverting import with_former
from audition.python.definitions import Kind
from audition.python.locate import Function
from audition.python.nodes import statements
from audition.python.paths import is_prose


class TestEdits:
    def __init__(self, edits: Sequence[FileEdit], inline: Mapping[str, Collection[str]]) -> None:
        """`edits` are to test files, their helpers and data, and pytest's settings. `inline` names, by source file, the
        edited tests that live there."""
        self._inline = inline
        self._edits = {edit.path: edit for edit in edits}
        self._files = {edit.path: compare(edit) for edit in edits}

    def before(self, test: TestId) -> Function | None:
        """None unless its file is edited, and defined it."""
        file = self._files.get(test.file)
        return file.before.functions.get(test.qualified_name) if file else None

    def after(self, test: TestId) -> Function | None:
        file = self._files.get(test.file)
        return file.after.functions.get(test.qualified_name) if file else None

    def is_edited(self, test: TestId) -> bool:
        if test.file in self._inline:  # a doctest's name begins with its module's
            module = test.file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
            names = (f".{module}.{name}".rstrip(".") for name in self._inline[test.file])
            return test.qualified_name in self._inline[test.file] or f".{test.name}".endswith(tuple(names))
        if test.file in self._files and not test.file.endswith(".py"):
            return True  # the whole text is one doctest
        old, new = self.before(test), self.after(test)
        return bool(old and new and essence(old) != essence(new))

    def still_defines(self, test: TestId) -> bool:
        if test.file not in self._files:
            return not self.is_edited(test)
        return bool(self.after(test)) or (not self.before(test) and self._edits[test.file].after is not None)

    @property
    def changes_support(self) -> bool:
        """Whether more than tests changed: a helper, a fixture, a constant, data or a setting."""
        return any(_changes_support(file) if file else not is_prose(path) for path, file in self._files.items())

    def with_former_tests(self, path: str, tests: Sequence[TestId]) -> bytes | None:
        """The file as it is now, with these tests as they were. None if that cannot be made."""
        edit = self._edits.get(path)
        return with_former(edit, {test.qualified_name for test in tests}) if edit and edit.after else None


def essence(test: Function) -> str:
    """Equal for a test that only moved, was renamed, or has another docstring."""
    node = test.syntax
    return canonical(type(node).__name__, *node.decorator_list, node.args, ast.Module(statements(node), []))


def _changes_support(file: FileComparison) -> bool:
    is_conftest = file.path.rpartition("/")[2] == "conftest.py"
    if file.is_rewritten or any(is_conftest or not is_test(found) for found in (*file.changed, *file.removed)):
        return True
    if file.differs and not any(map(is_test, file.after.members)):  # a module of its name may hide another, too
        return True
    old_words = set(re.findall(r"\w+", file.before.text))
    for new in file.new:
        # It may override what the old tests got from elsewhere: a fixture, an inherited method or a builtin.
        fixture = fixture_name(new)
        may_override = (is_conftest and fixture) or (not is_test(new) and old_words & {fixture, *new.bound})
        acts_on_import = new.kind in (Kind.OTHER, Kind.COMPOUND) or (is_conftest and new.kind is Kind.ASSIGNMENT)
        if may_override or acts_on_import or re.search(r"autouse|setUp|setup_|pytest_|pytestmark|load_tests", new.text):
            return True
    return False
