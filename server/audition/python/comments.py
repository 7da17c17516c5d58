"""Instructions that the user wrote in the source, for editors with no input box."""

import io
import re
import tokenize
from contextlib import suppress

from audition.python.locate import Function, Module
from audition.python.text import indent_of, with_lf

_INSTRUCTION = re.compile(r"#\s*audition:\s*(\S.*)", re.I)


def comment_instructions(module: Module, function: Function) -> list[str]:
    """The `# audition: ...` comments just above the function, in it, and indented under its last statement."""
    start, end = function.start, function.end
    while start and module.lines[start - 1].lstrip().startswith("#"):
        start -= 1
    for line in module.lines[end:]:
        if line.strip() and not (line.lstrip().startswith("#") and indent_of(line) > indent_of(function.text)):
            break
        end += 1
    found = []
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(with_lf("".join(module.lines[start:end]))).readline):
            if token.type == tokenize.COMMENT and (match := _INSTRUCTION.search(token.string)):
                found.append(match[1].strip())
    return found
