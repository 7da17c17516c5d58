"""A place to run tests, held by one candidate at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, eq=False)  # a worktree that had to be made anew is another scratch, at the same path
class Scratch:
    tree: Path  # a checkout of the snapshot
    spare: Path  # a folder outside it, for whatever its holder needs
    shared: Path  # a folder that all the worktrees of one run can write to
    is_untouched: Callable[[], bool]  # True only if no file but the target's has changed since it was handed out
