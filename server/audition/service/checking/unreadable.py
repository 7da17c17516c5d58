"""The Python files of a change that cannot be read as Python."""

import posixpath
from collections.abc import Iterator, Sequence

from audition.errors import Refusal
from audition.model.code import FileEdit
from audition.model.problems import Code, Problem
from audition.python.locate import module_if_python, read_module
from audition.python.paths import is_test_file
from audition.python.text import decode, parse


def unreadable_files(edits: Sequence[FileEdit]) -> Iterator[tuple[FileEdit, str]]:
    """As the edits leave them, each with the cause. One among the tests' data may be meant to be broken."""
    for edit in (edit for edit in edits if edit.path.endswith(".py") and edit.after is not None):
        try:
            read_module(edit.path, decode(edit.after or b"", edit.path))
        except Refusal as why:
            may_be_data = is_test_file(edit.path) and not is_test_file(posixpath.basename(edit.path))
            if not may_be_data or (edit.before and module_if_python(edit.path, edit.before)):
                yield edit, str(why)


def is_no_python(edit: FileEdit) -> bool:
    """Whether no side of it parses, even for the project's own Python. Then it is data, such as a template."""

    def parses(content: bytes) -> bool:
        try:
            parse(content.decode("utf-8-sig", "replace"))
        except SyntaxError:
            return False
        return True

    return not any(parses(content) for content in (edit.before, edit.after) if content is not None)


def syntax_error(edits: Sequence[FileEdit]) -> Problem | None:
    """In a file that is new, or that could be read before."""
    for edit, why in unreadable_files(edits):
        if module_if_python(edit.path, edit.before):
            return Problem(Code.SYNTAX_ERROR, edit.path, why)
    return None
