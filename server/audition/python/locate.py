"""A module, and its functions and methods, each under a name of its own."""

import ast
import difflib
import functools
import sys
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from audition.errors import Refusal
from audition.model import digest
from audition.python.definitions import Definition, Kind
from audition.python.names import own_statements
from audition.python.nodes import FunctionNode, is_stub, last_name
from audition.python.reader import read_definitions
from audition.python.text import Parser, decode, newer_parser, parse, split_lines

MAX_SOURCE_CHARACTERS = 5_000_000
_MEANT_TO_BE_EMPTY = {"abstractmethod", "overload", "Protocol"}
_InClasses = tuple[FunctionNode, tuple[ast.ClassDef, ...]]


@dataclass(frozen=True)
class Function:
    definition: Definition
    start: int  # line indexes, from the first decorator to just past the last line
    end: int
    module: "Module" = field(compare=False, repr=False)

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def text(self) -> str:
        """Its lines, each ending in LF."""
        return self.definition.text

    @property
    def syntax(self) -> FunctionNode:
        """As `node`, but its line numbers may be those of another version of the file. It never costs a parse."""
        assert self.definition.function
        return self.definition.function

    @property
    def node(self) -> FunctionNode:
        """Its part of the module's `tree`."""
        return self.module.nodes_of(self)[0]

    @property
    def classes(self) -> tuple[ast.ClassDef, ...]:
        """Outermost first."""
        return self.module.nodes_of(self)[1]

    @property
    def owners(self) -> list[Definition]:
        """The definitions of those classes."""
        return self.module.classes_around(self.definition)

    @functools.cached_property
    def digest(self) -> str:
        return digest(self.text)

    @property
    def is_stub(self) -> bool:
        return is_stub(self.syntax)

    @functools.cached_property
    def wants_a_body(self) -> bool:
        """A stub, unless it is meant to stay empty: an abstract method, an overload or a member of a Protocol."""
        if not self.is_stub:
            return False
        bases = [base for owner in self.owners[-1:] for base in getattr(owner.nodes[0], "bases", ())]
        return _MEANT_TO_BE_EMPTY.isdisjoint(map(last_name, (*self.syntax.decorator_list, *bases)))


class Module:
    """Its definitions cost little once another version has been read. Nodes with true line numbers come on demand."""

    def __init__(self, path: str, text: str, earlier: "Module | None" = None) -> None:
        self.path, self.text = path, text
        self.lines = tuple(split_lines(text))
        self.members: tuple[Definition, ...] = read_definitions(self.lines, earlier.members if earlier else ())
        self.starts: dict[Definition, int] = {}  # the index of each definition's first line of code
        self.outer: dict[Definition, tuple[Definition, ...]] = {}  # what stands around each, outermost first
        self.functions: dict[str, Function] = {}
        self._locate(self.members, 0, ())
        self._placed = {top: top.nodes for top in self.members if top.parsed_at == self.starts[top] or not top.nodes}
        self._function_nodes: dict[Definition, _InClasses] = {}
        # Whatever read its definitions must be able to parse them again.
        self._newer_parser: Parser | None = newer_parser.get() or (earlier._newer_parser if earlier else None)

    def walk(self) -> Iterator[Definition]:
        """Every definition at any depth, in the file's order."""
        return iter(self.starts)

    def top_of(self, found: Definition) -> Definition:
        """The member of the module that is it, or holds it."""
        return (*self.outer[found], found)[0]

    def classes_around(self, found: Definition) -> list[Definition]:
        return [outer for outer in self.outer[found] if outer.kind is Kind.CLASS]

    @property
    def has_last_newline(self) -> bool:
        return self.text[-1:] in ("", "\r", "\n")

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

    @functools.cached_property
    def syntax(self) -> ast.Module:
        """As `tree`, but its line numbers may be those of other versions of the file. It never costs a parse."""
        return ast.Module([node for top in self.members for node in top.nodes], [])

    @functools.cached_property
    def tree(self) -> ast.Module:
        self._place([top for top in self.members if top not in self._placed])
        return ast.Module([node for top in self.members for node in self._placed[top]], [])

    def nodes_of(self, function: Function) -> _InClasses:
        if function.definition not in self._function_nodes:
            top = self.top_of(function.definition)
            if top not in self._placed:
                self._place([top])
            definitions = [part for part in top.walk() if part.function]
            nodes = _functions_in(ast.Module(list(self._placed[top]), []), ())
            self._function_nodes.update(zip(definitions, nodes, strict=True))
        return self._function_nodes[function.definition]

    def _locate(self, block: Sequence[Definition], at: int, around: tuple[Definition, ...]) -> None:
        for found in block:
            self.starts[found] = start = at + len(found.blank) + len(found.above)
            self.outer[found] = around
            if found.kind is Kind.FUNCTION:
                self.functions[found.name] = Function(found, start, start + len(found.code), self)
            elif found.members:
                self._locate(found.members, start + len(found.code), (*around, found))
            at += len(found.blank) + len(found.lines)

    def _place(self, tops: Sequence[Definition]) -> None:
        """Parse these statements of the module again, where they now stand."""
        text, at = [], 0
        for top in tops:
            text += ["\n" * (self.starts[top] - at), top.text]
            at = self.starts[top] + len(top.body)
        nodes = iter(parse("".join(text) + "\n", self._newer_parser).body if tops else ())
        for top in tops:
            self._placed.setdefault(top, tuple(next(nodes) for _ in top.nodes))


