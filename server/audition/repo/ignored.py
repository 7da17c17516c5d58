"""Choose which of the files that git ignores are brought into scratch."""

import fnmatch
import functools
import itertools
import os
import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Size(NamedTuple):
    files: int
    bytes: int

    def fits(self, limit: "Size") -> bool:
        return self.files <= limit.files and self.bytes <= limit.bytes


DATA_LIMIT = Size(2_000, 64 * 2**20)  # for one ignored file or folder
CODE_LIMIT = Size(10_000, 256 * 2**20)  # the same, if it is in a package or can be imported
TOTAL_LIMIT = Size(15_000, 512 * 2**20)

_SETTINGS_FILE = re.compile(
    r"(^|/)\.env(?!\.(example|sample|template))[^/]*$"
    r"|\.(env|toml|ini|cfg|conf|ya?ml|json)$|(settings|conf|secret|local)\w*\.py$"
)
_MOST_SETTINGS_FILES, _MOST_SETTINGS_BYTES = 30, 64_000  # each test process reads them
_LOADABLE = (".py", ".so", ".pyd", ".dylib", ".mo", ".egg-info", ".dist-info")
# What editors, test tools and Python itself leave behind.
_NEVER_NEEDED_NAMES = (
    *(".git", "__pycache__", "*.py[co]", ".*cache", ".hypothesis", ".tox", ".nox", ".eggs", ".direnv", ".pixi"),
    *(".coverage", ".coverage.*", "htmlcov", "coverage.xml", "junit.xml", ".testmondata*", ".benchmarks", "*.prof"),
    *(".idea", ".vscode", ".history", ".ipynb_checkpoints", ".DS_Store", ".dmypy.json", ".aider*", ".claude", ".jj"),
    *(".*.sw?", "*~", ".#*", "*.tmp", "*.pid", "*-shm", "nohup.out"),
)
_NEVER_NEEDED = re.compile("|".join(map(fnmatch.translate, _NEVER_NEEDED_NAMES)))
_LOG = re.compile(r".*\.log(\.[\d-]+)?(\.gz)?|(.*/)?logs?/.*")
_TEST_DATA = re.compile(r"(.*/)?(tests?|test_?data|data|fixtures|samples)/.*")


@dataclass
class Ignored:
    """All by their paths in the repository."""

    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)  # code often expects one such as `logs` to be there
    environments: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # too large; a folder's path ends in a slash


def choose(root: Path, listed: Iterable[str]) -> Ignored:
    """`listed` is what git ignores, with a wholly ignored folder as one path. Each comes whole or not at all."""
    chosen, measured = Ignored(), []
    for path in _outermost(listed):
        if any(map(_NEVER_NEEDED.match, path.split("/"))):
            continue
        is_code = _is_code(root, path.rstrip("/"))
        found, size = _walk(root, path.rstrip("/"), limit := CODE_LIMIT if is_code else DATA_LIMIT)
        chosen.environments += found.environments
        if size.fits(limit):
            measured.append((not is_code, size, path, found))
        else:
            chosen.left_out.append(path)
    total = Size(0, 0)
    for _, size, path, found in sorted(measured, key=lambda item: item[:3]):  # code first, then the smallest
        if (larger := Size(total.files + size.files, total.bytes + size.bytes)).fits(TOTAL_LIMIT):
            total = larger
            chosen.files += found.files
            chosen.folders += found.folders
        else:
            chosen.left_out.append(path)
    return chosen


def is_environment(folder: Path) -> bool:
    markers = ("pyvenv.cfg", "conda-meta")
    return folder.name == "node_modules" or any(os.path.exists(folder / marker) for marker in markers)


def is_installed(root: Path) -> Callable[[str], bool]:
    """A test for the files that lie in an environment."""

    @functools.cache
    def in_environment(folder: str) -> bool:
        return bool(folder) and (is_environment(root / folder) or in_environment(posixpath.dirname(folder)))

    return lambda path: in_environment(posixpath.dirname(path))


def is_installed_or_secret(root: Path) -> Callable[[str], bool]:
    """A test for what stays out of scratch even when nobody told git to ignore it: environments and `.env` files."""
    in_an_environment = is_installed(root)
    return lambda path: _is_secret(posixpath.basename(path)) or in_an_environment(path)


def _outermost(listed: Iterable[str]) -> list[str]:
    """git can list a folder, and the files in it as well."""
    kept: list[str] = []
    for path in sorted(listed):
        if not (kept and kept[-1].endswith("/") and path.startswith(kept[-1])):
            kept.append(path)
    return kept


def _walk(root: Path, start: str, limit: Size) -> tuple[Ignored, Size]:
    """What there is at that path. It stops once past the limit, so that a huge folder costs no more than that."""
    found, waiting, size = Ignored(), [start], 0
    while waiting and Size(len(found.files) + len(found.folders), size).fits(limit):
        path = waiting.pop()
        file = root / path
        if _NEVER_NEEDED.match(file.name) or not os.access(file, os.R_OK):
            continue
        try:
            if file.is_dir() and is_environment(file):
                found.environments.append(path)
            elif file.is_dir() and not file.is_symlink():
                if not _is_cache_or_worktree(file):
                    found.folders.append(path)
                    waiting += [f"{path}/{name}" for name in os.listdir(file)]
            elif (file.is_symlink() or file.is_file()) and not (_is_secret(file.name) or _is_log(path)):
                size += file.lstat().st_size
                found.files.append(path)
        except FileNotFoundError:  # a program that is running has just removed it
            continue
    return found, Size(len(found.files) + len(found.folders), size)


def _is_secret(name: str) -> bool:
    return name.endswith(".env") or name.startswith(".env.") or name == ".envrc"


def _is_log(path: str) -> bool:
    """Logs grow all the time, and each change would cost the cached results. Among test data, one is a sample."""
    return bool(_LOG.fullmatch(path)) and not _TEST_DATA.fullmatch(path) and not path.endswith(_LOADABLE)


def _is_cache_or_worktree(folder: Path) -> bool:
    return (folder / "CACHEDIR.TAG").exists() or (folder / ".git").is_file()


def _is_code(root: Path, path: str) -> bool:
    folders = [path, *map(str, Path(path).parents[:-1])]
    return path.endswith(_LOADABLE) or any(os.path.exists(f"{root}/{folder}/__init__.py") for folder in folders)


def settings_among(root: Path, paths: Iterable[str]) -> tuple[str, ...]:
    """Those that look like someone's local settings: small files of the usual kinds, the nearest to the root first."""
    named = sorted(filter(_SETTINGS_FILE.search, paths), key=lambda path: (path.count("/"), path))
    small = (path for path in named if (root / path).is_file() and (root / path).stat().st_size <= _MOST_SETTINGS_BYTES)
    return tuple(itertools.islice(small, _MOST_SETTINGS_FILES))
