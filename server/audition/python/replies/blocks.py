"""Cut a reply into its code blocks, each with the file names that stand at its head."""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from audition.python.definitions import Definition
from audition.python.layout import bare_heading, reindent
from audition.python.locate import Function
from audition.python.names import own_nodes
from audition.python.reader import read_fragment
from audition.python.replies.omissions import with_placeholders_completed
from audition.python.replies.parameters import parameter_names
from audition.python.replies.paths import path_alone, paths_in
from audition.python.replies.statements import each_statement
from audition.python.text import indent_of, is_indented, split_lines

_MAX_ATTEMPTS = 20  # at finding where one block ends, which keeps a reply full of fences from taking minutes
# Every quantifier is possessive: backtracking over a long run of tildes or blanks would take cubic time.
_FENCE = re.compile(r"([ \t]*+)(?:`{3,}+|~{3,}+)([^`]*+)")
_DEFINITION = re.compile(r"^[ \t]*+(?:async[ \t]++)?(?:def|class)[ \t]++(\w++)[ \t]*+[(:\[]", re.M)
_CODE_START = re.compile(r"(?:import|from|def|class|async) |@\w|try:|[A-Za-z_]\w*+(?::[^=\n]*+)? ?= ?\S")


@dataclass(frozen=True, eq=False)
class Block:
    text: str
    paths: tuple[str, ...] = ()  # as the reply wrote them

    @cached_property
    def defined(self) -> set[str]:
        """The names after `def` and `class`, which can be told even where the block does not parse."""
        return set(_DEFINITION.findall(self.text))

    @cached_property
    def _parsed(self) -> tuple[Definition, ...] | SyntaxError:
        parsed = _parse(self.text)
        if isinstance(parsed, SyntaxError) and (completed := with_placeholders_completed(self.text)) != self.text:
            return _parse(completed)
        return parsed

    @property
    def error(self) -> SyntaxError | None:
        return self._parsed if isinstance(self._parsed, SyntaxError) else None

    @cached_property
    def statements(self) -> list[Definition]:
        """Empty if it does not parse."""
        return [] if isinstance(self._parsed, SyntaxError) else each_statement(self._parsed)

    @property
    def tree(self) -> ast.Module:
        return ast.Module([statement.node for statement in self.statements], [])

    @cached_property
    def is_indented(self) -> bool:
        return is_indented(self.text)


def blocks_in(answer: str, names: Collection[str]) -> list[Block]:
    """`names` are those of the target functions, which show where code without fences is."""
    lines = split_lines(answer)
    blocks = [part for block in _fenced(lines) for part in _split_by_file(block)]
    if all(block.defined.isdisjoint(names) for block in blocks) and (
        not blocks or not Block(answer).defined.isdisjoint(names)
    ):
        return list(_split_by_file(_unfenced(lines, names)))
    return blocks


def as_body(block: Block, function: Function) -> Block | None:
    """The block under the function's own heading, if it reads as its body and not as prose or an example of use."""
    if all(statement.defines or statement.imported for statement in block.statements):
        return None
    nodes = list(own_nodes(block.tree))
    gives_result = any(isinstance(node, ast.Return | ast.Yield | ast.YieldFrom | ast.Raise) for node in nodes)
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    acts = any(isinstance(node, ast.Call | ast.Assign | ast.AugAssign | ast.Delete) for node in nodes)
    is_about_it = block.is_indented or names & parameter_names(function.syntax)
    if not (gives_result or (acts and is_about_it and function.syntax.name not in names)):
        return None
    body = block.text if block.is_indented else reindent(block.text, "    ", "    ")
    return Block(bare_heading(function.syntax) + body)


def _fenced(lines: list[str]) -> Iterator[Block]:
    fences = {number: match for number, line in enumerate(lines) if (match := _FENCE.fullmatch(line))}
    numbers, resume = list(fences), 0
    for position, opening in enumerate(numbers):
        if opening < resume:
            continue
        margin, label = fences[opening].groups()
        before = next((line for line in reversed(lines[resume:opening]) if line.strip()), "")
        paths = paths_in(label, label) or paths_in(before, label)
        attempts: list[tuple[Block, int]] = []
        for end in numbers[position + 1 : position + 1 + _MAX_ATTEMPTS] or [len(lines)]:
            attempts.append(
                (Block("".join(line.removeprefix(margin) for line in lines[opening + 1 : end]), paths), end)
            )
            # A fence inside a string does not end the block, so go on while a string is open.
            if not _ends_inside_a_string(attempts[-1][0]):
                break
        block, end = attempts[0] if attempts[-1][0].error else attempts[-1]
        resume = end + 1
        if block.text.strip():
            yield block


def _ends_inside_a_string(block: Block) -> bool:
    return block.error is not None and "unterminated triple-quoted" in block.error.msg


def _split_by_file(block: Block) -> Iterator[Block]:
    """A block whose first line is a comment that names a file may name further files in the same way."""
    lines = split_lines(block.text.lstrip("\n"))
    if not lines or not _path_comment(lines[0]):
        yield block
        return
    starts = [number for number, line in enumerate(lines) if _path_comment(line)]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        path = _path_comment(lines[start]) or ""
        if block.paths and len(starts) == 1 and not block.paths[-1].endswith(path) and not path.endswith(".py"):
            yield block  # a comment that only looks like a path
        else:
            yield Block("".join(lines[start + 1 : end]), (path,))


def _path_comment(line: str) -> str | None:
    return path_alone(line) if line.startswith("#") and not line.startswith("#!") else None


def _unfenced(lines: list[str], names: Collection[str]) -> Block:
    """The code, without the prose before and after it."""
    whole = Block("".join(lines))
    found = (number for number, line in enumerate(lines) if (match := _DEFINITION.match(line)) and match[1] in names)
    at = next(found, None)
    if at is None or not whole.error:
        return whole
    # Cut only at unindented lines, so that no part of a body is ever dropped.
    edges = [number for number, line in enumerate(lines) if line.strip() and not indent_of(line)]
    starts = [number for number in edges if number < at and _CODE_START.match(lines[number])]
    for start in (*starts[:3], at):
        block = Block("".join(lines[start:]))
        if block.error:  # the prose begins at or before the error
            error = start + (block.error.lineno or len(lines)) - 1
            ends = [number for number in edges if at < number <= error][::-1][:_MAX_ATTEMPTS]
            attempts = (Block("".join(lines[start:end])) for end in (*ends, *[n for n in edges if n > at][:1]))
            block = next((attempt for attempt in attempts if not attempt.error), block)
        if not block.error:
            return block
    return whole


def _parse(text: str) -> tuple[Definition, ...] | SyntaxError:
    try:
        return read_fragment(text)
    except SyntaxError as error:
        return error
