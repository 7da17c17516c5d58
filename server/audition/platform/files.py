"""Replace, lock, measure and remove files, safely."""

import contextlib
import fcntl
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

_COARSEST_CLOCK_NS = 2 * 10**9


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


def create_exclusive(file: Path, content: bytes, via: Path) -> None:
    """Create a file, or raise FileExistsError. With hard links, a crash never leaves it without its content."""
    via.unlink(missing_ok=True)
    via.write_bytes(content)
    try:
        os.link(via, file)
    except FileExistsError:
        raise
    except OSError:  # the file system has no hard links
        with file.open("xb") as stream:
            stream.write(content)
    finally:
        via.unlink()


def link_or_copy(source: str, copy: str) -> None:
    try:
        os.link(source, copy)
    except OSError:  # they are on different file systems, or the file is another user's
        shutil.copy2(source, copy)


def real_path(path: Path) -> Path:
    """Links resolved, and each name spelled as it is on disk. Where names ignore case, `resolve` keeps any spelling."""
    found, *names = Path(os.path.realpath(path)).parts
    for name in names:
        if name != name.swapcase() and os.path.lexists(os.path.join(found, name.swapcase())):
            with contextlib.suppress(PermissionError):
                alike = [other for other in os.listdir(found) if other.casefold() == name.casefold()]
                name = alike[0] if len(alike) == 1 and os.path.lexists(os.path.join(found, name)) else name
        found = os.path.join(found, name)
    return Path(found)


def is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def is_executable(file: Path) -> bool:
    """Like git, this looks only at the owner's bit."""
    return bool(file.stat().st_mode & stat.S_IXUSR)


def permissions(file: Path) -> int:
    return stat.S_IMODE(file.stat().st_mode)


def make_executable(file: Path) -> None:
    """Let whoever can read the file run it."""
    bits = permissions(file)
    file.chmod(bits | (bits & 0o444) >> 2)


def signature(path: Path) -> tuple[int, ...]:
    """Numbers that change whenever the file is written, replaced or given other permissions."""
    found = path.lstat()
    return found.st_ino, found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def settled_signatures(paths: Iterable[Path], at_ns: int) -> dict[Path, tuple[int, ...] | None] | None:
    """The signature of each, or None for one that does not exist.

    None in all if one changed after that time, or just before: clocks are coarse, so a second change may not show.
    """
    found: dict[Path, tuple[int, ...] | None] = {}
    long_ago = at_ns - _COARSEST_CLOCK_NS
    for path in paths:
        try:
            found[path] = numbers = signature(path)
        except OSError:
            found[path] = None
            continue
        if numbers[-1] > long_ago:
            return None
    return found


@contextlib.contextmanager
def locked(file: Path) -> Iterator[None]:
    """Hold a lock, or raise BlockingIOError if another has it. The system frees it when its holder dies."""
    with file.open("a") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


@contextlib.contextmanager
def using_folder(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and keep `remove_unless_used` away from it. Any number of processes can."""
    while True:
        folder.mkdir(exist_ok=True)
        with contextlib.ExitStack() as held:
            try:
                descriptor = held.enter_context(_opened(folder))
                fcntl.flock(descriptor, fcntl.LOCK_SH)
                is_same_folder = os.path.samestat(os.fstat(descriptor), folder.stat())
            except FileNotFoundError:  # it was removed while we waited for the lock
                continue
            if is_same_folder:
                yield
                return


def remove_unless_used(folder: Path) -> None:
    with contextlib.suppress(BlockingIOError, FileNotFoundError), _opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), folder.stat()):
            remove(folder)


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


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
