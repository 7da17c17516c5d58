"""Replace, lock, measure and remove files, safely."""

import contextlib
import fcntl
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path


def write_whole(file: Path, content: bytes, via: Path | None = None) -> None:
    """Replace a file so that a crash or a full disk leaves the old content or the new, never a part."""
    partial = via or file.with_name(f".{file.name}.{os.getpid()}")
    try:
        with partial.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if file.exists():
            shutil.copymode(file, partial)
            with contextlib.suppress(PermissionError):
                os.chown(partial, file.stat().st_uid, file.stat().st_gid)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def overwrite(file: Path, content: bytes) -> None:
    """Write into the same inode, which a sandbox may have mounted or a waiting process may have mapped."""
    # Truncating first would make ext4 flush the file on close, which is slow.
    with open(os.open(file, os.O_WRONLY | os.O_CREAT, 0o644), "wb") as stream:
        stream.write(content)
        stream.truncate()


@contextlib.contextmanager
def locked(file: Path) -> Iterator[None]:
    """Raises BlockingIOError if it is held. The system frees it when its holder dies, however that happens."""
    with file.open("a") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():  # tests leave folders that nobody may enter
        path.chmod(stat.S_IRWXU)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


def size_of(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_blocks * 512
    return total
