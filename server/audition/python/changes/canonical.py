"""A syntax tree as text that is the same in every version of Python.

Records store digests of this text, so what it gives for existing syntax must never change.
"""

import ast
import inspect
import itertools

# `ctx` follows from where a name stands; `kind` is the `u` of `u"..."`; the others are comments.
_IGNORED_FIELDS = frozenset({"ctx", "kind", "type_comment", "type_ignores"})


def canonical(*parts: ast.AST | str | None, tidy_docstrings: bool = False) -> str:
    """With `tidy_docstrings`, the spaces that a formatter adds to or takes from a docstring make no difference."""
    words: list[str] = []
    # A stack in place of recursion, because Python parses deeper trees than it lets a function recurse.
    stack: list[object] = list(reversed(parts))
    while stack:
        part = stack.pop()
        if isinstance(part, ast.Constant):
            words.append(_constant(part.value))
        elif isinstance(part, ast.Name):
            words.append("$" + part.id)
        elif isinstance(part, ast.JoinedStr):
            pieces = _joined(part)
            stack += pieces if len(pieces) == 1 and isinstance(pieces[0], ast.Constant) else [pieces, "f"]
        elif tidy_docstrings and (docstring := _docstring(part)) is not None:
            words.append(_constant(docstring))
        elif isinstance(part, ast.AST):
            words.append(type(part).__name__ + "(")
            stack.append(")")
            for field in sorted(part._fields, reverse=True):
                value = getattr(part, field, None)
                # Empty fields are left out: a newer Python adds fields, which are empty in older code.
                if (value or value is False) and field not in _IGNORED_FIELDS:
                    stack += (value, field + "=")
        elif isinstance(part, list):
            words.append("[")
            stack += ("]", *reversed(part))
        else:
            words.append(str(part))
    return " ".join(words)


def _constant(value: object) -> str:
    # Not `repr`, which refuses long integers, and escapes characters by the interpreter's version of Unicode.
    return hex(value) if type(value) is int else ascii(value)


def _joined(node: ast.JoinedStr) -> list[ast.expr]:
    """An f-string's parts. Versions of Python differ in how they split its plain text, and some leave empty parts."""
    pieces: list[ast.expr] = []
    for is_text, run in itertools.groupby(node.values, key=lambda value: isinstance(value, ast.Constant)):
        if not is_text:
            pieces += run
        elif text := "".join(str(value.value) for value in run if isinstance(value, ast.Constant)):
            pieces.append(ast.Constant(text))
    return pieces or [ast.Constant("")]


def _docstring(node: object) -> str | None:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str):
        lines = "\n".join(line.rstrip() for line in node.value.value.split("\n"))
        return inspect.cleandoc(lines).strip()
    return None
