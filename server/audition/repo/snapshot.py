"""Freeze the checkout as a git tree, without writing anything in the user's git folder."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from audition.repo.extras import is_installed_or_secret
from audition.repo.git import Entry, Repository, file_mode, nul_joined


@dataclass(frozen=True)
class Snapshot:
    tree: str
    paths: tuple[str, ...]
    submodules: tuple[str, ...]


async def take(repo: Repository, buffers: Mapping[str, bytes], index: Path) -> Snapshot:
    """HEAD, plus staged, unstaged and untracked files, plus unsaved buffers. `index` is a path to work in."""
    index.unlink(missing_ok=True)
    if (repo.git_dir / "index").exists():
        # Starting from the user's index saves hashing every file. Its mtime is how git spots a same-second edit.
        shutil.copy2(repo.git_dir / "index", index)
    git = repo.using(GIT_INDEX_FILE=index)
    rows = await git.fields("ls-files", "-v", "--stage", "--others", "--exclude-standard")
    tracked = {row.partition("\t")[2]: row.split(" ", 2)[:2] for row in rows if row[0] != "?"}
    installed = is_installed_or_secret(repo.root)
    untracked = [row[2:] for row in rows if row[0] == "?" and not row.endswith("/") and not installed(row[2:])]

    # git is told not to look at such files, but the user's tests do. In a sparse checkout, absent ones stay.
    unwatched = [
        path for path, (tag, _) in tracked.items() if tag == "h" or (tag in "Ss" and (repo.root / path).exists())
    ]
    for flag in ("--no-assume-unchanged", "--no-skip-worktree") if unwatched else ():
        await git.output("update-index", flag, "-z", "--stdin", stdin=nul_joined(unwatched))
    changed = [*dict.fromkeys(await git.fields("diff-files", "--name-only", "--ignore-submodules=dirty")), *untracked]
    if changed:
        await git.output("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_joined(changed))

    gone = {path for path in changed if not os.path.lexists(repo.root / path)}
    paths = dict.fromkeys(path for path in (*tracked, *untracked) if path not in gone)
    unsaved = {}
    for path, content in buffers.items():
        if path in paths or not (installed(path) or await is_ignored(repo, path)):
            blob = await git.text("hash-object", "-w", "--stdin", f"--path={path}", stdin=content)
            unsaved[path] = Entry(file_mode(repo.root / path), blob)
    await git.set_entries(unsaved)
    submodules = tuple(path for path, (_, mode) in tracked.items() if mode == "160000")
    return Snapshot(await git.text("write-tree"), tuple({**paths, **unsaved}), submodules)


async def is_ignored(repo: Repository, path: str) -> bool:
    """Also true of a path inside a submodule, which git refuses to answer for."""
    return (await repo.attempt("check-ignore", "--quiet", "--", f"./{path}")).code != 1
