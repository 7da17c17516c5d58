"""The definitions that a function and its tests refer to, the most needed first."""

import ast
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from audition.python.locate import Function, Module
from audition.python.names import Import, bindings, own_nodes
from audition.python.nodes import FunctionNode, is_stub
from audition.sampling.budget import Excerpt
from audition.sampling.context.project import ProjectDefinition, ProjectSources
from audition.sampling.context.quoting import excerpt, outline, quote

_MAX_DEFINITIONS = 40
_MAX_DEPTH = 2
_MAX_NEIGHBOURS = 12
_DOTTED = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")


def referred_to(
    project: ProjectSources,
    home: Module,
    function: Function,
    words: str,
    tests: Sequence[ProjectDefinition],
    targets: Collection[ast.stmt],
) -> list[Excerpt]:
    """`words` are the user's instructions, which may name what the function does not use yet.

    The prompt shows `targets` anyway, so they are never quoted.
    """
    words += " " + (ast.get_docstring(function.node) or "")
    used = _attributes(function.node) | set(re.findall(r"\w+", words))
    used |= {name for test in tests for name in _attributes(test.node)}
    needed = [
        *(ProjectDefinition(home, owner) for owner in function.classes[-1:]),
        *_references(project, ProjectDefinition(home, function.node)),
        *filter(None, (project.resolve(home, name.split(".")) for name in dict.fromkeys(_DOTTED.findall(words)))),
    ]
    seen: set[ast.stmt] = {*targets, *(test.node for test in tests)}
    direct = list(islice(_reach(project, needed, seen, used), _MAX_DEFINITIONS))
    of_tests = [found for test in tests for found in _references(project, test)]
    tested = list(islice(_reach(project, of_tests, seen, used), _MAX_DEFINITIONS // 2))
    # The sort is stable, so at each depth what the function needs comes before what its tests need.
    ranked = sorted(direct + tested, key=lambda pair: pair[0])[:_MAX_DEFINITIONS]
    quoted = [quote(found.module, found.node, used, without=targets) for _, found in ranked]
    nearest = sum(depth == 1 for depth, _ in direct)
    return [
        *quoted[:nearest],
        *_imports(project, home, function),
        *quoted[nearest:],
        *_neighbours(project, home, function, seen, targets),
    ]


def _reach(
    project: ProjectSources, start: list[ProjectDefinition], seen: set[ast.stmt], used: set[str]
) -> Iterator[tuple[int, ProjectDefinition]]:
    pending = deque((1, found) for found in start)
    while pending:
        depth, found = pending.popleft()
        if found.node in seen:
            continue
        seen.add(found.node)
        yield depth, found
        parts: Sequence[ast.AST] = [found.node]
        if isinstance(found.node, ast.ClassDef):  # what a class inherits is as near as the class itself
            pending.extendleft((depth, base) for base in _references(project, found, found.node.bases))
            parts = [part for part in found.node.body if getattr(part, "name", "__init__") in {*used, "__init__"}]
        if depth < _MAX_DEPTH:
            pending.extend((depth + 1, further) for further in _references(project, found, parts))


def _references(
    project: ProjectSources, user: ProjectDefinition, parts: Sequence[ast.AST] | None = None
) -> Iterator[ProjectDefinition]:
    nodes = [node for part in ([user.node] if parts is None else parts) for node in ast.walk(part)]
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    imports = {name: node for name, node in bindings(user.node) if isinstance(node, Import)}
    for dotted in dict.fromkeys(name for node in nodes for name in _dotted_names(node)):
        if dotted[0] in imports:
            found = project.follow(user.module, imports[dotted[0]], dotted, set())
        else:
            found = None if dotted[0] in local else project.resolve(user.module, dotted)
        if found:
            yield found


def _dotted_names(node: ast.AST) -> Iterator[tuple[str, ...]]:
    for annotation in filter(None, (getattr(node, "annotation", None), getattr(node, "returns", None))):
        for part in ast.walk(annotation):
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                yield from (tuple(name.split(".")) for name in _DOTTED.findall(part.value))
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield (node.id, *attributes)


def _attributes(node: ast.AST) -> set[str]:
    return {part.attr for part in ast.walk(node) if isinstance(part, ast.Attribute)}


def _imports(project: ProjectSources, home: Module, function: Function) -> Iterator[Excerpt]:
    """The module's imports, which tell what the body may use, and which names a new import must not rebind."""
    imports = [node for node in own_nodes(home.tree) if isinstance(node, Import)]
    names = set(re.findall(r"\w+", function.text))
    needed = [
        node
        for name, nodes in project.bound(home).items()
        for node in nodes
        if name in names and isinstance(node, Import)
    ]
    if imports:
        forms = ("\n".join(map(ast.unparse, nodes)) for nodes in (imports, needed) if nodes)
        yield excerpt(home, imports[0], *forms)


def _neighbours(
    project: ProjectSources, home: Module, function: Function, seen: set[ast.stmt], targets: Collection[ast.stmt]
) -> Iterator[Excerpt]:
    """A stub refers to nothing yet, so show what its module imports from the project, and what stands near it."""
    if not function.is_stub:
        return
    imported = (name for name, nodes in project.bound(home).items() if isinstance(nodes[-1], ast.ImportFrom))
    for found in filter(None, (project.resolve(home, [name]) for name in islice(imported, 2 * _MAX_NEIGHBOURS))):
        if found.node not in seen:
            seen.add(found.node)
            yield quote(found.module, found.node, without=targets)
    kinds = ast.Assign | ast.AnnAssign | FunctionNode | ast.ClassDef
    near = sorted(home.tree.body, key=lambda node: abs(node.lineno - function.start))
    for node in islice((node for node in near if isinstance(node, kinds) and node not in seen), _MAX_NEIGHBOURS):
        if not isinstance(node, FunctionNode):
            yield quote(home, node, without=targets)
        elif not is_stub(node):
            yield excerpt(home, node, outline(node))
