"""A place to run tests, held by one candidate at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


# Compared by identity: a worktree that had to be deleted and made again has the same paths, but is another scratch.
@dataclass(frozen=True, eq=False)
class Scratch:
    tree: Path  # a checkout of the leased tree
    spare: Path  # a folder outside it, for whatever its holder needs
    shared: Path  # a folder that all the worktrees of one run can write to
    is_untouched: Callable[[], bool]  # True only if nothing but the spared files has changed since it was leased
    readable: tuple[Path, ...] = ()  # where git in the tree finds its objects, so a sandbox must not hide these
