"""Take a function apart into header and body, and move code to another indentation."""

import ast
import bisect
import contextlib
import copy
import io
import itertools
import tokenize
from collections.abc import Iterable, Sequence

from audition.python.definitions import Definition, text_of
from audition.python.locate import Function, Module
from audition.python.nodes import DefinitionNode, FunctionNode, statements
from audition.python.text import end_line, first_line, indent_of, is_code, split_at, split_lines, with_lf


def indent_unit(module: Module, function: Function) -> str:
    """One level of indentation, as this function or else its file writes it."""
    return unit_of(itertools.chain([function.definition], function.owners, module.walk())) or "    "


def unit_of(definitions: Iterable[Definition]) -> str | None:
    """One level of indentation, as the first of these that has an indented body writes it."""
    for found in (found for found in definitions if found.defines):
        inner = found.member_indent
        if found.function:
            inner = indent_of(found.numbered_lines[found.function.body[0].lineno - 1])
        if unit := inner[len(indent_of(found.code[0])) :]:
            return unit
    return None


def unfolded(found: Definition, unit: str) -> str:
    """The statements that share its line, each on one of its own. For a class, those of its body."""
    lines, node, indent = found.numbered_lines, found.node, indent_of(found.code[0])
    if isinstance(node, ast.ClassDef):  # its comment stays on its heading
        return "".join(f"{indent}{unit}{source_of(lines, part)}\n" for part in node.body)
    text = "\n".join(indent + source_of(lines, part) for part in found.nodes)
    return text + comment_after(lines, found.nodes[-1]) + "\n"


def heading_of(found: Definition) -> str:
    """The `heading` of a function or a class. Other statements have none."""
    if not isinstance(found.node, DefinitionNode):
        return ""
    return text_of(found.code) if found.members else heading(found.numbered_lines, found.node)


def bare_heading(node: DefinitionNode) -> str:
    """Its decorators and its `def` or `class` line, written anew at the margin."""
    bare = copy.copy(node)
    bare.body = [ast.Pass()]
    return "".join(split_lines(ast.unparse(bare).lstrip("\n"))[:-1])


def header(module: Module, function: Function) -> str:
    """The decorators, signature and docstring, with their comments: the part that stays the user's."""
    lines = function.definition.numbered_lines
    return heading(lines, function.syntax) + docstring(lines, function.syntax, indent_unit(module, function))


def heading(lines: Sequence[str], node: FunctionNode | ast.ClassDef) -> str:
    """From the first decorator to the colon that opens the body, with the comment on that line."""
    first = node.body[0]
    if starts_its_line(lines, first):
        return with_lf("".join(lines[first_line(node) : _start_with_comments(lines, first, node.lineno)]))
    text = "".join(lines[first_line(node) : first.lineno - 1]) + split_at(lines[first.lineno - 1], first.col_offset)[0]
    # The body shares the line, so a comment after it, such as a linter's, speaks of the whole definition.
    return with_lf(text).rstrip() + comment_after(lines, node) + "\n"


def docstring(lines: Sequence[str], node: FunctionNode | ast.ClassDef, unit: str) -> str:
    """The docstring on lines of its own, with the comments above and beside it. Empty if there is none."""
    if len(statements(node)) == len(node.body):
        return ""
    first = node.body[0]
    if not starts_its_line(lines, first):
        return f"{indent_of(lines[node.lineno - 1])}{unit}{source_of(lines, first)}\n"
    above = with_lf("".join(lines[_start_with_comments(lines, first, node.lineno) : first.lineno - 1]))
    return f"{above}{indent_of(lines[first.lineno - 1])}{source_of(lines, first)}{comment_after(lines, first)}\n"


def source_of(lines: Sequence[str], node: ast.stmt) -> str:
    """A statement's exact text, from its first character to its last. Decorators are not part of it."""
    spanned = list(lines[node.lineno - 1 : end_line(node)])
    spanned[-1] = split_at(spanned[-1], node.end_col_offset or 0)[0]
    spanned[0] = split_at(spanned[0], node.col_offset)[1]
    return with_lf("".join(spanned))


