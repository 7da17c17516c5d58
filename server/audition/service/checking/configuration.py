"""Whether an edit changes the project's dependencies, its test runner's settings, or Audition's."""

import posixpath
import re
import tomllib
from collections.abc import Sequence

from audition.model.code import FileEdit
from audition.python.paths import PYTEST_SETTINGS

_DEPENDENCY_LIST = re.compile(
    r"(^|/)((requirements|constraints)[^/]*(/[^/]+)?\.(txt|in)|[^/]*-requirements\.txt|Pipfile(\.lock)?"
    r"|(uv|poetry|pdm|pixi)\.lock|pylock[^/]*\.toml|environment\.ya?ml)$"
)
_DEPENDENCY_TABLES = (
    ("project", "dependencies"),
    ("project", "optional-dependencies"),
    ("dependency-groups",),
    ("tool", "poetry", "dependencies"),
    ("tool", "poetry", "group"),
)


def changes_runner_settings(edit: FileEdit) -> bool:
    return posixpath.basename(edit.path) in (*PYTEST_SETTINGS, "runtests.py") or _changes_table(
        edit, ("tool", "pytest")
    )


def changes_auditions_settings(edit: FileEdit) -> bool:
    return _changes_table(edit, ("tool", "audition"))


def changes_dependencies(edit: FileEdit) -> bool:
    if posixpath.basename(edit.path) in ("setup.py", "setup.cfg"):
        before, after = (
            re.findall(rb"(?s)_requires?\b.*?(?:\]|\n\w|\Z)", side or b"") for side in (edit.before, edit.after)
        )
        return before != after
    return bool(_DEPENDENCY_LIST.search(edit.path)) or any(_changes_table(edit, keys) for keys in _DEPENDENCY_TABLES)


def _changes_table(edit: FileEdit, keys: Sequence[str]) -> bool:
    def table(content: bytes | None) -> object:
        found: object = tomllib.loads((content or b"").decode("utf-8-sig"))
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found

    try:
        return posixpath.basename(edit.path) == "pyproject.toml" and table(edit.before) != table(edit.after)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError):  # then anything in it may have changed
        return True
