"""The names that some modules define, and that a test could therefore use."""

import ast
from collections.abc import Iterable, Iterator, Sequence

from audition.python.locate import Module
from audition.python.names import Import, bindings


def defined_names(modules: Iterable[Module]) -> set[str]:
    """Their functions, classes, variables and methods, and the private attributes of their objects."""
    return {name for module in modules for name in _defined_in(module)}


def unshared_names(versions: Sequence[Iterable[Module]]) -> frozenset[str]:
    """Those that only some of the versions define."""
    each = list(map(defined_names, versions))
    return frozenset(set.union(*each) - set.intersection(*each))


def _defined_in(module: Module) -> Iterator[str]:
    yield from (name for name, node in bindings(module.tree) if not isinstance(node, Import))
    yield from (function.node.name for function in module.functions.values())
    for node in ast.walk(module.tree):
        match node:
            case ast.Attribute(attr=name, ctx=ast.Store()) if name.startswith("_"):
                yield name
