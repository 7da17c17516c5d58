"""Tests as their files have them: in their classes, and with the fixtures and helpers that they use."""

import ast
from collections.abc import Iterator, Sequence
from textwrap import dedent, indent

from audition.model import Value
from audition.python.layout import heading
from audition.python.names import bindings
from audition.python.nodes import FunctionNode, last_name
from audition.python.paths import is_test_file
from audition.python.text import first_line
from audition.sampling.budget import clipped, tokens_in
from audition.sampling.context.cases import Case
from audition.sampling.context.project import ProjectDefinition, ProjectSources
from audition.sampling.context.quoting import source_of
from audition.sampling.context.secrets import redact

_SET_UP = {"setUp", "asyncSetUp", "setUpClass", "setUpTestData", "setup_method", "setup_class"}
_DEPTH = 3
_LONGEST_TEST, _LONGEST_HELPER = 700, 400  # tokens


class Piece(Value, frozen=True):
    found: ProjectDefinition
    owner: ast.stmt | None  # the class that it stands in
    text: str
    is_a_head: bool = False  # it is a class as far as its colon, and its members are pieces of their own


def pieces_within(project: ProjectSources, cases: Sequence[Case], room: int) -> list[Piece]:
    """The first test goes in with as much of its set-up as fits. A later one goes in only with all of it."""
    taken: dict[ast.stmt, Piece] = {}
    for case in cases:
        essential, helpers = _with_its_class(case, room), list(_helpers(project, case))
        if taken and sum(tokens_in(p.text) for p in (*essential, *helpers) if p.found.node not in taken) > room:
            continue
        for piece in (*essential, *helpers):
            fits = tokens_in(piece.text) <= room and (piece.owner is None or piece.owner in taken)
            if piece.found.node not in taken and (fits or piece in essential):
                taken[piece.found.node], room = piece, room - tokens_in(piece.text)
    return list(taken.values())


def by_file(pieces: Sequence[Piece]) -> dict[str, str]:
    """In each file, what the tests need comes before them."""
    files: dict[str, list[str]] = {}
    outermost = [piece for piece in pieces if piece.owner is None]
    holds_a_test = {piece.owner or piece.found.node for piece in pieces if _is_a_test(piece.found.node)}
    for piece in outermost:
        files.setdefault(piece.found.module.path, [])
    for piece in sorted(outermost, key=lambda piece: piece.found.node in holds_a_test):
        members = sorted((p for p in pieces if p.owner is piece.found.node), key=lambda p: _is_a_test(p.found.node))
        body = "\n\n".join(indent(member.text, "    ") for member in members)
        text = f"{piece.text}\n{body or '    ...'}" if piece.is_a_head else piece.text
        files[piece.found.module.path].append(text)
    return {path: "\n\n".join(texts) for path, texts in files.items()}


def _with_its_class(case: Case, room: int) -> list[Piece]:
    """A decorator on the class, such as `override_settings`, is as much a part of the test as its body."""
    owner = next((found for found in case.classes if case.test.node in ast.walk(found.node)), None)
    test = _whole(case.test, owner, max(min(room, _LONGEST_TEST), 40))
    return [*map(_head, dict.fromkeys(filter(None, (*case.classes[:1], owner)))), test]


def _helpers(project: ProjectSources, case: Case) -> Iterator[Piece]:
    """The nearest first."""
    members = {name: (owner, node) for owner in reversed(case.classes) for name, node in bindings(owner.node)}
    owners = {node: owner for owner in case.classes for _, node in bindings(owner.node)}
    found = list(_implied(project, case))
    seen, users = {case.test.node, *(owner.node for owner in case.classes)}, [case.test]
    for _ in range(_DEPTH):
        for user in users:
            names = dict.fromkeys((*_attributes(user.node), *_fixture_names(user.node)))
            found += (ProjectDefinition(members[n][0].module, members[n][1]) for n in names if n in members)
            found += _fixtures(project, case, [name for name in _fixture_names(user.node) if name not in members])
            found += (used for used in project.references(user) if is_test_file(used.module.path))
        users = [used for used in dict.fromkeys(found) if used.node not in seen and not _holds_tests(used.node)]
        seen.update(user.node for user in users)
        for user in users:
            if owner := owners.get(user.node):
                yield _head(owner)
            yield _whole(user, owner, _LONGEST_HELPER)


def _implied(project: ProjectSources, case: Case) -> Iterator[ProjectDefinition]:
    """What a test gets without asking for it."""
    for owner in case.classes:
        for name, node in bindings(owner.node):
            is_a_setting = owner is case.classes[0] and isinstance(node, ast.Assign | ast.AnnAssign)
            if name in _SET_UP or is_a_setting or _is_automatic(node):
                yield ProjectDefinition(owner.module, node)
        yield from project.references(owner, getattr(owner.node, "decorator_list", ()))
    for name, nodes in project.bound(case.test.module).items():
        if name == "pytestmark" or _is_automatic(nodes[-1]):
            yield ProjectDefinition(case.test.module, nodes[-1])


def _fixtures(project: ProjectSources, case: Case, names: Sequence[str]) -> Iterator[ProjectDefinition]:
    home = case.classes[0].module if case.classes else case.test.module
    for name in names:
        modules = filter(None, map(project.module, (home.path, *project.upward(home.path, "conftest.py"))))
        found = next(filter(None, (project.resolve(module, [name]) for module in modules)), None)
        if found and any("fixture" in last_name(part) for part in getattr(found.node, "decorator_list", ())):
            yield found


def _fixture_names(node: ast.stmt) -> Iterator[str]:
    if isinstance(node, FunctionNode):
        yield from (argument.arg for argument in node.args.args if argument.arg not in ("self", "cls"))
        for mark in node.decorator_list:
            if isinstance(mark, ast.Call) and last_name(mark) == "usefixtures":
                yield from (str(name.value) for name in mark.args if isinstance(name, ast.Constant))


def _attributes(node: ast.stmt) -> Iterator[str]:
    for part in ast.walk(node):
        if isinstance(part, ast.Attribute) and last_name(part.value) in ("self", "cls"):
            yield part.attr


def _is_automatic(node: ast.stmt) -> bool:
    decorators = (part for part in getattr(node, "decorator_list", ()) if isinstance(part, ast.Call))
    return any(keyword.arg == "autouse" for decorator in decorators for keyword in decorator.keywords)


def _is_a_test(node: ast.stmt) -> bool:
    return isinstance(node, FunctionNode) and node.name.startswith("test")


def _holds_tests(node: ast.stmt) -> bool:
    return _is_a_test(node) or (isinstance(node, ast.ClassDef) and any(map(_is_a_test, node.body)))


def _whole(found: ProjectDefinition, owner: ProjectDefinition | None, tokens: int) -> Piece:
    """A long list of cases gives way to the body that they are for."""
    lines = redact(source_of(found.module, found.node)).split("\n")
    above = found.node.lineno - 1 - first_line(found.node)
    body = clipped("\n".join(lines[above:]), tokens * 2 // 3 if above else tokens)
    decorators = clipped("\n".join(lines[:above]), tokens - tokens_in(body))
    return Piece(found, owner.node if owner else None, f"{decorators}\n{body}".lstrip("\n"))


def _head(owner: ProjectDefinition) -> Piece:
    assert isinstance(owner.node, ast.ClassDef)
    return Piece(owner, None, redact(dedent(heading(owner.module.lines, owner.node))).rstrip(), is_a_head=True)
