"""Files that tests need and a git tree lacks: generated files, submodules, and the real content of LFS files."""

import functools
import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from audition.repo.git import Entry, Repository, file_mode

_LOADABLE = (".py", ".so", ".pyd", ".dylib", ".mo", ".egg-info/", ".dist-info/")
_MAX_BYTES = 256 * 2**20  # for one ignored file or folder, unless the `copy` setting names it


async def find(repo: Repository, paths: Sequence[str], submodules: Sequence[str], asked: Sequence[str]) -> list[str]:
    """The extra files, given the paths that git does track or would."""
    found = [file for pattern in asked for match in repo.root.glob(pattern) for file in _files(repo.root, match)]
    installed = is_installed_or_secret(repo.root)
    for entry in await repo.fields("ls-files", "--others", "--ignored", "--exclude-standard", "--directory"):
        if not (installed(entry) or _is_litter(entry)) and _is_generated_code(repo.root, entry):
            files = [file for file in _files(repo.root, repo.root / entry) if not (installed(file) or _is_litter(file))]
            if sum((repo.root / file).lstat().st_size for file in files) <= _MAX_BYTES:
                found += files
    if any(path.endswith(".gitattributes") for path in paths):
        found += await repo.fields("ls-files", "--cached", "--others", "--exclude-standard", ":(exclude,attr:!filter)")
    for path in submodules:
        if (repo.root / path / ".git").exists():
            found += [f"{path}/{file}" for file in await _submodule_files(repo.root / path)]
    return [path for path in dict.fromkeys(found) if (repo.root / path).is_file() or (repo.root / path).is_symlink()]


async def store(repo: Repository, extras: Sequence[str]) -> dict[str, Entry]:
    """Write the files as blobs, exactly as they are on disk."""
    links = [path for path in extras if (repo.root / path).is_symlink()]
    files = [path for path in extras if path not in links and "\n" not in path]
    listing = b"".join(os.fsencode(f"./{path}\n") for path in files)
    blobs = (await repo.text("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listing)) if files else ""
    stored = dict(zip(files, blobs.split(), strict=True))
    for path in links:
        stored[path] = await repo.text("hash-object", "-w", "--stdin", stdin=os.fsencode(os.readlink(repo.root / path)))
    return {path: Entry(file_mode(repo.root / path), blob) for path, blob in stored.items()}


def is_installed_or_secret(root: Path) -> Callable[[str], bool]:
    """A test for what stays out of scratch even when nobody told git to ignore it: environments and `.env` files."""

    @functools.cache
    def in_environment(folder: str) -> bool:
        if not folder:
            return False
        marked = any((root / folder / marker).exists() for marker in ("pyvenv.cfg", "conda-meta"))
        return marked or posixpath.basename(folder) == "node_modules" or in_environment(posixpath.dirname(folder))

    def test(path: str) -> bool:
        folder, name = posixpath.split(path)
        return name == ".env" or name.startswith(".env.") or name.endswith(".env") or in_environment(folder)

    return test


async def _submodule_files(root: Path) -> list[str]:
    submodule = await Repository.containing(root)
    paths = await submodule.fields("ls-files", "--cached", "--others", "--exclude-standard")
    installed = is_installed_or_secret(root)
    nested = [path for path in paths if (root / path / ".git").exists() and not path.endswith("/")]
    return [path for path in paths if not installed(path)] + await find(submodule, paths, nested, ())


def _is_litter(path: str) -> bool:
    parts = path.rstrip("/").split("/")
    return path.endswith((".pyc", ".log")) or any(part == "__pycache__" or part.startswith(".") for part in parts)


def _is_generated_code(root: Path, entry: str) -> bool:
    folders = (root / entry / "_").parents if entry.endswith("/") else (root / entry).parents
    in_package = any((folder / "__init__.py").exists() for folder in folders if root in folder.parents)
    return in_package or entry.endswith(_LOADABLE)


def _files(root: Path, path: Path) -> Iterator[str]:
    inside = path.rglob("*") if path.is_dir() and not path.is_symlink() else [path]
    return (file.relative_to(root).as_posix() for file in inside if not file.is_dir() and ".git" not in file.parts)
