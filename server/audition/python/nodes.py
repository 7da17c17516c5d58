"""Small questions about syntax trees."""

import ast

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
DefinitionNode = FunctionNode | ast.ClassDef


def accessor(node: FunctionNode) -> tuple[str, ...]:
    """`("setter",)` or `("deleter",)` for those parts of a property, which share the getter's name."""
    decorators = (decorator for decorator in node.decorator_list if isinstance(decorator, ast.Attribute))
    return tuple(decorator.attr for decorator in decorators if decorator.attr in ("setter", "deleter"))


def last_name(node: ast.AST) -> str:
    """The name that a decorator, a base class or a call goes by: `c` for `a.b.c`, `a.b.c(1)` and `c[int]`."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def outside_the_body(node: FunctionNode) -> list[ast.AST]:
    """Its decorators, parameters and annotations."""
    return [*node.decorator_list, *getattr(node, "type_params", ()), node.args, *filter(None, [node.returns])]


def statements(node: FunctionNode | ast.ClassDef) -> list[ast.stmt]:
    """The body without its docstring."""
    return node.body[ast.get_docstring(node, clean=False) is not None :]


def is_ellipsis(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and node.value.value is ...


def does_nothing(node: ast.stmt) -> bool:
    """`pass` or `...`."""
    return isinstance(node, ast.Pass) or is_ellipsis(node)


def is_stub(node: FunctionNode | ast.ClassDef) -> bool:
    def placeholder(statement: ast.stmt) -> bool:
        if isinstance(statement, ast.Raise) and statement.exc:
            return last_name(statement.exc) == "NotImplementedError"
        return does_nothing(statement)

    return all(map(placeholder, statements(node)))
