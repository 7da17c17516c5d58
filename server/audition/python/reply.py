"""Find the code in a model's reply."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from audition.errors import InvalidReply
from audition.python.layout import reindent
from audition.python.locate import Function, FunctionNode, accessor
from audition.python.names import Import, own_nodes
from audition.python.text import first_line, indent_of, parse, split_lines, with_lf

MAX_REPLY_CHARACTERS = 200_000
_MAX_ATTEMPTS = 20  # at finding where one block ends, which keeps a reply full of fences from taking minutes
_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})[ \t]*([^`\s]*)[^`]*")
_THOUGHTS = re.compile(r"\A\s*<(think|thinking)>.*?(</\1>|\Z)|\A.*?(^</think>|</think>[ \t]*$)", re.S | re.M)


@dataclass(frozen=True)
class Block:
    """Code that parses."""

    lines: list[str]
    scope: ast.Module | ast.If


@dataclass(frozen=True)
class Found:
    """The reply's version of the function, and all the code that came with it."""

    node: FunctionNode
    block: Block
    owner: ast.AST  # the class or the scope that holds it
    blocks: list[Block]


def find_function(reply: str, function: Function) -> Found:
    """The last block that defines the function, else the last one that reads as its bare body."""
    if len(reply) > MAX_REPLY_CHARACTERS:
        raise InvalidReply(f"the reply is over {MAX_REPLY_CHARACTERS:,} characters")
    name = function.node.name
    defines = re.compile(rf"^[ \t]*(async[ \t]+)?def[ \t]+{re.escape(name)}\b", re.M)
    answer = _THOUGHTS.sub("", with_lf(reply).removeprefix("\ufeff"), count=1)
    texts = list(_fenced(split_lines(answer)))
    if not any(map(defines.search, texts)) and (not texts or defines.search(answer)):
        texts = [_unfenced(split_lines(answer), defines)]
    blocks = [block for text in texts if (block := _try_block(text))]
    for text in reversed(texts):
        if defines.search(text):
            try:
                block = _block(text)
            except SyntaxError as error:
                raise InvalidReply(f"syntax error in the reply: {error.msg}") from None
            if found := _definition(block, function, blocks):
                return found
    for text in reversed(texts):
        if (body := _as_body(text, function)) and (found := _definition(body, function, [*blocks, body])):
            return found
    raise InvalidReply(f"the reply does not define `{name}`" if answer.strip() else "the reply is empty")


def _fenced(lines: list[str]) -> Iterator[str]:
    fences = {number: match for number, line in enumerate(lines) if (match := _FENCE.fullmatch(line))}
    numbers, resume = list(fences), 0
    for position, opening in enumerate(numbers):
        if opening >= resume:
            margin = fences[opening][1]
            later = numbers[position + 1 : position + 1 + _MAX_ATTEMPTS]
            texts = {
                end: "".join(line.removeprefix(margin) for line in lines[opening + 1 : end])
                for end in (later or [len(lines)])
            }
            # A fence inside a docstring does not end the block, so prefer the first ending that leaves valid code.
            end = next((end for end, text in texts.items() if _try_block(text)), next(iter(texts)))
            yield texts[end]
            resume = end + 1


def _unfenced(lines: list[str], defines: re.Pattern[str]) -> str:
    """The code, without the prose before and after it."""
    whole = "".join(lines)
    at = next((number for number, line in enumerate(lines) if defines.match(line)), None)
    if at is None or _try_block(whole):
        return whole
    # Cut only at unindented lines, so that no part of a body is ever dropped.
    edges = [number for number, line in enumerate(lines) if line.strip() and not indent_of(line)]
    starts = [number for number in edges if number < at and re.match(r"(import|from|def|class) ", lines[number])]
    ends = [len(lines), *(number for number in reversed(edges) if number > at)][-_MAX_ATTEMPTS:]
    texts = ("".join(lines[start:end]) for start in (*starts[:1], at) for end in ends)
    return next((text for text in texts if _try_block(text)), whole)


def _block(text: str) -> Block:
    if indent_of(_first_code_line(text)):  # dedenting would change its strings
        text = "if True:\n" + text
        tree = parse(text)
        wrapper = tree.body[0]
        assert isinstance(wrapper, ast.If)
        wrapper.body += tree.body[1:]
        return Block(split_lines(text), wrapper)
    return Block(split_lines(text), parse(text))


def _try_block(text: str) -> Block | None:
    try:
        return _block(text)
    except SyntaxError:
        return None


def _first_code_line(text: str) -> str:
    return next((line for line in split_lines(text) if line.strip()[:1] not in ("", "#")), "")


def _definition(block: Block, function: Function, blocks: list[Block]) -> Found | None:
    def candidates(owner: ast.AST) -> Iterator[tuple[FunctionNode, ast.AST]]:
        for node in own_nodes(owner):
            if isinstance(node, FunctionNode) and node.name == function.node.name:
                yield node, owner
            elif isinstance(node, ast.ClassDef):
                yield from candidates(node)

    def fit(pair: tuple[FunctionNode, ast.AST]) -> tuple[bool, bool, int]:
        node, owner = pair
        wanted = function.classes[-1].name if function.classes else None
        return getattr(owner, "name", None) == wanted, accessor(node) == accessor(function.node), first_line(node)

    best = max(candidates(block.scope), key=fit, default=None)
    return Found(best[0], block, best[1], blocks) if best else None


def _as_body(text: str, function: Function) -> Block | None:
    """The text under a signature, if it reads as a body and not as prose or as an example of use."""
    block = _try_block(text)
    if block is None or all(isinstance(node, FunctionNode | ast.ClassDef | Import) for node in block.scope.body):
        return None
    parameters = {node.arg for node in ast.walk(function.node.args) if isinstance(node, ast.arg)}
    nodes = list(own_nodes(block.scope))
    gives_result = any(isinstance(node, ast.Return | ast.Yield | ast.YieldFrom | ast.Raise) for node in nodes)
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    acts = any(isinstance(node, ast.Call | ast.Assign | ast.AugAssign | ast.Delete) for node in nodes)
    indented = isinstance(block.scope, ast.If)
    if not (gives_result or (acts and (indented or names & parameters) and function.node.name not in names)):
        return None
    return _try_block(f"def {function.node.name}():\n{text if indented else reindent(text, '    ', '    ')}")
