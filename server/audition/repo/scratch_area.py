"""Each repository's folder in the scratch space, and the sweep that keeps that space small.

An area holds a file that names its repository, and numbered slots. A run claims a slot by locking the file beside it.
"""

import contextlib
import itertools
import os
import time
from pathlib import Path

from audition.folders import cache_folder
from audition.model import digest
from audition.platform.files import locked, remove, remove_unless_used, size_of, using_folder, write_whole
from audition.platform.scratch_root import scratch_root

_UNUSED_SECONDS = 14 * 24 * 3600
_SWEEP_EVERY_SECONDS = 600


class Area:
    def __init__(self, repository: Path, held: contextlib.ExitStack) -> None:
        """The area, and every slot that is claimed in it, stays ours until `held` is closed."""
        self.folder = scratch_root() / digest(str(repository))[:12]
        self.slots = self.folder / "slots"
        self._held = held
        held.enter_context(using_folder(self.folder))
        self.slots.mkdir(exist_ok=True)
        if not (self.folder / "repository").exists():
            write_whole(self.folder / "repository", os.fsencode(repository))

    def claim(self, kind: str) -> Path:
        """The path of a slot that nobody else is using. It may still hold what an earlier run left there."""
        for number in itertools.count():
            slot = self.slots / f"{kind}{number}"
            with contextlib.suppress(BlockingIOError):  # another run has it
                self._held.enter_context(locked(slot.with_suffix(".lock")))
                slot.with_suffix(".lock").touch()  # the sweep reads this as the time of last use
                return slot
        raise AssertionError


def sweep(limit_mb: int) -> None:
    """Remove the areas of repositories that are gone, and idle slots that are old or past the limit on space."""
    root = scratch_root()
    stamp = root / f"swept-to-{limit_mb}"
    if stamp.exists() and _age(stamp) < _SWEEP_EVERY_SECONDS:
        return
    stamp.touch()
    # `scratch_root` falls back on the cache, so there may be areas in both places.
    areas = [area for folder in {root, cache_folder("scratch").resolve()} for area in folder.iterdir() if area.is_dir()]
    locks: list[tuple[float, Path]] = []
    for area in areas:
        with contextlib.suppress(FileNotFoundError):  # another run's sweep got there first
            if _is_abandoned(area):
                remove_unless_used(area)
            else:
                locks += [(_age(lock), lock) for lock in area.glob("slots/*.lock")]
    _remove_idle_slots(sorted(locks), limit_mb * 2**20)


def _is_abandoned(area: Path) -> bool:
    if not (area / "repository").exists():
        return _age(area) > _UNUSED_SECONDS
    return not os.path.exists(os.path.join((area / "repository").read_bytes(), b".git"))


def _remove_idle_slots(newest_first: list[tuple[float, Path]], bytes_left: int) -> None:
    for age, lock in newest_first:
        slot = lock.with_suffix("")
        with contextlib.suppress(BlockingIOError, FileNotFoundError), locked(lock):  # in use, or already removed
            # A run's own slot is never reused, so an idle one was left by a run that was killed.
            is_useless = age > _UNUSED_SECONDS or slot.name.startswith("run")
            bytes_left -= 0 if is_useless else size_of(slot)
            if is_useless or bytes_left < 0:
                remove(slot)


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
