"""Find calls in prose, such as a docstring or a model's reply."""

import ast
import contextlib
import re
import textwrap
from collections.abc import Iterator

from audition.errors import Refusal
from audition.python.text import is_too_deep, parse, with_lf

MAX_CODE = 10_000  # characters, of one piece of code to try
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
        if not line[mention.end() :].startswith("("):
            ends = [mention.end()] if is_attribute else []
        texts = (line[start:end] for start in (words[:5] if is_attribute else [mention.start()]) for end in ends[:20])
        if call := next(filter(None, (_as_use(text, name) for text in texts)), None):
            yield call


def _as_use(text: str, name: str) -> str | None:
    with contextlib.suppress(SyntaxError):
        match parse(text).body:
            case [ast.Expr(ast.Call(ast.Name(used) | ast.Attribute(attr=used)) | ast.Attribute(attr=used)) as use]:
                return ast.unparse(use) if used == name and not is_too_deep(use) else None
    return None


def code_to_try(text: str) -> str:
    """The user's own lines, as they would run."""
    code = textwrap.dedent(with_lf(text.removeprefix("\ufeff"))).strip()
    if len(code) > MAX_CODE:
        raise Refusal(f"That code is {len(code):,} characters long, and at most {MAX_CODE:,} can be tried. Shorten it.")
    try:
        if parse(code).body:
            return code
    except SyntaxError as error:
        raise Refusal(
            f"`{text}` cannot be tried: {error.msg}. Write an expression such as `f(1)`, or lines of code."
        ) from None
    raise Refusal("There is nothing to try in that. Write an expression such as `f(1)`, or lines of code.")


def snippets_in(reply: str) -> list[str]:
    """The pieces of code in a reply's blocks. One that ends in a definition does nothing, and is left out."""
    fenced = re.findall(r"^ *(`{3,})[^\n`]*\n(.*?)^ *\1", with_lf(reply), re.M | re.S)
    blocks = [textwrap.dedent(text) for _, text in fenced]
    if len(blocks) == 1 and not re.search(r"(?m)^(class|def|async|from|import) ", blocks[0]):
        blocks = re.split(r"\n\s*\n", blocks[0])  # a model may well put all its pieces into one
    found: list[str] = []
    for piece in (block.strip() for block in blocks if len(block) <= MAX_CODE):
        with contextlib.suppress(SyntaxError):
            statements = parse(piece).body
            if not statements or any(map(is_too_deep, statements)):
                continue
            if all(isinstance(statement, ast.Expr) for statement in statements):  # a list of calls, and not one program
                found += map(ast.unparse, statements)
            elif not isinstance(statements[-1], ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                found.append(piece)
    return list(dict.fromkeys(found))


def as_a_condition(code: str) -> str | None:
    """Code that ends in an assertion, rewritten to give whether that holds. None for any other."""
    *steps, last = parse(code).body
    if not isinstance(last, ast.Assert):
        return None
    return "\n".join((*map(ast.unparse, steps), f"bool({ast.unparse(last.test)})"))


def does_not_fit(message: str) -> bool:
    """Whether this is Python's own complaint about a call's arguments."""
    return bool(re.search(r"\(\) (got an unexpected|got multiple|takes|missing) ", message))
