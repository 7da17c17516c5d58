"""Have git ignore a file in this clone alone, through `info/exclude`."""

import os
from pathlib import Path

from audition.repo.git import Repository
from audition.repo.snapshot import is_ignored


def file_of(repo: Repository) -> Path:
    return repo.common_dir / "info/exclude"


async def would_be_added(repo: Repository, path: str) -> bool:
    """Whether `git add --all` would begin to track it."""
    return not (await is_ignored(repo, path) or await repo.index_rows(path))


def add(repo: Repository, path: str) -> None:
    file_of(repo).parent.mkdir(exist_ok=True)
    with file_of(repo).open("ab") as patterns:
        patterns.write(os.fsencode(f"\n/{path}\n"))
