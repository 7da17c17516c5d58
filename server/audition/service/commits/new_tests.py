"""The relevant tests that HEAD lacks, or has in another form. They go into the commit, or are laid over it."""

import functools
import posixpath
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Self

from audition.model.code import FileEdit
from audition.model.test_id import TestId
from audition.python.changes.imports import is_imported
from audition.python.changes.picking import imported_modules, needed_fixtures, tests_only, without_edits
from audition.python.paths import is_test_file
from audition.repo import blobs
from audition.service.commits.builder import CommitBuilder
from audition.testing.selecting.plan import Plan


@dataclass(frozen=True)
class NewTests:
    names: dict[str, set[str]]  # by file, the relevant tests in it
    whole_files: set[str]  # every test in these is relevant
    edits: dict[str, FileEdit]  # from HEAD to the checkout, for those files and for every changed helper of tests
    working: dict[str, bytes]  # those files as the checkout has them, whichever of their edits are taken

    @classmethod
    async def find(cls, builder: CommitBuilder, plan: Plan) -> Self:
        workspace, repo = builder.workspace, builder.workspace.pool.repo
        names = _by_file(test for test in plan.selection.tests if not plan.is_our_own(test))
        whole_files = {*plan.selection.files}
        hold_tests = {TestId.of(test).file for test in plan.job.known}
        head = builder.parent or await workspace.tree_with(None, {})
        dirty = await repo.fields("diff-tree", "-r", "--name-only", head, workspace.snapshot.tree)
        paths = [
            path
            for path in dirty
            if path not in builder.files and (path in names or path in whole_files or _supports(path, hold_tests))
        ]
        edits = {}
        for path in paths:
            entries = [(await repo.entries(tree, path)).get(path) for tree in (head, workspace.snapshot.tree)]
            edits[path] = FileEdit(path, *[entry and await blobs.read(repo, entry.blob, path) for entry in entries])
        return cls(names, whole_files, edits, {path: edit.after or b"" for path, edit in edits.items()})

    @functools.cached_property
    def parts(self) -> dict[str, bytes]:
        """By file: HEAD's content with those tests and what they need, and no other edit."""
        wanted = (path for path in self.edits if path in self.names or path in self.whole_files)
        parts = {
            path: tests_only(self.edits[path], None if path in self.whole_files else self.names[path])
            for path in wanted
        }
        return {path: part for path, part in parts.items() if part != self.edits[path].before}

    def additions(self) -> Self:
        """With the new tests, helpers and fixtures, but with no edit to an older one."""
        return self._added_to({})

    def with_edits_for(self, tests: Collection[str]) -> Self:
        """As `additions`, and with the edits to these tests, or files of tests, and to what they use."""
        edited = replace(self, names=_by_file(tests), whole_files=self.whole_files & set(tests))
        return self._added_to(edited.parts | edited._fixtures())

    def _added_to(self, taken: Mapping[str, bytes]) -> Self:
        """What is older stays as `taken` has it, or else as HEAD does."""
        edits = dict(self.edits)
        for path, edit in self.edits.items():
            if edit.before is not None and edit.after is not None:
                older = taken.get(path, edit.before)
                after = without_edits(FileEdit(path, older, edit.after)) if path.endswith(".py") else older
                edits[path] = FileEdit(path, edit.before, after)
        return replace(self, edits=edits)

    @property
    def overlay(self) -> list[str]:
        """The files to lay over the commit so that those tests can run. With no such tests, the commit stands alone."""
        return [path for path in self.edits if path in self.parts or path not in self.names] if self.parts else []

    async def committed_with(self, builder: CommitBuilder) -> CommitBuilder:
        for path, part in (self.parts | self._fixtures()).items():
            builder = await builder.with_part(path, part, self.working[path])
        for path in self._new_helpers(builder.files):
            builder = await builder.with_whole(path)
        return builder

    def _fixtures(self) -> dict[str, bytes]:
        """Each changed conftest.py above those tests, with only the fixtures that they ask for."""
        found = {}
        conftests = [
            path for path in self.edits if posixpath.basename(path) == "conftest.py" and self.edits[path].after
        ]
        asked = {path: needed_fixtures(part, path, self.names.get(path, ())) for path, part in self._modules().items()}
        for conftest in sorted(conftests, key=len, reverse=True):  # a nearer one may ask for a farther one's fixtures
            below = [names for path, names in asked.items() if TestId.of(path).lies_in(posixpath.dirname(conftest))]
            edit, names = self.edits[conftest], {name for names in below for name in names}
            if below and (part := tests_only(edit, names)) != (edit.before or b""):
                found[conftest], asked[conftest] = part, needed_fixtures(part, conftest, names)
        return found

    def _new_helpers(self, taken: Collection[str]) -> list[str]:
        """Files that git lacks altogether, and that those tests import or lie in. Any other that they need is named."""
        new = {
            path: edit.after or b"" for path, edit in self.edits.items() if edit.before is None and path not in taken
        }
        users, found = self._modules() | self._fixtures(), list[str]()
        while users:
            imported = {name for path, content in users.items() for name in imported_modules(content, path)}
            packages = {f"{folder}/__init__.py" for path in users for folder in PurePosixPath(path).parents}
            users = {path: new.pop(path) for path in list(new) if path in packages or is_imported(path, imported)}
            found += users
        return found

    def _modules(self) -> dict[str, bytes]:
        return {path: part for path, part in self.parts.items() if path.endswith(".py")}


def _by_file(tests: Iterable[str]) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    for test in map(TestId.of, tests):
        names.setdefault(test.file, set()).add(test.qualified_name)
    return names


def _supports(path: str, hold_tests: Collection[str]) -> bool:
    """A conftest.py, or a helper or data in a folder of tests. A name like `ab_test.py` alone makes nothing a test."""
    is_in_test_folder = is_test_file(f"{posixpath.dirname(path)}/")
    return path not in hold_tests and (is_in_test_folder or posixpath.basename(path) == "conftest.py")
