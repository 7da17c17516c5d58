"""The functions and methods of a module, each under a name of its own."""

import ast
import difflib
import functools
import sys
import weakref
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from audition.errors import Refusal
from audition.model import digest
from audition.python.pieces import parse_in_pieces
from audition.python.text import end_line, first_line, newer_parser, split_lines, with_lf

MAX_SOURCE_CHARACTERS = 5_000_000
FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_MEANT_TO_BE_EMPTY = {"abstractmethod", "overload", "Protocol"}
# A large file takes a tenth of a second and tens of megabytes to parse, so all who read one text share its tree.
_trees_in_use = weakref.WeakValueDictionary[str, ast.Module]()


@dataclass(frozen=True)
class Function:
    name: str
    node: FunctionNode
    classes: tuple[ast.ClassDef, ...]  # outermost first
    start: int  # line indexes, from the first decorator to just past the last line
    end: int
    text: str  # those lines, each ending in LF

    @functools.cached_property
    def digest(self) -> str:
        return digest(self.text)

    @property
    def is_stub(self) -> bool:
        return is_stub(self.node)

    @functools.cached_property
    def wants_a_body(self) -> bool:
        """A stub, unless it is meant to stay empty: an abstract method, an overload or a member of a Protocol."""
        marks = [*self.node.decorator_list, *(self.classes[-1].bases if self.classes else ())]
        return self.is_stub and _MEANT_TO_BE_EMPTY.isdisjoint(map(last_name, marks))


@dataclass(frozen=True)
class Module:
    path: str
    text: str
    tree: ast.Module
    lines: tuple[str, ...]
    functions: dict[str, Function]

    def named(self, name: str) -> Function:
        if name in self.functions:
            return self.functions[name]
        nearest = [known for known in self.functions if known.endswith(f".{name}")]
        nearest = nearest or difflib.get_close_matches(name, self.functions, n=1, cutoff=0)
        advice = f"Did you mean {self.path}::{nearest[0]}?" if nearest else "Write its signature there first."
        raise Refusal(f"{self.path} has no function `{name}`. {advice}")

    def around(self, line: int) -> Function | None:
        """The function that holds this line index. A nested function is part of the body around it."""
        return next((function for function in self.functions.values() if function.start <= line < function.end), None)


@functools.lru_cache(maxsize=1)
def read_module(path: str, text: str) -> Module:
    if len(text) > MAX_SOURCE_CHARACTERS:
        raise Refusal(f"{path} is over {MAX_SOURCE_CHARACTERS:,} characters. Move the function to a smaller file.")
    try:
        tree = _trees_in_use[text] = _trees_in_use.get(text) or parse_in_pieces(text)
    except SyntaxError as error:
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        if_newer = f"; or, if the syntax is newer than Python {version}, install Audition with that newer Python"
        raise Refusal(
            f"{path} has a syntax error{f' at line {error.lineno}' if error.lineno else ''}: {error.msg}. "
            f"Correct it{'' if newer_parser.get() else if_newer}."
        ) from None
    lines = tuple(split_lines(text))
    try:
        return Module(path, text, tree, lines, functions_in(tree, lines, {}))
    except RecursionError:
        raise Refusal(f"{path} is nested too deeply to be read. Move the function to another file.") from None


def functions_in(tree: ast.Module, lines: Sequence[str], left_out: Mapping[int, Function]) -> dict[str, Function]:
    """`left_out` gives the functions for which the tree has only a stand-in, by the line where that is."""
    found = []
    for node, classes in _definitions(tree, ()):
        start, end = first_line(node), end_line(node)
        if known := left_out.get(start):
            node, end, text = known.node, start + known.end - known.start, known.text
        else:
            text = with_lf("".join(lines[start:end])).removesuffix("\n") + "\n"
        name = ".".join((*(owner.name for owner in classes), node.name, *accessor(node)))
        found.append((name, node, classes, start, end, text))
    totals, seen = Counter(own[0] for own in found), Counter[str]()
    functions = {}
    for name, node, classes, start, end, text in found:
        seen[name] += 1
        # The last definition is the one that Python keeps, as after `@overload`s, so it has the plain name.
        unique = name if seen[name] == totals[name] else f"{name}#{seen[name]}"
        functions[unique] = Function(unique, node, classes, start, end, text)
    return functions


def stubs_in(module: Module, class_name: str | None) -> list[Function]:
    """The stubs that want a body, in the whole file or in one class (`Outer.Inner`) and the classes inside it."""
    prefix = f"{class_name}." if class_name else ""
    return [
        function
        for function in module.functions.values()
        if "".join(f"{owner.name}." for owner in function.classes).startswith(prefix) and function.wants_a_body
    ]


def _definitions(
    scope: ast.AST, classes: tuple[ast.ClassDef, ...]
) -> Iterator[tuple[FunctionNode, tuple[ast.ClassDef, ...]]]:
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, FunctionNode):
            yield node, classes
        elif isinstance(node, ast.ClassDef):
            yield from _definitions(node, (*classes, node))
        elif isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case):
            yield from _definitions(node, classes)


def accessor(node: FunctionNode) -> tuple[str, ...]:
    """`("setter",)` or `("deleter",)` for those parts of a property, which share the getter's name."""
    decorators = (decorator for decorator in node.decorator_list if isinstance(decorator, ast.Attribute))
    return tuple(decorator.attr for decorator in decorators if decorator.attr in ("setter", "deleter"))


def last_name(node: ast.AST) -> str:
    """The name that a decorator, a base class or a call goes by: `c` for `a.b.c`, `a.b.c(1)` and `c[int]`."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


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
