"""Source files as Python reads them: encodings, lines and syntax trees."""

import ast
import io
import re
import threading
import tokenize
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from audition.errors import Refusal

MAX_DEPTH = 200
Edit = tuple[int, int, str]  # replace the lines from start to end with this text
Parser = Callable[[str], ast.Module | None]
# Two threads must not parse at once: the warning filters are shared, and so is Python 3.11's count of a tree's depth.
_COMPILING = threading.RLock()
# For syntax that Audition's own Python does not know yet. It gives None if it knows no more.
newer_parser = ContextVar[Parser | None]("newer_parser", default=None)


def split_lines(text: str) -> list[str]:
    """The lines, each with its own ending."""
    return io.StringIO(text, newline="").readlines()  # `splitlines` would also split at form feeds and U+2028


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def is_code(line: str) -> bool:
    """Neither blank nor a comment."""
    return line.lstrip()[:1] not in ("", "#")


def decode(content: bytes, path: str) -> str:
    """The text with its line endings as they are, and without a byte order mark."""
    try:
        return content.decode(_encoding(content))
    except (SyntaxError, UnicodeError, LookupError) as error:  # the last, for a codec such as `hex`
        raise Refusal(f"{path} cannot be read as Python source: {error}. Save it as UTF-8.") from None


def encode(text: str, like: bytes) -> bytes:
    """The text in the encoding of `like`, with its byte order mark if it has one."""
    return text.encode(_encoding(like))


def encode_as_declared(text: str) -> bytes:
    """The text in the encoding that its own first lines name."""
    return encode(text, like=text[:1000].encode("ascii", "replace"))


def _encoding(content: bytes) -> str:
    return tokenize.detect_encoding(io.BytesIO(content).readline)[0]


@contextmanager
def compiling() -> Iterator[None]:
    """Silence the compiler's warnings, and make every way that it rejects text a SyntaxError."""
    with _COMPILING, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            yield
        except (RecursionError, MemoryError):
            raise SyntaxError("the code is nested too deeply") from None
        except ValueError as error:
            raise SyntaxError(str(error)) from None


def parse(text: str, newer: Parser | None = None) -> ast.Module:
    try:
        with compiling():
            return ast.parse(with_lf(text))
    except SyntaxError:
        if (newer := newer or newer_parser.get()) and (tree := newer(with_lf(text))):
            return tree
        raise


def is_indented(text: str) -> bool:
    """Judged by its first line of code."""
    return bool(indent_of(next(filter(is_code, split_lines(text)), "")))


def parse_statement(text: str) -> ast.stmt:
    """The first statement of a text, at whatever indentation it has."""
    if not is_indented(text):
        return parse(text).body[0]
    wrapper = parse("if True:\n" + text).body[0]
    assert isinstance(wrapper, ast.If)
    return wrapper.body[0]


def fenced(text: str, language: str = "python") -> str:
    """A Markdown code block, with a fence longer than any run of backticks inside it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", text))])
    return "\n".join((fence + language, text.rstrip("\n"), fence))


def same_start(one: Sequence[str], other: Sequence[str]) -> int:
    """How many lines, or other pieces, they begin with in common."""
    differing = (place for place, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))


def is_too_deep(node: ast.AST) -> bool:
    """Python parses deeper trees than its own `ast` helpers can walk. Each `elif` and each `+` is a level."""
    level = [node]
    for _ in range(MAX_DEPTH):
        if not (level := [child for parent in level for child in ast.iter_child_nodes(parent)]):
            return False
    return True


def first_line(node: ast.stmt) -> int:
    """The index of a statement's first line, counting its decorators."""
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))) - 1


def end_line(node: ast.stmt) -> int:
    """The index of the line after a statement."""
    return node.end_lineno or node.lineno


def split_at(line: str, column: int) -> tuple[str, str]:
    """Split at one of `ast`'s columns, which count UTF-8 bytes."""
    encoded = line.encode()
    return encoded[:column].decode(), encoded[column:].decode()


def any_word(words: Iterable[str]) -> re.Pattern[str]:
    """Matches each of them where it is no part of a longer name."""
    # The word's start is checked last, since a pattern that opens with plain text is found many times sooner.
    patterns = (rf"{re.escape(word)}\b(?<!\w{re.escape(word)})" for word in sorted(words))
    return re.compile("|".join(patterns) or "(?!)")
