"""The control: a body that logs its use and raises a marked error, to show which tests depend on a function."""

import ast
from collections.abc import Callable, Iterable

from audition.guest.audition_guest.messages import MARKER
from audition.model.code import Revision, Target
from audition.python import layout
from audition.python.locate import Function, Module, read_module
from audition.python.names import own_nodes
from audition.python.splice import apply_edits
from audition.python.text import decode, encode, indent_of
from audition.testing.running.channel import HITS_PLACEHOLDER

# It logs through `os`, since tests patch `open` and parameters shadow it. The error is raised even if logging fails.
_BODY = (
    "try:",
    "{unit}import os as _os",
    f"{{unit}}_log = _os.open({HITS_PLACEHOLDER}, _os.O_WRONLY | _os.O_APPEND)",
    "{unit}_os.write(_log, b'.')",
    "{unit}_os.close(_log)",
    "except Exception:",
    "{unit}pass",
    f"raise RuntimeError('{MARKER}')",
)


def with_controls(revision: Revision, functions: Iterable[Target]) -> Revision:
    """The revision with a control body in each of these functions. Their files must be among its own."""
    return _with_each(revision, functions, _control)


def failing_on_import(revision: Revision, paths: Iterable[str]) -> Revision:
    """The control for modules that have no function: every test that imports one depends on it."""
    last_line = f"\nraise RuntimeError('{MARKER}')\n".encode()
    return revision.with_files(
        {path: content + last_line for path in paths if (content := revision.files[path]) is not None}
    )


def with_stubs(revision: Revision, functions: Iterable[Target]) -> Revision:
    return _with_each(revision, functions, _stub)


def with_stub(module: Module, function: Function) -> str:
    """The module's text, with this function's body taken out."""
    return apply_edits(module.lines, [(function.start, function.end, _stub(module, function))])


def _with_each(
    revision: Revision, functions: Iterable[Target], text_for: Callable[[Module, Function], str]
) -> Revision:
    names: dict[str, set[str]] = {}
    for target in functions:
        names.setdefault(target.path, set()).add(target.name)
    files = {}
    for path, wanted in names.items():
        if content := revision.files[path]:
            module = read_module(path, decode(content, path))
            found = [function for name, function in module.functions.items() if name in wanted]
            edits = [(function.start, function.end, text_for(module, function)) for function in found]
            files[path] = encode(apply_edits(module.lines, edits), like=content)
    return revision.with_files(files)


def _stub(module: Module, function: Function) -> str:
    return _with_body(module, function, layout.header(module, function), ["raise NotImplementedError"])


def _control(module: Module, function: Function) -> str:
    header, unit = layout.header(module, function), layout.indent_unit(module, function)
    lines = [line.format(unit=unit) for line in _BODY]
    yields = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(function.node))
    # Only a stub is judged by its decorator: a project's own `contextmanager` may well wrap a coroutine.
    needs_yield = "asynccontextmanager" if isinstance(function.node, ast.AsyncFunctionDef) else "contextmanager"
    if yields or (function.is_stub and any(needs_yield in ast.unparse(own) for own in function.node.decorator_list)):
        lines.append("yield")
    elif function.is_stub and not function.node.decorator_list and isinstance(function.node, ast.AsyncFunctionDef):
        # A stub does not show whether it will yield, and `async for` rejects a coroutine before its body runs.
        header = header.replace("async ", "", 1)
    return _with_body(module, function, header, lines)


def _with_body(module: Module, function: Function, header: str, lines: list[str]) -> str:
    indent = indent_of(function.text) + layout.indent_unit(module, function)
    return header + "".join(f"{indent}{line}\n" for line in lines)
