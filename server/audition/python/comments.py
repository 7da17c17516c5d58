"""Comments, and the instructions that a user writes in them where the editor has no input box."""

import io
import re
import tokenize
from collections.abc import Sequence
from contextlib import suppress

from audition.python.locate import Function, Module
from audition.python.text import with_lf

_INSTRUCTION = re.compile(r"#\s*audition:\s*(\S.*)", re.I)


def comment_instructions(module: Module, function: Function) -> list[str]:
    """The `# audition: ...` comments just above the function, in it, and indented under its last statement."""
    start, end = function.start, function.end + len(function.definition.below)
    while start and module.lines[start - 1].lstrip().startswith("#"):
        start -= 1
    matches = (_INSTRUCTION.search(comment.string) for comment in comments_in("".join(module.lines[start:end])))
    return [match[1].strip() for match in matches if match]


def without_comments(lines: Sequence[str]) -> list[str]:
    """As many lines, with no blanks at their ends. They must begin outside any string."""
    starts = dict(comment.start for comment in comments_in("".join(lines)))
    return [line[: starts.get(number)].rstrip() for number, line in enumerate(lines, 1)]


def comments_in(code: str) -> list[tokenize.TokenInfo]:
    """The real comments of some lines of a module: a `#` inside a string is not one."""
    found = []
    if "#" in code:
        with suppress(tokenize.TokenError, SyntaxError):  # the lines may stop in the middle of a statement
            for token in tokenize.generate_tokens(io.StringIO(with_lf(code)).readline):
                if token.type == tokenize.COMMENT:
                    found.append(token)
    return found
