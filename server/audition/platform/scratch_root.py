"""Choose the folder under which all scratch worktrees live."""

import os
import stat
import tempfile
from pathlib import Path

from audition.folders import cache_folder

LASTING_TEMP = Path("/var/tmp")  # unlike /tmp, it is on disk and outlasts a restart


def scratch_root() -> Path:
    """A private folder with no hidden folder in its path, because projects' code often skips paths with `/.`."""
    cache = cache_folder("scratch").resolve()
    if not _is_hidden(cache):
        return cache
    for parent in (LASTING_TEMP, Path(tempfile.gettempdir())):
        folder = parent.resolve() / f"audition-{os.getuid()}"
        if not _is_hidden(folder) and _make_private(folder) and _can_run_programs(folder):
            return folder
    return cache


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _make_private(folder: Path) -> bool:
    """False if that cannot be done. Anyone can write in a temp folder, so another user may have taken the name."""
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
    except OSError:
        return False
    is_ours_alone = found.st_uid == os.getuid() and stat.S_IMODE(found.st_mode) == 0o700
    return stat.S_ISDIR(found.st_mode) and is_ours_alone and os.access(folder, os.W_OK)


def _can_run_programs(folder: Path) -> bool:
    """Hardened machines mount their temp folders noexec, where scripts and compiled modules would not load."""
    return not os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0)
