"""What a stub's body may use. It refers to nothing yet, so that has to be told from its surroundings."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from textwrap import fill

from audition.python.locate import Function, Module
from audition.python.names import Import, bindings
from audition.python.nodes import last_name
from audition.sampling.budget import Excerpt, shortenings
from audition.sampling.context.project import ProjectDefinition, ProjectSources

_MOST_UNUSED, _MOST_IMPORTS = 8, 60
_LONGEST_LIST = 500  # tokens


def unused(project: ProjectSources, home: Module, function: Function) -> list[ProjectDefinition]:
    """Imports and private helpers that nothing in the file uses, and which are most likely there for the stub."""
    mentions = Counter(re.findall(r"\w+", home.text))
    found = [
        project.resolve(home, [name])
        for name, nodes in project.bound(home).items()
        if mentions[name] == 1 and (_is_private(name) or isinstance(nodes[-1], Import))
    ]
    for owner in function.classes[-1:]:
        members = (node for name, node in bindings(owner) if mentions[name] == 1 and _is_private(name))
        found += (ProjectDefinition(home, node) for node in members)
    near = sorted(filter(None, found), key=lambda each: each.module is home and abs(each.node.lineno - function.start))
    return near[:_MOST_UNUSED]


def lists_of_names(
    project: ProjectSources, home: Module, function: Function, classes: Sequence[ProjectDefinition]
) -> Iterator[Excerpt]:
    """A line for each class and module within reach. `classes` are those of its arguments and the like."""
    own = [ProjectDefinition(home, owner) for owner in function.classes[-1:]]
    listed: set[ast.AST] = set()

    def members_of(owners: Sequence[ProjectDefinition | None]) -> Iterator[Excerpt]:
        for found in (base for owner in owners if owner for base in project.with_bases(owner)):
            if found.node not in listed and isinstance(found.node, ast.ClassDef):
                listed.add(found.node)
                names = [name for name in _members(found.node) if name != function.node.name]
                yield from _listing(found.module, found.node.lineno, f"class {found.node.name}", names)

    yield from members_of([*own, *classes])
    yield from _listing(home, 0, "this file", [name for name in _defined(project, home) if name != function.name])
    imports = {name: nodes[-1] for name, nodes in project.bound(home).items() if isinstance(nodes[-1], Import)}
    for name, node in islice(imports.items(), _MOST_IMPORTS):
        if (module := project.imported_module(home, node)) and module.tree not in listed:
            listed.add(module.tree)
            yield from _listing(module, 0, f"`{name}`", _defined(project, module))
    yield from members_of([project.resolve(home, [name]) for name in islice(imports, _MOST_IMPORTS)])
    near = sorted(home.tree.body, key=lambda node: abs(node.lineno - function.start))
    yield from members_of([ProjectDefinition(home, node) for node in near])


def _listing(module: Module, line: int, subject: str, names: Sequence[str]) -> Iterator[Excerpt]:
    if names:
        text = fill(f"All in {subject}: {', '.join(names)}", 200, initial_indent="# ", subsequent_indent="#   ")
        yield Excerpt(module.path, line, shortenings(text, _LONGEST_LIST))


def _defined(project: ProjectSources, module: Module) -> list[str]:
    bound = project.bound(module).items()
    return [name for name, nodes in bound if not isinstance(nodes[-1], Import) and not name.startswith(("__", "test"))]


def _members(owner: ast.ClassDef) -> list[str]:
    stored = (
        node.attr
        for node in ast.walk(owner)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and last_name(node.value) == "self"
    )
    names = dict.fromkeys((*stored, *(name for name, _ in bindings(owner))))
    return [name for name in names if not name.endswith("__")]


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")
