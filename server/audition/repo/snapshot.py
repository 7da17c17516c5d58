"""Freeze the checkout as a git tree, without writing anything in the user's git folder."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from audition.repo.git import SUBMODULE, Entry, Repository, nul_joined
from audition.repo.git_folder import absent_files
from audition.repo.ignored import is_installed_or_secret


@dataclass(frozen=True)
class Snapshot:
    tree: str
    paths: tuple[str, ...]
    submodules: tuple[str, ...]
    absent: frozenset[str] = frozenset()  # in the tree and among `paths`, but a sparse checkout leaves them out
    # The edited files that git is told to overlook, as local settings often are, each as the index has it.
    overlooked: Mapping[str, Entry] = field(default_factory=dict)


async def take(repo: Repository, buffers: Mapping[str, bytes], index: Path) -> Snapshot:
    """HEAD, plus staged, unstaged and untracked files, plus unsaved buffers. `index` is a path to work in."""
    index.unlink(missing_ok=True)
    Path(f"{index}.lock").unlink(missing_ok=True)  # a git that a cancel stopped may have left it
    if (repo.git_dir / "index").exists():
        # Starting from the user's index saves hashing every file. Its mtime is how git spots a same-second edit.
        shutil.copy2(repo.git_dir / "index", index)
    git = repo.using(GIT_INDEX_FILE=index)

    async def edited_files() -> list[str]:
        return await git.fields("diff-files", "--name-only", "--ignore-submodules=dirty")

    rows, others, differing = await asyncio.gather(
        git.index_rows(), git.fields("ls-files", "--others", "--exclude-standard"), edited_files()
    )
    tracked = {row.path: row.entry for row in rows}
    stays_out = is_installed_or_secret(repo.root)
    untracked = [path for path in others if not path.endswith("/") and not stays_out(path)]
    absent = absent_files(repo.root, rows)

    # git has been told to overlook edits to these files, but the user's tests do see them.
    overlooked = [row.path for row in rows if (row.assume_unchanged or row.skip_worktree) and row.path not in absent]
    if overlooked:
        await git.set_flag("--no-assume-unchanged", overlooked)
        await git.set_flag("--no-skip-worktree", overlooked)
        differing = await edited_files()
    changed = [*dict.fromkeys(differing), *untracked]
    if changed:
        await git.output("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_joined(changed))

    gone = {path for path in changed if not os.path.lexists(repo.root / path)}
    paths = dict.fromkeys(path for path in (*tracked, *untracked) if path not in gone)
    unsaved = {}
    for path, content in buffers.items():
        if path in paths or not (stays_out(path) or await is_ignored(repo, path)):
            blob = await git.text("hash-object", "-w", "--stdin", f"--path={path}", stdin=content)
            unsaved[path] = Entry(await repo.mode_for(path, tracked.get(path)), blob)
    await git.set_entries(unsaved)
    submodules = tuple(path for path, entry in tracked.items() if entry.mode == SUBMODULE)
    tree = await git.text("write-tree", "--missing-ok")  # or a partial clone would download what it left out
    edited = {path: tracked[path] for path in {*changed, *unsaved}.intersection(overlooked)}
    return Snapshot(tree, tuple({**paths, **unsaved}), submodules, absent, edited)


async def stamps(repo: Repository) -> dict[str, tuple[int, int]]:
    """The time and size of each file that may differ from HEAD: a quick way to notice that some file was written."""
    changed, tracked = await asyncio.gather(
        repo.fields("status", "--porcelain", "--no-renames", "--untracked-files=all"), repo.fields("ls-files", "-v")
    )
    # git has been told to overlook edits to these files, but the tests do see them.
    overlooked = (row[2:] for row in tracked if row[0] != "H")
    found = dict.fromkeys((*(row[3:] for row in changed), *overlooked), (0, 0))
    for path in found:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):  # it was deleted
            about = os.lstat(repo.root / path)
            found[path] = about.st_ctime_ns, about.st_size
    return found


async def is_ignored(repo: Repository, path: str) -> bool:
    """Also true of a path inside a submodule, which git refuses to answer for."""
    return (await repo.attempt("check-ignore", "--quiet", "--", f"./{path}")).code != 1
