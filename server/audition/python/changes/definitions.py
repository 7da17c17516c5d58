"""A module as a tree of definitions. Each of its lines belongs to exactly one."""

import ast
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from audition.errors import Refusal
from audition.python.changes.canonical import canonical
from audition.python.changes.imports import ImportedName, imported_names
from audition.python.locate import Function, FunctionNode, Module, read_module
from audition.python.names import Import, bindings
from audition.python.text import decode, end_line, first_line, indent_of, is_code, split_at, with_lf

Lines = tuple[str, ...]
Header = tuple[ast.AST | str | None, ...]
_Compound = ast.If | ast.Try | ast.TryStar | ast.With | ast.For | ast.While | ast.Match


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
    """A statement with its lines, as the file has them. In the file they come in the order of these fields."""

    kind: Kind
    name: str  # a function's is as `read_module` gives it; what binds no name goes by its first line
    blank: Lines = ()
    above: Lines = ()  # the comments that touch it from above
    code: Lines = ()  # only the header, if it has members
    members: tuple["Definition", ...] = ()
    below: Lines = ()  # the comments indented under its last line
    nodes: tuple[ast.stmt, ...] = ()
    header: Header = ()  # what a class or a clause says before its colon
    owner: str = ""  # the classes around it, such as `Outer.Inner.`

    @functools.cached_property
    def body(self) -> Lines:
        """Its code and its members."""
        return self.code + tuple(line for member in self.members for line in member.blank + member.lines)

    @property
    def lines(self) -> Lines:
        return self.above + self.body + self.below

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
    def bound(self) -> frozenset[str]:
        """The names that it binds in the module or class where it stands."""
        return frozenset(name for name, _ in bindings(ast.Module(list(self.nodes), [])))

    @property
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
        return tuple(Definition(_kind((part,), is_class), self.name, nodes=(part,), owner=owner) for part in body)

    @property
    def member_indent(self) -> str:
        first = next((member for member in self.members if member.nodes), None)
        return indent_of(first.body[0].lstrip("\f")) if first else ""

    def same_syntax(self, other: "Definition") -> bool:
        return self.text == other.text or self.syntax == other.syntax

    def same_header(self, other: "Definition") -> bool:
        return self.code == other.code or canonical(*self.header) == canonical(*other.header)

    def walk(self) -> Iterator["Definition"]:
        """Itself, and its members at any depth."""
        yield self
        for member in self.members:
            yield from member.walk()


@dataclass(frozen=True, eq=False)
class Outline:
    module: Module
    members: tuple[Definition, ...]

    def walk(self) -> Iterator[Definition]:
        for member in self.members:
            yield from member.walk()

    def function(self, name: str) -> Definition | None:
        return next((found for found in self.walk() if found.kind is Kind.FUNCTION and found.name == name), None)


def text_of(lines: Sequence[str]) -> str:
    """For comparing: with LF at the end of every line."""
    return with_lf("".join(lines)).removesuffix("\n") + "\n" if lines else ""


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi", ".pyw"))


# Every candidate of a run is compared with the same base, and an accept reads four versions of a file.
@functools.lru_cache(maxsize=4)
def read_outline(path: str, content: bytes | None) -> Outline:
    """A missing file is an empty module. Raises Refusal if the content cannot be read as Python."""
    module = read_module(path, decode(content or b"", path))
    reader = _Reader(module)
    members = reader.block(module.tree.body, owner="", outer_indent=-1, has_docstring=True)
    return Outline(module, (*members, Definition(Kind.END, "", blank=module.lines[reader.at :])))


def outline_if_python(path: str, content: bytes | None) -> Outline | None:
    """None for a file that callers must treat as plain bytes: it is not Python, or cannot be read as Python."""
    try:
        return read_outline(path, content) if is_python(path) else None
    except Refusal:
        return None


