"""Whether there is anything new to review. It imports little, since it runs after every turn of an agent."""

import contextlib
import os
import re

from audition.model import Value, digest
from audition.python.paths import is_test_file
from audition.repo.git import Repository
from audition.storage.store import Store

_KEY = "stops"
_BEARS_ON_TESTS = re.compile(r"\.py$|(^|/)(\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini)$")


class Memory(Value, frozen=True):
    reviewed: str = ""  # the state of the work when it was last reviewed
    told: frozenset[str] = frozenset()  # the findings that an agent has been sent back for
    in_a_row: int = 0  # times that it has been sent back since the user last spoke
    obstacle: str = ""  # why the last review could not be made


def recall(repo: Repository) -> Memory:
    return Store(repo.root).recall(_KEY, Memory) or Memory()


def keep(repo: Repository, memory: Memory) -> None:
    Store(repo.root).remember(_KEY, memory)


async def state_of_the_work(repo: Repository) -> str | None:
    """It differs after any edit. None if no code, test or pytest setting has an uncommitted change."""
    rows = await repo.fields("status", "--porcelain", "--no-renames", "--untracked-files=all")
    paths = [row[3:] for row in rows]
    if not any(_BEARS_ON_TESTS.search(path) or is_test_file(path) for path in paths):
        return None
    if (head := await repo.resolve("HEAD")) is None:
        return None
    stamps = dict.fromkeys(paths, (0, 0))
    for path in paths:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):  # it was deleted
            about = os.lstat(repo.root / path)
            stamps[path] = about.st_ctime_ns, about.st_size
    return digest(ascii((head, stamps)))