def comment_after(lines: Sequence[str], node: ast.stmt) -> str:
    """The comment that follows a statement on its last line, with the blanks before it."""
    rest = split_at(lines[end_line(node) - 1], node.end_col_offset or 0)[1].rstrip("\r\n").removeprefix(";")
    return rest if rest.lstrip()[:1] in ("", "#") else ""


def body(lines: Sequence[str], node: FunctionNode, indent: str, unit: str) -> str:
    """The statements after the docstring, with the comments above them, at `indent`."""
    code = statements(node)
    if not starts_its_line(lines, code[0]):
        return "".join(f"{indent}{ast.unparse(statement)}\n" for statement in code)
    floor = end_line(node.body[0]) if len(code) < len(node.body) else node.lineno
    return reindent("".join(lines[_start_with_comments(lines, code[0], floor) : end_line(node)]), indent, unit)


def starts_its_line(lines: Sequence[str], node: ast.stmt) -> bool:
    return not split_at(lines[node.lineno - 1], node.col_offset)[0].strip()


def _start_with_comments(lines: Sequence[str], node: ast.stmt, floor: int) -> int:
    """The first of the blank and comment lines above a statement."""
    start = first_line(node)
    while start > floor and not is_code(lines[start - 1]):
        start -= 1
    return start


def reindent(code: str, indent: str, unit: str) -> str:
    """Move statements to `indent`, with `unit` for each further level. The insides of strings are left alone."""
    lines = split_lines(with_lf(code).removesuffix("\n") + "\n")
    starts, in_strings = _line_roles(lines)
    levels = [indent_of(lines[min(starts)])]  # the indentation of each open block
    in_style = levels[0] == indent and all(
        indent_of(lines[number])[len(indent) :][:1] in ("", unit[0]) for number in starts
    )
    if in_style and (indent or _steps_by(unit, lines, starts)):
        return "".join(lines)
    moved, in_order = [], sorted(starts)
    for number, line in enumerate(lines):
        margin = indent_of(line)
        if number in starts:
            levels = [level for level in levels if len(level) < len(margin)] + [margin]
        if number in in_strings:
            moved.append(line)
        elif not line.strip():
            moved.append("\n")
        else:  # a comment or a continued line keeps the extra indentation that it has within its block
            depth = max((i for i, level in enumerate(levels) if margin.startswith(level)), default=0)
            extra = margin[len(levels[depth]) :]
            if number not in starts and line.lstrip().startswith("#") and number < in_order[-1]:
                following = lines[in_order[bisect.bisect(in_order, number)]]
                opens_block = margin == indent_of(following) and len(margin) > len(levels[-1])
                extra = unit if opens_block else extra
            moved.append(indent + unit * depth + extra + line.lstrip(" \t"))
    return "".join(moved)


def _steps_by(unit: str, lines: Sequence[str], starts: set[int]) -> bool:
    return min(filter(None, (indent_of(lines[number]) for number in starts)), key=len, default=unit) == unit


def _line_roles(lines: Sequence[str]) -> tuple[set[int], set[int]]:
    """The indexes of the lines that begin a statement, and of those that begin inside a string."""
    starts: set[int] = set()
    in_strings: set[int] = set()
    open_strings: list[int] = []
    at_start = True
    with contextlib.suppress(tokenize.TokenError):  # a last line that ends in a backslash
        for token in tokenize.generate_tokens(io.StringIO("".join(lines)).readline):
            kind, first, last = tokenize.tok_name[token.type], token.start[0], token.end[0]
            if kind.endswith("STRING_START"):
                open_strings.append(first)
            elif kind == "STRING" or kind.endswith("STRING_END"):
                in_strings.update(range(first if kind == "STRING" else open_strings.pop(), last))
            if kind == "NEWLINE":
                at_start = True
            elif at_start and kind not in ("NL", "COMMENT", "INDENT", "DEDENT", "ENDMARKER"):
                starts.add(first - 1)
                at_start = False
    return starts, in_strings
