"""Change several of the user's files together, and put them back."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from audition.errors import Refusal
from audition.model.code import FileEdit
from audition.platform.files import is_executable, is_plain_file, make_executable, permissions, write_whole
from audition.repo.git import EXECUTABLE
from audition.repo.journal import EditV2


class Moved(Refusal):
    """The repository changed after the work was prepared. Preparing it again may succeed."""


@dataclass(frozen=True)
class EditPlan:
    """Edits, with all that is needed to undo them."""

    root: Path
    edits: tuple[EditV2, ...]
    new_folders: tuple[str, ...]  # outermost first

    @classmethod
    def checked(cls, root: Path, edits: Sequence[FileEdit]) -> Self:
        """Refuses unless every edit can be made. Nothing is written."""
        planned, folders = [], set[str]()
        for edit in edits:
            _require_as_before(root, edit.path, edit.before)
            if edit.before != edit.after:
                _require_writable(root, edit.path)
                bits = None if edit.before is None else permissions(root / edit.path)
                planned.append(EditV2(edit.path, edit.before, edit.after, bits))
                folders |= {folder.as_posix() for folder in Path(edit.path).parents if not (root / folder).exists()}
        return cls(root, tuple(planned), tuple(sorted(folders)))

    def apply(self) -> None:
        for edit in self.edits:
            _require_as_before(self.root, edit.path, edit.before)
            _put(self.root / edit.path, edit.after)

    def apply_where_unchanged(self) -> None:
        for edit in self.edits:
            if _holds(self.root / edit.path, edit.before):
                _put(self.root / edit.path, edit.after)

    def undo(self) -> None:
        """Put back each file that is as its edit left it. Any other was never written, or the user has changed it."""
        for edit in reversed(self.edits):
            file = self.root / edit.path
            if os.path.lexists(_partial(file)):
                _partial(file).unlink()
            if _holds(file, edit.after):
                _put(file, edit.before)
                if edit.after is None and edit.permissions is not None:
                    file.chmod(edit.permissions)
        for folder in reversed(self.new_folders):
            _remove_if_empty(self.root / folder)

    def changed_files(self) -> list[str]:
        """The files that are not as they were before the edits."""
        return [edit.path for edit in self.edits if not _holds(self.root / edit.path, edit.before)]

    def remove_emptied_folders(self) -> None:
        """As git does. Python would still import an empty folder, as a namespace package."""
        for edit in self.edits:
            for folder in Path(edit.path).parents[:-1] if edit.after is None else ():
                _remove_if_empty(self.root / folder)


def write_files(root: Path, edits: Sequence[FileEdit]) -> None:
    """Make all of these edits, or none."""
    plan = EditPlan.checked(root, edits)
    try:
        plan.apply()
    except BaseException:
        plan.undo()
        raise
    plan.remove_emptied_folders()


def set_modes(root: Path, modes: Mapping[str, str]) -> None:
    """Make each file executable or not, as git's mode says."""
    for path, mode in modes.items():
        if not is_plain_file(file := root / path):
            continue
        if mode != EXECUTABLE:
            file.chmod(permissions(file) & ~0o111)
        elif not is_executable(file):
            make_executable(file)


def _require_as_before(root: Path, path: str, before: bytes | None) -> None:
    file = root / path
    if file.is_symlink() or not file.resolve().is_relative_to(root.resolve()):
        raise Refusal(f"{path} is a symbolic link, or lies outside {root}. Change that file by hand.")
    if not _holds(file, before):
        raise Moved(f"{path} changed while Audition was working, so nothing was written. Try again.")


def _require_writable(root: Path, path: str) -> None:
    file = root / path
    folder = next(parent for parent in file.parents if parent.exists())
    if not folder.is_dir():
        raise Refusal(f"{path} cannot be made, because {folder} is a file. Move that away and try again.")
    # The bits count as well, because root may write to anything.
    if file.exists() and not (os.access(file, os.W_OK) and permissions(file) & 0o222):
        raise Refusal(f"{path} is read-only. Make it writable and try again.")
    if not os.access(folder, os.W_OK):
        raise Refusal(f"The folder of {path} is read-only. Make it writable and try again.")


def _holds(file: Path, content: bytes | None) -> bool:
    return not os.path.lexists(file) if content is None else is_plain_file(file) and file.read_bytes() == content


def _put(file: Path, content: bytes | None) -> None:
    if content is None:
        file.unlink()
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, content, via=_partial(file))


def _remove_if_empty(folder: Path) -> None:
    # Removing the folder that the user's shell is in would break their next command.
    if folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir()) and not folder.samefile(os.curdir):
        folder.rmdir()


def _partial(file: Path) -> Path:
    """It has a fixed name, so that recovery can find what a crash left."""
    return file.with_name(f".{file.name}.audition")