# A large file takes a tenth of a second and tens of megabytes to parse, so all who read one text share its module.
_in_use = weakref.WeakValueDictionary[tuple[str, str], Module]()


@functools.lru_cache(maxsize=16)  # keeps the latest ones in use
def parse_module(path: str, text: str) -> Module:
    """Only what differs from the last version that was read under this path is parsed. Raises SyntaxError."""
    if (module := _in_use.get((path, text))) is None:
        others = (reference() for reference in reversed(_in_use.valuerefs()))
        earlier = next((other for other in others if other and other.path == path and other.text), None)
        module = _in_use[path, text] = Module(path, text, earlier)
    return module


def read_module(path: str, text: str) -> Module:
    """As `parse_module`, but raises a Refusal that tells the user what to do."""
    if len(text) > MAX_SOURCE_CHARACTERS:
        raise Refusal(f"{path} is over {MAX_SOURCE_CHARACTERS:,} characters. Move the function to a smaller file.")
    try:
        return parse_module(path, text)
    except SyntaxError as error:
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        if_newer = f"; or, if the syntax is newer than Python {version}, install Audition with that newer Python"
        raise Refusal(
            f"{path} has a syntax error{f' at line {error.lineno}' if error.lineno else ''}: {error.msg}. "
            f"Correct it{'' if newer_parser.get() else if_newer}."
        ) from None
    except RecursionError:
        raise Refusal(f"{path} is nested too deeply to be read. Move the function to another file.") from None


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi", ".pyw"))


def module_if_python(path: str, content: bytes | None) -> Module | None:
    """A missing file is an empty module. None for one that is not Python, or cannot be read as Python."""
    try:
        return read_module(path, decode(content or b"", path)) if is_python(path) else None
    except Refusal:
        return None


def stubs_in(module: Module, class_name: str | None) -> list[Function]:
    """The stubs that want a body, in the whole file or in one class (`Outer.Inner`) and the classes inside it."""
    prefix = f"{class_name}." if class_name else ""
    functions = module.functions.values()
    return [
        function for function in functions if function.definition.owner.startswith(prefix) and function.wants_a_body
    ]


def _functions_in(scope: ast.AST, classes: tuple[ast.ClassDef, ...]) -> Iterator[_InClasses]:
    for node in own_statements(scope):
        if isinstance(node, FunctionNode):
            yield node, classes
        elif isinstance(node, ast.ClassDef):
            yield from _functions_in(node, (*classes, node))
