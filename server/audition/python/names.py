"""Which names a piece of code binds, and which it needs from outside."""

import ast
import copy
import symtable
from collections.abc import Iterator

from audition.python.nodes import FunctionNode
from audition.python.text import compiling

Import = ast.Import | ast.ImportFrom


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run in the same scope as `node`'s body."""
    return _descendants(
        node, closed=(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)
    )


def own_statements(node: ast.AST) -> Iterator[ast.stmt]:
    """The statements of `node`'s own scope, with those under an `if`, a `try` or a loop."""
    found = _descendants(node, closed=(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.expr))
    return (child for child in found if isinstance(child, ast.stmt))


def _descendants(node: ast.AST, closed: tuple[type[ast.AST], ...]) -> Iterator[ast.AST]:
    """In source order, without entering `closed` nodes. A loop, since code can nest too deeply for recursion."""
    pending = list(ast.iter_child_nodes(node))[::-1]
    while pending:
        yield (child := pending.pop())
        if not isinstance(child, closed):
            pending += list(ast.iter_child_nodes(child))[::-1]


def bindings(scope: ast.AST) -> Iterator[tuple[str, ast.stmt]]:
    """Each name that the scope binds, with the statement that does it. An import is split into one for each name."""
    for node in own_statements(scope):
        if isinstance(node, Import):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                yield alias.asname or alias.name.partition(".")[0], single
        elif isinstance(node, FunctionNode | ast.ClassDef):
            yield node.name, node
        else:
            targets = [*getattr(node, "targets", ()), getattr(node, "target", None), *getattr(node, "items", ())]
            for name in (part for target in targets if target for part in ast.walk(target)):
                if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                    yield name.id, node


def bound_by(node: ast.stmt) -> set[str]:
    return {name for name, _ in bindings(ast.Module([node], []))}


def free_names(*nodes: ast.stmt) -> set[str]:
    """The names that these statements look up in their module or among the builtins."""

    def looked_up(table: symtable.SymbolTable, top: bool) -> Iterator[str]:
        for symbol in table.get_symbols():
            if symbol.is_referenced() and (top or symbol.is_global()):
                yield symbol.get_name()
        for child in table.get_children():
            yield from looked_up(child, top=False)

    with compiling():
        return set(looked_up(symtable.symtable("\n".join(map(ast.unparse, nodes)), "<code>", "exec"), top=True))
