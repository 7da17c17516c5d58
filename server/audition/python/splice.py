"""Put a change into a module. Every line that it does not touch keeps its bytes."""

import ast
import re
from collections.abc import Iterator, Sequence

from audition.errors import InvalidReply
from audition.model.code import Change
from audition.python.imports import import_edits, may_come_from_star, provides, with_comments_above
from audition.python.locate import Function, Module
from audition.python.names import bindings, same_meaning
from audition.python.reader import check_compiles
from audition.python.text import (
    Edit,
    encode_as_declared,
    end_line,
    first_line,
    parse,
    same_start,
    split_lines,
)


def splice(module: Module, function: Function, change: Change) -> str:
    """The module's new text. Raises InvalidReply if the change clashes with the module or does not compile in it."""
    edits = [
        *import_edits(module, [line for line in change.imports if _is_new(line, module, module.tree)]),
        *_helper_edits(module, function, change),
        function_edit(function, change.function),
        *((function.end, function.end, "\n" + method) for method in _new_methods(module, function, change)),
    ]
    text = apply_edits(module.lines, edits)
    try:
        encode_as_declared(text)
        check_compiles(module.path, tuple(split_lines(text)), module.members)
    except UnicodeEncodeError as error:
        raise InvalidReply(f"the file's encoding, {error.encoding}, cannot hold the reply's characters") from None
    except SyntaxError as error:
        raise InvalidReply(f"syntax error in the reply: {error.msg}") from None
    return text


def apply_edits(lines: Sequence[str], edits: Sequence[Edit]) -> str:
    """Apply edits given with LF, in the line ending that the file uses where they land."""
    result = list(lines)
    for _, (start, end, text) in sorted(enumerate(edits), key=lambda pair: (pair[1][:2], pair[0]), reverse=True):
        nearby = "".join(lines[max(start - 1, 0) : start + 1])
        newline = (re.findall(r"\r\n|\r|\n", nearby) or ["\n"])[-1]
        if start and not result[start - 1].endswith(("\r", "\n")):
            result[start - 1] += newline
        new = split_lines(text if end >= len(result) or not text else text.removesuffix("\n") + "\n")
        result[start:end] = [line.replace("\n", newline) for line in new]
    text = "".join(result)
    return text.rstrip("\r\n") if lines and not lines[-1].endswith(("\r", "\n")) else text


def function_edit(function: Function, text: str) -> Edit:
    """Lines at the start that stay the same are left out of the edit, so that they keep their own line endings."""
    old, new = split_lines(function.text), split_lines(text)
    kept = same_start(old, new)
    return function.start + kept, function.end, "".join(new[kept:])


def _is_new(statement: str, module: Module, scope: ast.AST) -> bool:
    """False if the scope has this definition already. Raises InvalidReply if it has another of the same name."""
    new = False
    for name, node in bindings(parse(statement)):
        present = [other for known, other in bindings(scope) if known == name]
        if present and not any(same_meaning(node, other) for other in present):
            raise InvalidReply(f"the reply would rebind `{name}`, which {module.path} already defines")
        if not present and may_come_from_star(name, module):
            raise InvalidReply(f"the reply would rebind `{name}`, which {module.path} gets from `import *`")
        new |= not any(provides(other, node, module) for other in present)
    return new


def _new_methods(module: Module, function: Function, change: Change) -> Iterator[str]:
    for method in change.methods:
        if _is_new("if True:\n" + method, module, function.classes[-1]):
            yield method


def _helper_edits(module: Module, function: Function, change: Change) -> Iterator[Edit]:
    """Helpers go above the function's top-level statement, so that they exist even if it runs during import."""
    top = next(node for node in module.tree.body if end_line(node) > function.start)
    at = with_comments_above(module, first_line(top))
    for helper in change.helpers:
        if _is_new(helper, module, module.tree):
            yield at, at, helper + "\n\n"
