"""The names that code mentions."""

import ast
import re

from audition.python.nodes import FunctionNode, outside_the_body


def mentioned(*nodes: ast.AST) -> set[str]:
    """The names that this code may look up outside itself, counting those in quoted annotations."""
    names: set[str] = set()
    stack = list(nodes)
    while stack:
        node = stack.pop()
        if isinstance(node, FunctionNode):
            names |= mentioned(*node.body) - local_names(node)
            stack += outside_the_body(node)
        elif isinstance(node, ast.Name):
            names.add(node.id)
        else:
            stack += ast.iter_child_nodes(node)
        if annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
            names.update(word for text in strings_in(annotation) for word in re.findall(r"(?<![.\w])\w+", text))
    return names


def attributes(*nodes: ast.AST) -> set[str]:
    """The names that follow a dot."""
    return {part.attr for node in nodes for part in ast.walk(node) if isinstance(part, ast.Attribute)}


def strings_in(node: ast.AST) -> list[str]:
    return [part.value for part in ast.walk(node) if isinstance(part, ast.Constant) and isinstance(part.value, str)]


def root_name(node: ast.AST) -> str | None:
    """`a`, for `a.b[c].d()` and for a statement that calls or assigns to that."""
    while True:
        match node:
            case ast.Name(name):
                return name
            case ast.Expr(inner) | ast.Attribute(inner) | ast.Subscript(inner) | ast.Call(inner):
                node = inner
            case ast.Assign([inner, *_]) | ast.AugAssign(inner) | ast.AnnAssign(inner) | ast.Delete([inner, *_]):
                node = inner
            case _:
                return None


def local_names(function: FunctionNode) -> set[str]:
    names = {argument.arg for argument in ast.iter_child_nodes(function.args) if isinstance(argument, ast.arg)}
    declared_global: set[str] = set()
    stack: list[ast.AST] = list(function.body)
    while stack:
        node = stack.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.Global):
            declared_global.update(node.names)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, FunctionNode | ast.ClassDef):
            names.add(node.name)
        elif not isinstance(node, ast.Lambda | ast.comprehension):
            stack += ast.iter_child_nodes(node)
    return names - declared_global
