"""The `.git` folder that tests and hooks find in a scratch worktree: a disposable imitation of the user's.

Code under test can write to it, so Audition never runs git against it outside the sandbox, except to start a hook.
"""

import asyncio
import contextlib
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from audition.platform.files import remove, signature
from audition.repo import config
from audition.repo.config import Setting
from audition.repo.git import IndexRow, Repository

_COPIED = ("shallow", "info/exclude", "info/attributes")


@dataclass(frozen=True)
class GitState:
    """What git knows about the user's checkout."""

    files: Mapping[str, bytes]  # HEAD, the refs and so on, by their paths in a git folder
    settings: tuple[Setting, ...]
    index: tuple[IndexRow, ...]
    absent: frozenset[str]  # the files that a sparse checkout leaves out

    @classmethod
    async def read(cls, repo: Repository, head: str | None) -> Self:
        """If the user's branch is not at `head`, the copy's HEAD is detached there."""
        listing, settings, index = await asyncio.gather(
            repo.text("for-each-ref", "--format=%(refname) %(objectname) %(symref) %(HEAD)"),
            config.read(repo),
            repo.index_rows(),
        )
        refs = [row.split(" ", 3) for row in listing.split("\n") if row]
        branch = next((name for name, _, _, mark in refs if mark == "*"), None) or await repo.branch()
        commits = {name: commit for name, commit, target, _ in refs if not target}
        texts = {name: f"ref: {target}\n" for name, _, target, _ in refs if target}
        texts["packed-refs"] = "".join(f"{commit} {name}\n" for name, commit in commits.items())
        is_detached = head is not None and commits.get(branch or "") != head
        texts["HEAD"] = f"{head}\n" if is_detached else f"ref: {branch or 'refs/heads/main'}\n"
        files = {name: os.fsencode(text) for name, text in texts.items()}
        files |= {name: file.read_bytes() for name in _COPIED if (file := repo.common_dir / name).is_file()}
        return cls(files, settings, tuple(index), absent_files(repo.root, index))


class GitFolder:
    def __init__(self, path: Path, object_format: str, objects: Path) -> None:
        self._path, self._object_format, self._objects = path, object_format, objects
        self._as_written: dict[str, tuple[int, ...]] | None = None

    def write(self, state: GitState, index: Path) -> None:
        remove(self._path)
        files = {**state.files, "objects/info/alternates": os.fsencode(f"{self._objects}\n")}
        write_git_folder(self._path, self._object_format, config.for_tests(state.settings), files)
        shutil.copy2(index, self._path / "index")  # with its mtime, by which git spots an edit in the same second
        self._as_written = self._signatures()

    def changed_files(self) -> set[str]:
        """What has been added, changed or removed since `write`. The folder is small, so this simply looks."""
        if self._as_written is None or self._path.is_symlink():
            return {"."}
        return {path for path, _ in self._as_written.items() ^ self._signatures().items()}

    def _signatures(self) -> dict[str, tuple[int, ...]]:
        found: dict[str, tuple[int, ...]] = {}
        for parent, folders, files in os.walk(self._path):
            prefix = parent[len(str(self._path)) + 1 :]
            # A folder's times are left out, since any passing lock file changes them.
            found |= {os.path.join(prefix, name): (Path(parent, name).lstat().st_mode,) for name in folders}
            for name in files:
                with contextlib.suppress(FileNotFoundError):  # a git command that is still running removed it
                    found[os.path.join(prefix, name)] = signature(Path(parent, name))
        return found


def write_git_folder(path: Path, object_format: str, settings: Iterable[Setting], files: Mapping[str, bytes]) -> None:
    """Write the least that git accepts as a repository, and these files in it. It is far quicker than `git init`."""
    basics: list[Setting] = [("core.repositoryformatversion", "0"), ("core.bare", "false")]
    if object_format != "sha1":  # libraries that read git folders do not all know version 1
        basics += [("core.repositoryformatversion", "1"), ("extensions.objectformat", object_format)]
    # Whatever the user's global settings say, scratch holds whole files, with their line endings as stored.
    basics += [(f"core.{name}", "false") for name in ("sparseCheckout", "ignoreStat", "autocrlf", "fsmonitor")]
    for folder in ("refs/heads", "refs/tags", "objects", "info", "hooks"):
        (path / folder).mkdir(parents=True, exist_ok=True)
    defaults = {"HEAD": b"ref: refs/heads/main\n", "config": os.fsencode(config.as_text([*basics, *settings]))}
    for name, content in {**defaults, **files}.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)


def absent_files(root: Path, index: Iterable[IndexRow]) -> frozenset[str]:
    """The tracked files that a sparse checkout leaves out."""
    return frozenset(row.path for row in index if row.skip_worktree and not os.path.lexists(f"{root}/{row.path}"))
