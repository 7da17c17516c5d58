"""The trees on which a change's tests are run."""

from dataclasses import dataclass

from audition.model.code import FileEdit, Revision


@dataclass(frozen=True)
class ReviewedTrees:
    base: Revision
    candidate: Revision
    test_edits: tuple[FileEdit, ...]  # its edits to tests, their helpers and data, and the runner's settings

    @property
    def base_with_new_tests(self) -> Revision:
        return self.base.after(self.test_edits)

    @property
    def with_old_tests(self) -> Revision:
        return self.candidate.before(self.test_edits)
