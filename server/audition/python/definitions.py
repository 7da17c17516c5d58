"""A module as a tree of definitions. Each of its lines belongs to exactly one."""

import ast
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from audition.python.changes.canonical import canonical
from audition.python.changes.imports import ImportedName, imported_names
from audition.python.names import Import, bindings
from audition.python.nodes import DefinitionNode, FunctionNode
from audition.python.text import indent_of, with_lf

Lines = tuple[str, ...]
Header = tuple[ast.AST | str | None, ...]
Compound = ast.If | ast.Try | ast.TryStar | ast.With | ast.For | ast.While | ast.Match


class Kind(Enum):
    FUNCTION = auto()
    CLASS = auto()
    ASSIGNMENT = auto()  # to plain names
    IMPORT = auto()
    DOCSTRING = auto()
    COMPOUND = auto()  # `if`, `try`, `with`, a loop or `match`; its members are its clauses
    CLAUSE = auto()  # one of those statements' `if ...:`, `else:`, `except ...:` and so on, with its body
    OTHER = auto()  # any other statement, or several on one line
    COMMENT = auto()  # comment lines that belong to no statement
    END = auto()  # the end of the file, which holds its last blank lines


@dataclass(frozen=True, eq=False)
class Definition:
    """A statement with its lines, as the file has them. In the file they come in the order of these fields.

    Versions of a file share the definitions that they have in common, so a definition does not know where it stands.
    """

    kind: Kind
    name: str  # such as `Class.method`, `Class.part.setter` or `f#2`; what binds no name goes by its first line
    blank: Lines = ()
    above: Lines = ()  # the comments that touch it from above
    code: Lines = ()  # only the header, if it has members
    members: tuple["Definition", ...] = ()
    below: Lines = ()  # the comments indented under its last line
    nodes: tuple[ast.stmt, ...] = ()
    header: Header = ()  # what a class or a clause says before its colon
    owner: str = ""  # the classes around it, such as `Outer.Inner.`
    parsed_at: int | None = None  # the line index at which its nodes place it; None if they come from several texts

    @functools.cached_property
    def body(self) -> Lines:
        """Its code and its members."""
        return self.code + lines_of(self.members)

    @functools.cached_property
    def lines(self) -> Lines:
        return self.above + self.body + self.below

    @property
    def numbered_lines(self) -> Lines:
        """Its lines at the indexes that its nodes give them."""
        assert self.parsed_at is not None
        return ("\n",) * (self.parsed_at - len(self.above)) + self.lines

    @functools.cached_property
    def text(self) -> str:
        return text_of(self.body)

    @functools.cached_property
    def syntax(self) -> str:
        return canonical(*self.header, *self.nodes)

    @functools.cached_property
    def imported(self) -> tuple[ImportedName, ...]:
        node = self.nodes[0] if self.kind is Kind.IMPORT else None
        return imported_names(node) if isinstance(node, Import) else ()

    @functools.cached_property
    def bindings(self) -> tuple[tuple[str, ast.stmt], ...]:
        """The names that it binds in the module or class where it stands, each with the statement that does it."""
        return tuple(bindings(ast.Module(list(self.nodes), [])))

    @functools.cached_property
    def bound(self) -> frozenset[str]:
        return frozenset(name for name, _ in self.bindings)

    @functools.cached_property
    def stored_attributes(self) -> frozenset[str]:
        """The names that its own code assigns to after a dot."""
        parts = (part for node in self.own_syntax for part in ast.walk(node) if isinstance(part, ast.Attribute))
        return frozenset(part.attr for part in parts if isinstance(part.ctx, ast.Store))

    @property
    def node(self) -> ast.stmt:
        return self.nodes[0]

    @property
    def short_name(self) -> str:
        """What follows its `def` or `class`. Empty for other kinds."""
        return self.node.name if self.defines and isinstance(self.node, DefinitionNode) else ""

    @property
    def defines(self) -> bool:
        """Whether it is a function or a class."""
        return self.kind in (Kind.FUNCTION, Kind.CLASS)

    @property
    def is_for_typing(self) -> bool:
        return self.kind is Kind.COMPOUND and "TYPE_CHECKING" in self.name

    @functools.cached_property
    def function(self) -> FunctionNode | None:
        node = self.nodes[0] if self.kind is Kind.FUNCTION else None
        return node if isinstance(node, FunctionNode) else None

    @property
    def own_syntax(self) -> list[ast.AST]:
        """Its syntax trees, less those of its members."""
        return [part for part in self.header if isinstance(part, ast.AST)] if self.members else list(self.nodes)

    @property
    def binds_by_itself(self) -> bool:
        """False for an `if` or the like, whose members say what it binds."""
        return self.kind is Kind.CLASS or not self.members

    @property
    def body_as_members(self) -> tuple["Definition", ...]:
        """Its members; or, where statements share a line, a definition without lines for each of them."""
        if self.members:
            return self.members
        node = self.nodes[0]
        is_class = isinstance(node, ast.ClassDef) and self.kind is Kind.CLASS
        body = node.body if isinstance(node, ast.ClassDef) and is_class else self.nodes
        owner = self.name + "." if is_class else self.owner
        return tuple(Definition(kind_of((part,), is_class), self.name, nodes=(part,), owner=owner) for part in body)

    @property
    def member_indent(self) -> str:
        first = next((member for member in self.members if member.nodes), None)
        return indent_of(first.body[0].lstrip("\f")) if first else ""

    def same_syntax(self, other: "Definition") -> bool:
        if self is other or (self.text and self.text == other.text):
            return True
        if self.kind is other.kind is Kind.CLASS:  # member by member, since most of a large class is the same text
            ones, others = each_by_itself(self.body_as_members), each_by_itself(other.body_as_members)
            is_alike = len(ones) == len(others) and self.same_header(other)
            return is_alike and all(map(Definition.same_syntax, ones, others))
        return self.syntax == other.syntax

    def same_header(self, other: "Definition") -> bool:
        return self.code == other.code or canonical(*self.header) == canonical(*other.header)

    def walk(self) -> tuple["Definition", ...]:
        """Itself, and its members at any depth."""
        return (self, *self._inside)

    @functools.cached_property
    def _inside(self) -> tuple["Definition", ...]:
        return tuple(part for member in self.members for part in member.walk())


def each_by_itself(block: Sequence[Definition]) -> list[Definition]:
    """The statements without the comments between them. Those that share a line come apart, and have no lines."""
    statements: list[Definition] = []
    for member in block:
        if member.nodes:
            statements += member.body_as_members if len(member.nodes) > 1 else [member]
    return statements


def lines_of(block: Sequence[Definition]) -> Lines:
    return tuple(line for member in block for line in member.blank + member.lines)


def text_of(lines: Sequence[str]) -> str:
    """For comparing: with LF at the end of every line."""
    return with_lf("".join(lines)).removesuffix("\n") + "\n" if lines else ""


def kind_of(nodes: tuple[ast.stmt, ...], may_be_docstring: bool) -> Kind:
    match nodes:
        case [ast.ClassDef()]:
            return Kind.CLASS
        case [node] if isinstance(node, FunctionNode):
            return Kind.FUNCTION
        case [node] if isinstance(node, Import):
            return Kind.IMPORT
        case [node] if isinstance(node, Compound):
            return Kind.COMPOUND
        case [ast.Assign() | ast.AnnAssign() as node] if any(bindings(ast.Module([node], []))):
            return Kind.ASSIGNMENT
        case [ast.Expr(ast.Constant(str()))] if may_be_docstring:
            return Kind.DOCSTRING
    return Kind.OTHER
