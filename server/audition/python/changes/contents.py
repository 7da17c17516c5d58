"""From a file's bytes to definitions, and from merged lines back to bytes."""

from collections.abc import Sequence

from audition.errors import Refusal
from audition.python.changes.conflict import Conflict
from audition.python.changes.rows import joined
from audition.python.locate import Module, module_if_python
from audition.python.text import decode, encode


def read(path: str, content: bytes | None) -> Module:
    if module := module_if_python(path, content):
        return module
    raise Conflict(path, "", "unreadable")


def encoded(lines: Sequence[str], original: Module, like: bytes | None, last_newline: bool) -> bytes:
    """The lines in the encoding of `like`, the content from which `original` was read."""
    path, text, like = original.path, joined(lines, last_newline), like or b""
    try:
        content = encode(text, like)
        # A few encodings have two spellings for one character, and an edit may name another encoding.
        is_faithful = encode(original.text, like) == like and decode(content, path) == text
    except (UnicodeEncodeError, Refusal) as error:
        raise Conflict(path, "", "encoding") from error
    if not is_faithful:
        raise Conflict(path, "", "encoding")
    if module_if_python(path, content) is None:  # as when each side removes one of a class's two members
        raise Conflict(path, "", "edited")
    return content
