"""Rewrite a version's functions so that the guest sees every call of them. Their headers stay as they are."""

import ast
from collections.abc import Sequence

from audition.behaviour.compared import Compared, is_generator, parameters
from audition.python import layout
from audition.python.locate import Function, Module
from audition.python.names import own_statements
from audition.python.splice import apply_edits
from audition.python.text import Edit, indent_of, parse, split_at, split_lines

TASK = "behaviour.recording"  # the guest's module
_GUEST = f"__import__('audition_guest.{TASK}').{TASK}"
_BODY = "_audition_body"
_ASYNC_GENERATOR = """\
_audition_items, _audition_next = {call}, (None, None)
while True:
\ttry:
\t\t_audition_item = await _audition_items.resume(*_audition_next)
\texcept StopAsyncIteration:
\t\treturn
\ttry:
\t\t_audition_next = (yield _audition_item), None
\texcept BaseException as _audition_thrown:
\t\t_audition_next = None, _audition_thrown
"""


def watched(compared: Compared, version: int) -> dict[str, str]:
    """The text of each file that holds a compared function, by its path."""
    edits: dict[str, list[Edit]] = {}
    for target, module, function in compared.located(version):
        name = str(target) if str(target) in compared.shared else ""
        text = _watched(module, function, name, compared.variables[target.path])
        edits.setdefault(module.path, []).append((function.start, function.end, text))
    return {path: apply_edits(compared.modules[version][path].lines, own) for path, own in edits.items()}


def _watched(module: Module, function: Function, name: str, variables: Sequence[str]) -> str:
    """The body gains one statement in front of its own, which keep their order."""
    node = function.node
    if function.is_stub:
        return function.text
    unit = layout.indent_unit(module, function)
    indent = indent_of(function.text) + unit
    names = [parameter.arg for parameter in parameters(node)]
    values = "".join(f"{each}, " for each in names)
    about = f"{tuple(names)!a}, ({values}), {name!a}, {tuple(variables)!a}"
    header, body = layout.header(module, function), layout.body(module.lines, node, indent + unit, unit)
    if not is_generator(node):  # it keeps its own frame, so a warning's `stacklevel` and deep recursion work as ever
        block = f"{indent}with {_GUEST}.watching({about}):\n{body}{indent}{unit}return\n"
        return header + _with_returns_reported(block)
    is_async = isinstance(node, ast.AsyncFunctionDef)
    inner = f"{indent}{'async def' if is_async else 'def'} {_BODY}({values}):\n"
    # The function must stay of its kind, since frameworks ask whether it is a generator.
    template, helper = (_ASYNC_GENERATOR, "iterated") if is_async else ("return (yield from {call})", "generated")
    lines = template.format(call=f"{_GUEST}.{helper}({_BODY}, {about})").splitlines()
    return header + inner + body + "".join(indent + line.replace("\t", unit) + "\n" for line in lines)


def _with_returns_reported(block: str) -> str:
    lines = ["async def holder():\n", *split_lines(block)]
    returns = (part for part in own_statements(parse("".join(lines)).body[0]) if isinstance(part, ast.Return))
    insertions = []
    for statement in returns:
        if value := statement.value:
            insertions.append((value.lineno, value.col_offset, f" {_GUEST}.returned(("))
            insertions.append((value.end_lineno or value.lineno, value.end_col_offset or 0, "))"))
        else:
            insertions.append((statement.lineno, statement.end_col_offset or 0, f" {_GUEST}.returned(None)"))
    for line, column, text in sorted(insertions, reverse=True):
        lines[line - 1] = text.join(split_at(lines[line - 1], column))
    return "".join(lines[1:])
