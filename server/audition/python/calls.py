"""Find calls of one function in prose, such as a docstring or a model's reply."""

import ast
import contextlib
import re
from collections.abc import Iterator

from audition.python.text import parse

_MAX_CHARACTERS = 500
_MAX_MENTIONS = 200


def calls_in(text: str, name: str) -> list[str]:
    """Each distinct expression that ends in a use of `name`, with whatever object it is called on."""
    lines = [line[:_MAX_CHARACTERS] for line in text.splitlines() if name in line][:_MAX_MENTIONS]
    return list(dict.fromkeys(call for line in lines for call in _in_line(line, name)))


def _in_line(line: str, name: str) -> Iterator[str]:
    for mention in re.finditer(rf"\b{re.escape(name)}\b", line):
        is_attribute = line[: mention.start()].endswith(".")
        words = [word.start() for word in re.finditer(r"(?<![\w.])\w", line[: mention.start()])]
        ends = [mention.end() + bracket.end() for bracket in re.finditer(r"\)", line[mention.end() :])]
        ends = ends if line[mention.end() :].startswith("(") else [mention.end()] * is_attribute
        texts = (line[start:end] for start in (words[:5] if is_attribute else [mention.start()]) for end in ends[:20])
        if call := next(filter(None, (_as_use(text, name) for text in texts)), None):
            yield call


def _as_use(text: str, name: str) -> str | None:
    with contextlib.suppress(SyntaxError):
        match parse(text).body:
            case [ast.Expr(ast.Call(ast.Name(used) | ast.Attribute(attr=used)) | ast.Attribute(attr=used)) as use]:
                return ast.unparse(use) if used == name else None
    return None
