"""Read a text into definitions, parsing only those that an earlier version of it does not have.

Each run of known definitions is replaced by a `pass`, and Python parses what is left. So it is still Python that says
what an edit means, whether it renames a class, indents a block or opens a string.
"""

import ast
import contextlib
import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from audition.python.definitions import Compound, Definition, Header, Kind, Lines, kind_of, lines_of
from audition.python.names import bindings
from audition.python.nodes import FunctionNode, accessor
from audition.python.text import (
    end_line,
    first_line,
    indent_of,
    is_code,
    is_indented,
    parse,
    same_start,
    split_at,
    split_lines,
    with_lf,
)

# The others are quick to parse, and their meaning may depend on where they stand.
_REUSED_KINDS = (Kind.FUNCTION, Kind.CLASS, Kind.ASSIGNMENT)


def read_definitions(lines: Lines, earlier: Sequence[Definition]) -> tuple[Definition, ...]:
    """The result does not depend on `earlier`, apart from the line numbers in its nodes. Raises SyntaxError."""
    if runs := _runs(_found_anywhere(lines, earlier)):
        with contextlib.suppress(SyntaxError, _Misplaced):
            return _Reader(lines, runs).module()
        # What looked like a known definition may now be part of a string, for one. Above the first edit it cannot.
        runs = _runs(_found_in_place(lines, earlier, 0, same_start(lines, lines_of(earlier))))
    return _Reader(lines, runs).module()


def read_fragment(text: str) -> tuple[Definition, ...]:
    """Statements at any indentation."""
    if not is_indented(text):
        return _Reader(tuple(split_lines(text)), (), is_file=False).module()[:-1]
    # Under an `if`, since dedenting would change their strings.
    wrapper, *rest, _ = _Reader(("if True:\n", *split_lines(text)), ()).module()
    first, *others = wrapper.members[0].members
    if kind_of(first.nodes, may_be_docstring=True) is Kind.DOCSTRING:
        first = dataclasses.replace(first, kind=Kind.DOCSTRING)
    return (first, *others, *rest)


@dataclass
class _Run:
    """Known definitions that follow one another, from the first one's blank lines on."""

    start: int
    end: int
    members: list[Definition]

    @property
    def first_code(self) -> int:
        return self.start + len(self.members[0].blank + self.members[0].above)


class _Misplaced(Exception):
    """A run's lines do not mean here what they meant in the earlier text."""


def _runs(found: Iterable[tuple[int, Definition]]) -> list[_Run]:
    runs: list[_Run] = []
    for start, known in found:
        end = start + len(known.blank) + len(known.lines)
        if runs and runs[-1].end == start and _margin(runs[-1].members[0].code[0]) == _margin(known.code[0]):
            runs[-1].end = end
            runs[-1].members.append(known)
        else:
            runs.append(_Run(start, end, [known]))
    return runs


def _found_anywhere(lines: Lines, earlier: Sequence[Definition]) -> Iterator[tuple[int, Definition]]:
    """The earlier definitions that these lines seem to have, in their old order, each with its first line."""
    present = set(lines) if earlier else set()
    pending, at = list(reversed(earlier)), 0
    while pending:
        known = pending.pop()
        offset = len(known.blank) + len(known.above)
        try:
            start = lines.index(known.code[0], at + offset) - offset if known.code and known.code[0] in present else 0
        except ValueError:
            start = 0
        if _stands_at(start, known, lines):
            yield start, known
            at = start + len(known.blank) + len(known.lines)
        else:
            pending += reversed(known.members)


def _found_in_place(lines: Lines, block: Sequence[Definition], at: int, limit: int) -> Iterator[tuple[int, Definition]]:
    """Those of a block that began at line `at` which are still where they were, and end by line `limit`."""
    for known in block:
        end = at + len(known.blank) + len(known.lines)
        if end <= limit and _stands_at(at, known, lines):
            yield at, known
        else:
            yield from _found_in_place(lines, known.members, at + len(known.blank + known.above + known.code), limit)
        at = end


def _stands_at(start: int, known: Definition, lines: Lines) -> bool:
    """Whether its lines are all here, and those around them add nothing to it. Never at the top of a file."""
    end = start + len(known.blank) + len(known.lines)
    if not start or known.kind not in _REUSED_KINDS or lines[start:end] != known.blank + known.lines:
        return False
    previous = lines[start - 1]
    if not (previous.strip() if known.blank else is_code(previous)):
        return False
    if any(line.rstrip().endswith("\\") for line in (previous, known.body[-1])):
        return False
    for number in range(end, len(lines)):
        if lines[number].strip() and len(_margin(lines[number])) > len(indent_of(known.code[0])):
            return False
        if is_code(lines[number]):
            break
    return True


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t\f"))]


