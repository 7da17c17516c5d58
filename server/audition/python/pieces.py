"""Parse a long module a piece at a time. No other thread runs during a parse, so one long one would stall an editor."""

import ast
import functools
import itertools
import re
from collections.abc import Iterator

from audition.python.text import parse, with_lf

_PIECE_CHARACTERS = 4_000  # about 2 ms
_DEFINITION = re.compile(r"(?<=\n\n)(?:@|(?:def|class|async) )")


def parse_in_pieces(text: str) -> ast.Module:
    """The same tree as `parse` gives: if each piece is a module by itself, the whole is their statements in turn."""
    text = with_lf(text)
    if not (cuts := list(_cuts(text))):
        return parse(text)
    body, line = [], 0
    try:
        for start, end in itertools.pairwise((0, *cuts, len(text))):
            body += _statements(text[start:end], line)
            line += text.count("\n", start, end)
    except SyntaxError:  # a cut fell inside a string, or the text has an error, which a piece may place wrongly
        return parse(text)
    return ast.Module(body, [])


@functools.lru_cache(maxsize=128)  # candidates for one file have most of their pieces in common
def _statements(piece: str, line: int) -> list[ast.stmt]:
    return parse("\n" * line + piece).body  # the blank lines give each node its true line


def _cuts(text: str) -> Iterator[int]:
    place = 0
    while found := _DEFINITION.search(text, place + _PIECE_CHARACTERS):
        yield (place := found.start())
