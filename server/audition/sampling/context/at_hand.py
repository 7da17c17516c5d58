"""What a stub's body may use. It refers to nothing yet, so that has to be told from its surroundings."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
    project: ProjectSources,
    home: Module,
    function: Function,
    classes: Sequence[ProjectDefinition],
    quoted: Mapping[str, str],
) -> Iterator[Excerpt]:
    """A line for each class and module within reach, with what is not `quoted` of its file yet.

    `classes` are those of its arguments and the like.
    """
    said = {path: set(re.findall(r"(?:def |class |self\.|^ *)(\w+)", text, re.M)) for path, text in quoted.items()}
    listed: set[tuple[str, int]] = set()
    for module, line, subject, names in _within_reach(project, home, function, classes):
        is_known = {function.node.name, *said.get(module.path, ())}
        if (module.path, line) not in listed and (rest := [name for name in names if name not in is_known]):
            text = fill(f"Also in {subject}: {', '.join(rest)}", 200, initial_indent="# ", subsequent_indent="#   ")
            yield Excerpt(module.path, line, shortenings(text, _LONGEST_LIST))
        listed.add((module.path, line))


def _within_reach(
    project: ProjectSources, home: Module, function: Function, classes: Sequence[ProjectDefinition]
) -> Iterator[tuple[Module, int, str, list[str]]]:
    """The nearest first. Each comes with its line, words for it, and the names in it."""

    def members_of(owners: Iterable[ProjectDefinition | None]) -> Iterator[tuple[Module, int, str, list[str]]]:
        for found in (base for owner in owners if owner for base in project.with_bases(owner)):
            assert isinstance(found.node, ast.ClassDef)
            yield found.module, found.node.lineno, f"class {found.node.name}", _members(found.node)

    own = [base for owner in function.classes[-1:] for base in project.with_bases(ProjectDefinition(home, owner))]
    yield from members_of([*own, *classes])
    yield home, 0, "this file", _defined(project, home)
    constructors = ((base, node) for base in own for name, node in bindings(base.node) if name == "__init__")
    yield from members_of(found for base, node in constructors for found in project.references(base, [node]))
    bound = project.bound(home).items()
    imports = list(islice(((name, nodes[-1]) for name, nodes in bound if isinstance(nodes[-1], Import)), _MOST_IMPORTS))
    for name, node in imports:
        if isinstance(node, Import) and (module := project.imported_module(home, node)):
            yield module, 0, f"`{name}`", _defined(project, module)
    yield from members_of(project.resolve(home, [name]) for name, _ in imports)
    near = sorted(home.tree.body, key=lambda node: abs(node.lineno - function.start))
    yield from members_of(ProjectDefinition(home, node) for node in near)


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
