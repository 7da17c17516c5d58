"""The definitions that a function and its tests refer to, the most needed first."""

import ast
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from audition.python.locate import Function, Module
from audition.python.names import Import, own_nodes
from audition.python.paths import is_test_file
from audition.sampling.budget import Excerpt
from audition.sampling.context.project import DOTTED, ProjectDefinition, ProjectSources
from audition.sampling.context.quoting import excerpt, quote, quote_briefly

_MAX_DEFINITIONS = 30
_MAX_DEPTH = 2
_MOST_NEAR, _MOST_INDIRECT = 4, 12


def referred_to(
    project: ProjectSources,
    home: Module,
    function: Function,
    words: str,
    likely: Sequence[ProjectDefinition],
    shown: Sequence[ProjectDefinition],
    targets: Collection[ast.stmt],
) -> list[Excerpt]:
    """`words` are the user's instructions, which may name what the function does not use yet, as may `likely`.

    The prompt has `targets` and `shown` anyway, so they are never quoted. What `shown` refers to comes after the rest.
    """
    words += " " + (ast.get_docstring(function.node) or "")
    used = _attributes(function.node) | set(re.findall(r"\w+", words))
    named = used | {name for other in shown for name in _attributes(other.node)}
    needed = [
        *(ProjectDefinition(home, owner) for owner in function.classes[-1:]),
        *project.references(ProjectDefinition(home, function.node)),
        *filter(None, (project.resolve(home, name.split(".")) for name in dict.fromkeys(DOTTED.findall(words)))),
        *likely,
    ]
    elsewhere = {*targets, *(other.node for other in shown)}
    seen = set(elsewhere)
    direct = list(islice(_reach(project, needed, seen, used), _MAX_DEFINITIONS))
    further = [found for other in shown for found in project.references(other)]
    if function.is_stub:
        further[:0] = _values_around(home, function)
    sources = (found for found in dict.fromkeys(further) if not (found.node in seen or is_test_file(found.module.path)))
    nearest = [quote(found.module, found.node, used, elsewhere) for depth, found in direct if depth == 1]
    briefs = (*(found for depth, found in direct if depth > 1), *islice(sources, _MOST_INDIRECT))
    rest = [quote_briefly(found.module, found.node, named, elsewhere) for found in briefs]
    return [*nearest[:1], *_imports(project, home, function), *nearest[1:], *rest]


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
            pending.extendleft((depth, base) for base in project.references(found, found.node.bases))
            parts = [part for part in found.node.body if getattr(part, "name", "__init__") in {*used, "__init__"}]
        if depth < _MAX_DEPTH:
            pending.extend((depth + 1, further) for further in project.references(found, parts))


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


def _values_around(home: Module, function: Function) -> list[ProjectDefinition]:
    values = (node for node in home.tree.body if isinstance(node, ast.Assign | ast.AnnAssign))
    near = sorted(values, key=lambda node: abs(node.lineno - function.start))
    return [ProjectDefinition(home, node) for node in near[:_MOST_NEAR]]
