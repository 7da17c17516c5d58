"""The trees on which a change's tests are run."""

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
    renames: Mapping[str, str]  # from old to new, the names of functions and classes in the source

    @functools.cached_property
    def inline_tests(self) -> dict[str, set[str]]:
        """By source file, the doctests and test functions in it that the change edits."""
        return {edit.path: names for edit in self.source_edits if (names := edited_inline_tests(edit))}

    @property
    def edits_tests(self) -> bool:
        return bool(self.test_edits or self.inline_tests)

    @property
    def with_old_test_files(self) -> Revision:
        return self.candidate.before(self.test_edits)

    @functools.cached_property
    def with_old_tests(self) -> Revision:
        """The candidate's code under every test as it was, but for the names that the change replaces."""
        undone = [edit.undone for edit in self.test_edits], [edit.undone for edit in self.source_edits]
        return self._with_tests(self.candidate, *undone, self.renames)

    @functools.cached_property
    def base_with_new_tests(self) -> Revision:
        former_names = {new: old for old, new in self.renames.items()}
        return self._with_tests(self.base, self.test_edits, self.source_edits, former_names)

    def _with_tests(
        self, code: Revision, tests: Iterable[FileEdit], sources: Iterable[FileEdit], names: Mapping[str, str]
    ) -> Revision:
        """`code` is how the edits find things. It gets the tests as they leave them."""
        files = {edit.path: renamed(edit.after, names if edit.path.endswith(".py") else {}) for edit in tests}
        for edit in (edit for edit in sources if edit.path in self.inline_tests):
            files[edit.path] = with_tests_from(edit.path, renamed(edit.after, names), edit.before)
        return code.with_files(files)
