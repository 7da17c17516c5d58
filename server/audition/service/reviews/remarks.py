"""What a change holds that neither the tests nor the comparison can vouch for."""

import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence

from audition.errors import Refusal
from audition.model.code import FileEdit, Impact
from audition.model.problems import Code, Problem
from audition.model.review import Cause, ReviewedFunction
from audition.python.changes.definitions import outline_if_python
from audition.python.locate import read_module
from audition.python.paths import is_test_file
from audition.python.text import decode

_DEPENDENCY_LIST = re.compile(
    r"(^|/)((requirements|constraints)[^/]*(/[^/]+)?\.(txt|in)|[^/]*-requirements\.txt|Pipfile(\.lock)?"
    r"|(uv|poetry|pdm|pixi)\.lock|pylock[^/]*\.toml|environment\.ya?ml)$"
)
_COMPILED_SOURCES = (".c", ".h", ".cc", ".cpp", ".hpp", ".pyx", ".pxd", ".rs", ".f90")
_RUNNER_SETTINGS = {"pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "setup.cfg", "runtests.py"}
_DEPENDENCY_TABLES = (
    ("project", "dependencies"),
    ("project", "optional-dependencies"),
    ("dependency-groups",),
    ("tool", "poetry", "dependencies"),
    ("tool", "poetry", "group"),
)


def syntax_error(edits: Sequence[FileEdit]) -> Problem | None:
    """In a file that could be read before. A new one among the tests' data may be meant to be broken."""
    for edit in (edit for edit in edits if edit.path.endswith(".py") and edit.after is not None):
        is_data = edit.before is None and is_test_file(edit.path) and not is_test_file(posixpath.basename(edit.path))
        try:
            read_module(edit.path, decode(edit.after or b"", edit.path))
        except Refusal as why:
            if not is_data and outline_if_python(edit.path, edit.before):
                return Problem(Code.SYNTAX_ERROR, edit.path, str(why))
    return None


def remarks_on(
    edits: Sequence[FileEdit], impact: Impact, functions: Sequence[ReviewedFunction], left_out: Sequence[str]
) -> Iterator[Problem]:
    others = [edit for edit in edits if edit.path in impact.other_files]
    is_read = any(function.cause is Cause.READS for function in functions)
    touched = {path for function in functions for path in (function.target.path, function.moved_from)}
    for code, paths in (
        (Code.DEPENDENCIES_CHANGED, [edit.path for edit in edits if _changes_dependencies(edit)]),
        (Code.UNREADABLE_FILES, [edit.path for edit in others if edit.path.endswith(".py") and edit.after]),
        (Code.BINARY_FILES, [edit.path for edit in others if b"\0" in (edit.after or edit.before or b"")[:8_000]]),
        (Code.NOT_REBUILT, [edit.path for edit in edits if edit.path.endswith(_COMPILED_SOURCES)]),
        (Code.FILES_LEFT_OUT, left_out),
        (Code.MODULE_CODE_CHANGED, [path for path in impact.rewritten if not is_read and path not in touched]),
    ):
        if paths:
            yield Problem(code, names=tuple(paths))


def changes_runner_settings(edit: FileEdit) -> bool:
    return posixpath.basename(edit.path) in _RUNNER_SETTINGS or _changes_table(edit, ("tool", "pytest"))


def _changes_dependencies(edit: FileEdit) -> bool:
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