class _Reader:
    """Goes down a module's lines once, and hands each to a definition."""

    def __init__(self, module: Module) -> None:
        self.lines = module.lines
        self.functions: dict[ast.AST, Function] = {function.node: function for function in module.functions.values()}
        self.at = 0  # the first line that no definition has yet

    def block(self, body: list[ast.stmt], owner: str, outer_indent: int, has_docstring: bool) -> list[Definition]:
        members: list[Definition] = []
        for nodes in _by_line(body):
            start = self._start_of(nodes[0])
            members += self._comments(self._start_of_comments(start))
            members.append(self._statement(nodes, start, owner, has_docstring and nodes[0] is body[0]))
        return members + self._comments(self._end_of_comments(outer_indent))

    def _statement(self, nodes: tuple[ast.stmt, ...], start: int, owner: str, may_be_docstring: bool) -> Definition:
        node, kind = nodes[0], _kind(nodes, may_be_docstring)
        blank, above = self._take_blank(), self._take(start)
        name = self.lines[node.lineno - 1].strip()
        header: Header = ()
        members: list[Definition] = []
        code: Lines = ()
        if isinstance(node, ast.ClassDef):
            name = owner + node.name
            header = (node.name, *node.decorator_list, ":", *node.bases, *node.keywords, *_type_parameters(node))
            code, members = self._header_and_body(node.body, name + ".", has_docstring=True)
        elif isinstance(node, _Compound):
            if isinstance(node, ast.Match):
                header, code = (node.subject,), self._take(self._next_code(node.subject.lineno, "case"))
            members = [self._clause(clause, body, owner) for clause, body in self._clauses(node)]
        else:
            code = self._take(end_line(nodes[-1]))
            if kind is Kind.FUNCTION:
                name = self.functions[node].name
            elif kind is Kind.ASSIGNMENT:
                name = ", ".join(owner + bound for bound, _ in bindings(ast.Module([node], [])))
            elif kind is Kind.DOCSTRING:
                name = owner + "__doc__"
        below = () if members else self._take(self._end_of_comments(self._indent(start)))
        return Definition(kind, name, blank, above, code, tuple(members), below, nodes, header, owner)

    def _clause(self, header: Header, body: list[ast.stmt], owner: str) -> Definition:
        start = self._next_code(self.at)
        blank, above = self._take_blank(), self._take(start)
        code, members = self._header_and_body(body, owner, has_docstring=False)
        name = self.lines[start].strip()
        return Definition(Kind.CLAUSE, name, blank, above, code, tuple(members), (), tuple(body), header, owner)

    def _header_and_body(self, body: list[ast.stmt], owner: str, has_docstring: bool) -> tuple[Lines, list[Definition]]:
        if split_at(self.lines[body[0].lineno - 1], body[0].col_offset)[0].strip():  # it shares the header's line
            return self._take(end_line(body[-1])), []
        indent, end = self._indent(self.at), self._start_of(body[0])
        while not self._is_code(end - 1):
            end -= 1
        return self._take(end), self.block(body, owner, indent, has_docstring)

    def _clauses(self, node: _Compound) -> Iterator[tuple[Header, list[ast.stmt]]]:
        if isinstance(node, ast.Match):
            yield from ((("case", case.pattern, case.guard), case.body) for case in node.cases)
        elif isinstance(node, ast.With):
            yield ("with", *node.items), node.body
        elif isinstance(node, ast.For):
            yield ("for", node.target, node.iter), node.body
        elif isinstance(node, ast.While):
            yield ("while", node.test), node.body
        elif isinstance(node, ast.If):
            yield ("if", node.test), node.body
            while node.orelse and isinstance(branch := node.orelse[0], ast.If) and self._is_elif(branch):
                node = branch
                yield ("elif", node.test), node.body
        else:
            yield ("try",), node.body
            keyword = "except*" if isinstance(node, ast.TryStar) else "except"
            yield from (((keyword, handler.type, handler.name), handler.body) for handler in node.handlers)
        for keyword, field in (("else", "orelse"), ("finally", "finalbody")):
            if body := getattr(node, field, None):
                yield (keyword,), body

    def _comments(self, end: int) -> list[Definition]:
        """A definition for each paragraph of comments before `end`."""
        found = []
        while any(line.strip() for line in self.lines[self.at : end]):
            blank = self._take_blank()
            code = self._take(next((i for i in range(self.at, end) if not self.lines[i].strip()), end))
            found.append(Definition(Kind.COMMENT, code[0].strip(), blank, code=code))
        return found

    def _start_of(self, node: ast.stmt) -> int:
        start = first_line(node)
        # A decorator in brackets can begin on a line below its `@`.
        while getattr(node, "decorator_list", None) and start > self.at and self.lines[start].lstrip()[:1] != "@":
            start -= 1
        return start

    def _start_of_comments(self, line: int) -> int:
        """Comments that touch a statement belong to it, unless they open the file, as `#!` and encoding lines must."""
        start = line
        while start > self.at and self.lines[start - 1].strip():
            start -= 1
        return start or line

    def _end_of_comments(self, indent: int) -> int:
        """The end of the next comments, as far as they are indented by more than `indent`."""
        end = self.at
        for line in range(self.at, len(self.lines)):
            if self.lines[line].strip():
                if indent >= 0 and (self._is_code(line) or self._indent(line) <= indent):
                    break
                end = line + 1
        return end

    def _next_code(self, start: int, keyword: str = "") -> int:
        lines = range(start, len(self.lines))
        return next(i for i in lines if self._is_code(i) and self.lines[i].lstrip().startswith(keyword))

    def _is_code(self, line: int) -> bool:
        return is_code(self.lines[line])

    def _is_elif(self, node: ast.If) -> bool:
        return self.lines[node.lineno - 1].lstrip().startswith("elif")

    def _indent(self, line: int) -> int:
        return len(indent_of(self.lines[line]))

    def _take(self, end: int) -> Lines:
        start, self.at = self.at, max(self.at, end)
        return self.lines[start:end]

    def _take_blank(self) -> Lines:
        return self._take(next(i for i in range(self.at, len(self.lines)) if self.lines[i].strip()))


def _type_parameters(node: ast.ClassDef) -> list[ast.AST]:
    return getattr(node, "type_params", [])  # from Python 3.12


def _by_line(body: list[ast.stmt]) -> list[tuple[ast.stmt, ...]]:
    """Statements that share a line, as in `a = 1; b = 2`, stay together."""
    groups: list[tuple[ast.stmt, ...]] = []
    for node in body:
        if groups and node.lineno <= end_line(groups[-1][-1]):
            groups[-1] += (node,)
        else:
            groups.append((node,))
    return groups


def _kind(nodes: tuple[ast.stmt, ...], may_be_docstring: bool) -> Kind:
    match nodes:
        case [ast.ClassDef()]:
            return Kind.CLASS
        case [node] if isinstance(node, FunctionNode):
            return Kind.FUNCTION
        case [node] if isinstance(node, Import):
            return Kind.IMPORT
        case [node] if isinstance(node, _Compound):
            return Kind.COMPOUND
        case [ast.Assign() | ast.AnnAssign() as node] if any(bindings(ast.Module([node], []))):
            return Kind.ASSIGNMENT
        case [ast.Expr(ast.Constant(str()))] if may_be_docstring:
            return Kind.DOCSTRING
    return Kind.OTHER
