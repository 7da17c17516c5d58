"""The trees on which a change's tests are run.

Where one side's code gets the other side's tests, those use that code's own names for whatever the change renames.
"""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from audition.model.code import FileEdit, Revision
from audition.python.changes.inline_tests import edited_inline_tests, with_tests_from
from audition.python.changes.renames import renamed


@dataclass(frozen=True)
class ReviewedTrees:
    base: Revision
    candidate: Revision
    test_edits: tuple[FileEdit, ...]  # its edits to tests, their helpers and data, and the runner's settings
    source_edits: tuple[FileEdit, ...]
    renames: Mapping[str, str]  # from old name to new

    @functools.cached_property
    def inline_tests(self) -> dict[str, set[str]]:
        """By source file, the doctests and test functions in it that the change edits."""
        return {edit.path: names for edit in self.source_edits if (names := edited_inline_tests(edit))}

    @property
    def edits_tests(self) -> bool:
        return bool(self.test_edits or self.inline_tests)

    @functools.cached_property
    def with_old_test_files(self) -> Revision:
        return self.candidate.with_files(_test_files((edit.undone for edit in self.test_edits), self.renames))

    @functools.cached_property
    def with_old_tests(self) -> Revision:
        undone = (edit.undone for edit in self.source_edits)
        return self.with_old_test_files.with_files(self._with_inline_tests(undone, self.renames))

    @functools.cached_property
    def base_with_new_test_files(self) -> Revision:
        return self.base.with_files(_test_files(self.test_edits, self.former_names))

    @functools.cached_property
    def base_with_new_tests(self) -> Revision:
        return self.base_with_new_test_files.with_files(self._with_inline_tests(self.source_edits, self.former_names))

    @property
    def former_names(self) -> dict[str, str]:
        return {new: old for old, new in self.renames.items()}

    def _with_inline_tests(self, edits: Iterable[FileEdit], names: Mapping[str, str]) -> dict[str, bytes | None]:
        """Source files as the edits find them, with their tests as the edits leave them."""
        with_tests = (edit for edit in edits if edit.path in self.inline_tests)
        return {edit.path: with_tests_from(edit.path, renamed(edit.after, names), edit.before) for edit in with_tests}


def _test_files(edits: Iterable[FileEdit], names: Mapping[str, str]) -> dict[str, bytes | None]:
    return {edit.path: renamed(edit.after, names) if edit.path.endswith(".py") else edit.after for edit in edits}