def _with_stand_ins(lines: Lines, runs: Sequence[_Run]) -> str:
    """Blank lines make up the rest of each run, so that line numbers stay the same."""
    short = list(lines)
    for run in runs:
        short[run.start : run.end] = [" \n"] * (run.end - run.start)  # a bare LF would join a CR above it
        short[run.first_code] = _margin(lines[run.first_code]) + "pass\n"
    return with_lf("".join(short))


def _with_unique_names(members: Sequence[Definition]) -> tuple[Definition, ...]:
    """Number the functions that share a name. Python keeps the last, as after `@overload`s, so that has no number."""
    functions = [part for member in members for part in member.walk() if part.function]
    plain = [function.name.partition("#")[0] for function in functions]
    totals, seen = Counter(plain), Counter[str]()
    renamed = {}
    for function, name in zip(functions, plain, strict=True):
        seen[name] += 1
        unique = name if seen[name] == totals[name] else f"{name}#{seen[name]}"
        if unique != function.name:
            renamed[function] = dataclasses.replace(function, name=unique)

    def updated(found: Definition) -> Definition:
        if found.members and not renamed.keys().isdisjoint(found.walk()):
            return dataclasses.replace(found, members=tuple(map(updated, found.members)))
        return renamed.get(found, found)

    return tuple(map(updated, members))


class _Reader:
    """Goes down a module's lines once, and hands each to a definition."""

    def __init__(self, lines: Lines, runs: Sequence[_Run], is_file: bool = True) -> None:
        self.lines, self.is_file = lines, is_file
        self.runs = {run.first_code: run for run in runs}  # those that have not been reached yet
        self.at = 0  # the first line that no definition has yet

    def module(self) -> tuple[Definition, ...]:
        tree = parse(_with_stand_ins(self.lines, list(self.runs.values())))
        members = self.block(tree.body, owner="", outer_indent=-1, has_docstring=True)
        if self.runs:
            raise _Misplaced
        return (*_with_unique_names(members), Definition(Kind.END, "", blank=self.lines[self.at :]))

    def block(self, body: list[ast.stmt], owner: str, outer_indent: int, has_docstring: bool) -> list[Definition]:
        members: list[Definition] = []
        for nodes in _by_line(body):
            start = self._start_of(nodes[0])
            members += self._comments(self._start_of_comments(start))
            if run := self.runs.pop(start, None):
                if run.start != self.at or any(known.owner != owner for known in run.members):
                    raise _Misplaced
                members += run.members
                self.at = run.end
            else:
                members.append(self._statement(nodes, start, owner, has_docstring and nodes[0] is body[0]))
        body[:] = [node for member in members for node in member.nodes]  # the real statements, for each stand-in
        return members + self._comments(self._end_of_comments(outer_indent))

    def _statement(self, nodes: tuple[ast.stmt, ...], start: int, owner: str, may_be_docstring: bool) -> Definition:
        node, kind = nodes[0], kind_of(nodes, may_be_docstring)
        blank, above = self._take_blank(), self._take(start)
        name = self.lines[node.lineno - 1].strip()
        header: Header = ()
        members: list[Definition] = []
        code: Lines = ()
        runs_left = len(self.runs)
        if isinstance(node, ast.ClassDef):
            name = owner + node.name
            header = (node.name, *node.decorator_list, ":", *node.bases, *node.keywords, *_type_parameters(node))
            code, members = self._header_and_body(node.body, name + ".", has_docstring=True)
        elif isinstance(node, Compound):
            if isinstance(node, ast.Match):
                header, code = (node.subject,), self._take(self._next_code(node.subject.lineno, "case"))
            members = [self._clause(clause, body, owner) for clause, body in self._clauses(node)]
        else:
            code = self._take(end_line(nodes[-1]))
            if isinstance(node, FunctionNode):
                name = owner + ".".join((node.name, *accessor(node)))
            elif kind is Kind.ASSIGNMENT:
                name = ", ".join(owner + bound for bound, _ in bindings(ast.Module([node], [])))
            elif kind is Kind.DOCSTRING:
                name = owner + "__doc__"
        below = () if members else self._take(self._end_of_comments(self._indent(start)))
        parsed_at = start if len(self.runs) == runs_left else None
        return Definition(kind, name, blank, above, code, tuple(members), below, nodes, header, owner, parsed_at)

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

    def _clauses(self, node: Compound) -> Iterator[tuple[Header, list[ast.stmt]]]:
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
        while any(self.lines[line].strip() for line in range(self.at, end)):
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
        return line if start == 0 and self.is_file else start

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
