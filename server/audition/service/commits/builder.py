"""What an accept makes of each file: in the commit, in the index and in the checkout, each with the change alone."""

import dataclasses
import functools
import operator
import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from audition.errors import Refusal
from audition.model.code import FileEdit, Target
from audition.python.changes.carry import carry, counterpart, differing, own_formatting
from audition.python.changes.conflict import Conflict
from audition.python.locate import Function
from audition.repo import blobs, transaction
from audition.repo.git import Entry, Repository
from audition.repo.snapshot import is_ignored
from audition.service.commits.conflicts import refusing_conflicts
from audition.service.commits.working import WorkingEdit
from audition.service.workspace import Workspace


@dataclass(frozen=True)
class FileVersions:
    """One file, as HEAD and the index have it and as they are to have it. None stands for no such file."""

    committed: FileEdit
    staged: FileEdit
    mode: str
    staged_mode: str
    is_whole: bool = False  # the commit takes the checkout's file as it is, and not HEAD's with a change

    @property
    def is_new(self) -> bool:
        return self.committed.before is None and self.committed.after is not None


@dataclass(frozen=True)
class CommitBuilder:
    workspace: Workspace
    branch: str | None
    parent: str | None
    working: tuple[WorkingEdit, ...]  # the candidate's files
    files: dict[str, FileVersions]  # those, and any others that go into the commit
    index_entries: dict[str, Entry | None]  # as they were when this was started

    @classmethod
    async def start(cls, workspace: Workspace, working: Sequence[WorkingEdit], include: Collection[str]) -> Self:
        """The files in `include` go in whole."""
        repo = workspace.checkout.repo
        await transaction.require_calm(repo)
        builder = cls(workspace, await repo.branch(), await repo.resolve("HEAD"), tuple(working), {}, {})
        for own in working:
            builder = await builder._with_working_edit(own, is_included=own.edit.path in include)
        for path in include:
            if path not in builder.files:
                builder = await builder.with_whole(path)
        return builder

    async def with_whole(self, path: str) -> Self:
        """Commit this file as the checkout has it, or its removal."""
        checkout, (builder, found) = self.workspace.checkout, await self._reading(path)
        if path in checkout.unsaved:
            raise Refusal(f"{path} has unsaved changes. Save it, then accept again.")
        file = checkout.root / path
        is_removed = found.committed.before is not None and not os.path.lexists(file)
        if not (is_removed or file.is_file() or file.is_symlink()):
            raise Refusal(f"{path} cannot be included: it is not a file.")
        if not is_removed and path not in self.workspace.snapshot.paths and await is_ignored(checkout.repo, path):
            raise Refusal(f"{path} cannot be included: git ignores it.")
        content = os.fsencode(os.readlink(file)) if file.is_symlink() else checkout.saved_content(path)
        return builder._with_whole(await builder._with_mode_on_disk(found), FileEdit(path, content, content))

    async def with_part(self, path: str, content: bytes, working: bytes) -> Self:
        """Commit this content, which is HEAD's with a part of the user's work in `working`. The file stays as it is."""
        builder, found = await self._reading(path)
        if path in self.workspace.checkout.unsaved:
            raise Refusal(f"{path} has unsaved changes. Save it, then accept again.")
        _require_no_staged_removal(found)
        staged = found.staged.before
        with refusing_conflicts("staged"):
            if staged in (None, b"", found.committed.before):
                staged = content
            elif staged != working:
                staged = carry(FileEdit(path, found.committed.before or b"", content), staged)
        return builder._with(found, content, staged)

    def reformatted(self, files: Mapping[str, bytes | None]) -> Self:
        """Take a formatter's changes to the files of the commit, as far as they fall in what the commit changes."""
        builder = self
        for path, found in self.files.items():
            text, edit = files.get(path), found.committed
            if text is None or edit.after is None or text == edit.after:
                continue
            with refusing_conflicts("formatted"):
                change = FileEdit(path, edit.after, text if found.is_whole else own_formatting(edit, text))
                if change.after != change.before:
                    builder = builder._with(found, change.after, carry(change, found.staged.after))
                    builder = builder._with_working(change)
        return builder

    async def tree(self, repo: Repository) -> str:
        """Write the commit's tree into this repository's objects."""
        entries = {path: await _entry(repo, f.committed, f.mode, f.is_whole) for path, f in self.files.items()}
        return await repo.tree_with(self.parent, entries, self.workspace.index)

    async def restaged(self) -> dict[str, Entry | None]:
        repo = self.workspace.checkout.repo
        return {path: await _entry(repo, f.staged, f.staged_mode, f.is_whole) for path, f in self.files.items()}

    def function(self, target: Target, edit: FileEdit) -> tuple[Function | None, Function | None]:
        """A function of the candidate's `edit`, as the commit has it and as its parent does."""
        committed = self.files[target.path].committed
        try:
            before = counterpart(edit, target.name, committed.before)
        except Conflict:  # HEAD's version does not parse, and the whole file goes in
            before = None
        return counterpart(edit, target.name, committed.after), before

    async def _with_working_edit(self, own: WorkingEdit, is_included: bool) -> Self:
        builder, found = await self._reading(own.edit.path)
        edit, head, staged = own.edit, found.committed.before, found.staged.before
        if edit.after is not None:
            _require_no_staged_removal(found)
        if own.mode:
            found = dataclasses.replace(found, mode=own.mode, staged_mode=own.mode)
        if own.is_reviewed and (head is None or head.splitlines() == (edit.before or b"").splitlines()):
            return builder._with_whole(found, edit)
        if is_included or head is None:
            return builder._with_whole(await builder._with_mode_on_disk(found), edit)
        with refusing_conflicts("committed"):
            committed = carry(edit, head, replace=True, whole=own.targets)
        if staged == head:
            return builder._with(found, committed, committed)
        with refusing_conflicts("staged"):
            others = (differing(edit, staged, known, own.targets) for known in (head, edit.before, edit.after))
            if third_versions := sorted(set.intersection(*others)):
                raise Conflict(edit.path, third_versions[0], "edited")
            return builder._with(found, committed, carry(edit, staged, replace=True, whole=own.targets))

    def _with_whole(self, found: FileVersions, edit: FileEdit) -> Self:
        """Commit the whole file, and stage the same content, or the user's next commit would revert this one."""
        if _has_lines_of_its_own(found.staged.before, (found.committed.before, edit.before, edit.after)):
            raise Refusal(f"{edit.path} has staged changes that the file itself lacks. Commit or unstage them first.")
        return self._with(dataclasses.replace(found, is_whole=True), edit.after, edit.after)

    async def _with_mode_on_disk(self, found: FileVersions) -> FileVersions:
        path = found.committed.path
        mode = await self.workspace.checkout.repo.mode_for(path, self.index_entries[path])
        return dataclasses.replace(found, mode=mode, staged_mode=mode)

    async def _reading(self, path: str) -> tuple[Self, FileVersions]:
        repo = self.workspace.checkout.repo
        in_head, in_index = (
            (await repo.entries(self.parent, path)).get(path),
            await transaction.staged_entries(repo, path),
        )
        head, staged = [entry and await blobs.read(repo, entry.blob, path) for entry in (in_head, in_index[path])]
        mode = in_head.mode if in_head else await repo.mode_for(path, in_index[path])
        staged_mode = entry.mode if (entry := in_index[path]) else mode
        found = FileVersions(FileEdit(path, head, head), FileEdit(path, staged, staged), mode, staged_mode)
        return dataclasses.replace(self, index_entries=self.index_entries | in_index), found

    def _with(self, found: FileVersions, committed: bytes | None, staged: bytes | None) -> Self:
        path = found.committed.path
        edits = FileEdit(path, found.committed.before, committed), FileEdit(path, found.staged.before, staged)
        versions = dataclasses.replace(found, committed=edits[0], staged=edits[1])
        return dataclasses.replace(self, files={**self.files, path: versions})

    def _with_working(self, change: FileEdit) -> Self:
        """Make a formatter's change in the checkout too, or it would show as an edit that undoes the formatting."""
        content = self.workspace.checkout.content_if_any(change.path)
        untouched = WorkingEdit(FileEdit(change.path, content, content), ())
        working = {own.edit.path: own for own in self.working}
        working[change.path] = working.get(change.path, untouched).then(change)
        return dataclasses.replace(self, working=tuple(working.values()))


async def _entry(repo: Repository, edit: FileEdit, mode: str, from_checkout: bool) -> Entry | None:
    return None if edit.after is None else Entry(mode, await blobs.write(repo, edit.after, edit.path, from_checkout))


def _require_no_staged_removal(found: FileVersions) -> None:
    if found.committed.before is not None and found.staged.before is None:
        path = found.staged.path
        raise Refusal(f"The removal of {path} is staged. Unstage it with `git restore --staged`, then accept again.")


def _has_lines_of_its_own(content: bytes | None, others: Sequence[bytes | None]) -> bool:
    """Whether some line occurs in `content` more often than in any of the others."""

    def lines(text: bytes | None) -> Counter[bytes]:
        return Counter(line for line in (text or b"").splitlines() if line.strip())

    return bool(lines(content) - functools.reduce(operator.or_, map(lines, others)))
