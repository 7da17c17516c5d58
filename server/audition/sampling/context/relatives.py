"""The functions around a target: those that call it, and those that are like it."""

import ast
from collections.abc import Iterator, Sequence
from itertools import islice

from audition.model.code import Target
from audition.python.locate import Function, Module
from audition.python.names import bindings
from audition.python.nodes import FunctionNode, is_stub, last_name
from audition.python.paths import is_test_file
from audition.python.text import any_word
from audition.sampling.context.project import ProjectDefinition, ProjectSources

_MOST_CALLERS, _MOST_NAMESAKES, _MOST_NEIGHBOURS = 4, 3, 3
_MAX_FILES_PARSED = 4

Located = tuple[Module, Function]


def callers(project: ProjectSources, home: Module, function: Function, ran: Sequence[Target]) -> list[Located]:
    """Beyond its own file only those that the relevant tests ran count, since many things are called `get`."""
    name = function.node.name
    if name.startswith("__") and name.endswith("__"):
        return []
    mention = any_word([name])
    has_run = {(target.path, target.name.rpartition(".")[2]) for target in ran}
    paths = dict.fromkeys((home.path, *(target.path for target in ran if not is_test_file(target.path))))
    naming = (path for path in paths if path.endswith(".py") and mention.search(project.text(path) or ""))
    found = [
        (module, other)
        for module in filter(None, map(project.module, islice(naming, _MAX_FILES_PARSED)))
        for other in module.functions.values()
        if (module is home or (module.path, other.syntax.name) in has_run)
        and (module, other.name) != (home, function.name)
        and mention.search(other.text)
        and not other.syntax.name.startswith("test")
        and any(last_name(node) == name for node in ast.walk(other.syntax))
    ]
    return sorted(found, key=lambda pair: (pair[0].path, pair[1].syntax.name) not in has_run)[:_MOST_CALLERS]


def caught_by(project: ProjectSources, module: Module, caller: Function) -> Iterator[ProjectDefinition]:
    """The project's exceptions that it catches."""
    handlers = (node for node in ast.walk(caller.node) if isinstance(node, ast.ExceptHandler))
    return project.references(ProjectDefinition(module, caller.node), [h.type for h in handlers if h.type])


def siblings(project: ProjectSources, home: Module, function: Function) -> list[ProjectDefinition]:
    """What it overrides, other classes' methods of its name, and the functions that stand nearest to it."""
    name = function.node.name
    bases = project.with_bases(ProjectDefinition(home, function.classes[-1]))[1:] if function.classes else []
    overridden = [
        ProjectDefinition(base.module, node)
        for base in bases
        for member, node in bindings(base.node)
        if member == name and isinstance(node, FunctionNode)
    ]
    others = (other for other in home.functions.values() if other is not function and not other.is_stub)
    near = sorted(others, key=lambda other: abs(other.start - function.start))
    namesakes = (other for other in near if other.syntax.name == name)
    beside = (o for o in near if o.definition.owner == function.definition.owner and o.syntax.name[:4] != "test")
    here = (*islice(namesakes, _MOST_NAMESAKES), *islice(beside, _MOST_NEIGHBOURS))
    found = (*overridden, *(ProjectDefinition(home, other.node) for other in here))
    return [each for each in dict.fromkeys(found) if not (isinstance(each.node, FunctionNode) and is_stub(each.node))]
