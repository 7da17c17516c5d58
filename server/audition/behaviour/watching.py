"""Rewrite a version's functions so that the guest sees every call of them. Their headers stay as they are."""

import ast
from collections.abc import Sequence

from audition.behaviour.compared import Compared, is_generator, parameters
from audition.python import layout
from audition.python.locate import Function, FunctionNode, Module
from audition.python.splice import apply_edits
from audition.python.text import Edit, indent_of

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
    node = function.node
    if function.is_stub:
        return function.text
    unit = layout.indent_unit(module, function)
    indent = indent_of(function.text) + unit
    names = "".join(f"{parameter.arg}, " for parameter in parameters(node))
    inner = f"{indent}{'async ' * isinstance(node, ast.AsyncFunctionDef)}def {_BODY}({names}):\n"
    lines = _handing_over(node, f"({_BODY}, ({names}), {name!a}, {tuple(variables)!a})").splitlines()
    ending = "".join(indent + line.replace("\t", unit) + "\n" for line in lines)
    return layout.header(module, function) + inner + layout.body(module.lines, node, indent + unit, unit) + ending


def _handing_over(node: FunctionNode, arguments: str) -> str:
    """The function must stay of its kind, since frameworks ask whether it is a generator or a coroutine."""
    if isinstance(node, ast.FunctionDef):
        call = f"{_GUEST}.call{arguments}"
        return f"return (yield from {call})" if is_generator(node) else f"return {call}"
    if is_generator(node):
        return _ASYNC_GENERATOR.format(call=f"{_GUEST}.iterated{arguments}")
    return f"return await {_GUEST}.awaited{arguments}"
