"""The file names in a reply, and which files a reply may never touch."""

import posixpath
import re
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from audition.python.paths import is_test_file

_MAX_LINE = 500
_WORD = re.compile(r"[\w.~/\\-]++(?::[\\/][\w./\\-]++)?")
_PYTHON_FILE = re.compile(r".*\w\.py")
# Listed, since `os.path` or `self.total` would otherwise pass for a file's name.
_OTHER_FILE = re.compile(
    r".*\w\.(?:toml|ini|cfg|conf|json|ya?ml|txt|md|rst|pyi|pth|html|css|js|ts|sh|sql|csv|xml|lock|c|h)"
    r"|(?:.*/)?(?:Makefile|Dockerfile|\.gitignore|\.gitattributes|\.env|\.coveragerc)|\.git/.+"
)
_LABELS = {"file", "filename", "filepath", "path", "in", "new", "updated", "modified", "module", "title"}
# Python or pytest would load these before any test, under these names, wherever they are put.
_LOADED_FIRST = {"sitecustomize.py", "usercustomize.py", "pytest.py"}


def path_alone(line: str) -> str | None:
    """The path in a line that holds little else, such as `# File: a/b.py` or `**a/b.py**`."""
    words = [word for word in _words(line) if word.lower() not in _LABELS and re.search(r"[^\W\d]", word)]
    return (
        words[0] if len(words) == 1 and (_PYTHON_FILE.fullmatch(words[0]) or _OTHER_FILE.fullmatch(words[0])) else None
    )


def paths_in(line: str, language: str) -> tuple[str, ...]:
    """The files that a line mentions, as far as a block in this language could be one of them."""
    if path := path_alone(line):
        return (path,)
    is_python = language.strip().lower().startswith("py")
    others = [] if is_python else [word for word in _words(line) if _OTHER_FILE.fullmatch(word)]
    return (*others, *(word for word in _words(line) if _PYTHON_FILE.fullmatch(word)))


def resolved(written: str, target_paths: Sequence[str], paths: Collection[str]) -> str:
    """The repository's path for a name, which may be only its end: `prices.py` for `shop/prices.py`."""
    path = posixpath.normpath(written.replace("\\", "/"))
    if path in target_paths or path in paths:
        return path
    for known in (target_paths, paths):
        if len(matches := [other for other in known if other.endswith(f"/{path}")]) == 1:
            return matches[0]
    return path


def is_off_limits(path: str, paths: Collection[str]) -> bool:
    """Whether no scope lets a reply write this file."""
    file = PurePosixPath(path)
    is_outside = file.is_absolute() or ":" in path or path.startswith("~") or ".." in file.parts
    return (
        is_outside
        or ".git" in path.lower().split("/")
        or file.suffix != ".py"
        or is_test_file(path.lower())
        or (path not in paths and (file.name.lower() in _LOADED_FIRST or _differs_only_in_case(file, paths)))
        or any(str(folder) in paths for folder in file.parents)  # a file or a link stands where a folder is needed
    )


def _differs_only_in_case(file: PurePosixPath, paths: Collection[str]) -> bool:
    """Where names ignore case, such a new file would overwrite another, or land in another folder than it names."""
    for part in map("{}/".format, (file, *file.parents[:-1])):
        spellings = {f"{path}/"[: len(part)] for path in paths}
        if part not in spellings and part.casefold() in map(str.casefold, spellings):
            return True
    return False


def _words(line: str) -> list[str]:
    return [word.rstrip(".") for word in _WORD.findall(line)] if len(line) <= _MAX_LINE else []
