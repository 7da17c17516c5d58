"""The control: a body that logs its use and raises a marked error, to show which tests depend on the target."""

import ast

from audition.model.code import Change
from audition.python import layout
from audition.python.locate import Function, Module
from audition.python.names import own_nodes
from audition.python.splice import splice
from audition.python.text import indent_of
from audition.testing.running.job import MARKER

# Through `os`, since tests patch `open` and parameters shadow it. The error is raised even where logging fails.
_BODY = (
    "try:",
    "{unit}import os as _os",
    "{unit}_log = _os.open({hits} + '/hits', _os.O_WRONLY | _os.O_APPEND)",
    "{unit}_os.write(_log, b'.')",
    "{unit}_os.close(_log)",
    "except Exception:",
    "{unit}pass",
    f"raise RuntimeError('{MARKER}')",
)
_FOLDER = "__import__('audition_guest.channel').channel.FOLDER"


def with_control(module: Module, function: Function) -> str:
    header, unit = layout.header(module, function), layout.indent_unit(module, function)
    lines = [line.format(unit=unit, hits=_FOLDER) for line in _BODY]
    yields = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(function.node))
    if yields or any("contextmanager" in ast.unparse(decorator) for decorator in function.node.decorator_list):
        lines.append("yield")
    elif function.is_stub and not function.node.decorator_list:
        # A stub does not show whether it will yield, and `async for` rejects a coroutine before its body runs.
        header = header.replace("async ", "", 1) if isinstance(function.node, ast.AsyncFunctionDef) else header
    return _with_body(module, function, header, lines)


def with_stub(module: Module, function: Function) -> str:
    return _with_body(module, function, layout.header(module, function), ["raise NotImplementedError"])


def _with_body(module: Module, function: Function, header: str, lines: list[str]) -> str:
    indent = indent_of(function.text) + layout.indent_unit(module, function)
    return splice(module, function, Change(header + "".join(f"{indent}{line}\n" for line in lines)))
