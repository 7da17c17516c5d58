"""The names that some modules define, and that a test could therefore use."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from audition.python.locate import Module
from audition.python.names import Import


def defined_names(modules: Iterable[Module]) -> set[str]:
    """Their functions, classes, variables and methods, and the private attributes of their objects."""
    return {name for module in modules for name in _defined_in(module)}


def unshared_names(versions: Sequence[Collection[Module]]) -> frozenset[str]:
    """Those that only some of the versions define, and those of the first one's modules that another lacks."""
    each = list(map(defined_names, versions))
    in_paths = [
        {part for module in modules for part in module.path.removesuffix(".py").split("/")} for modules in versions
    ]
    return frozenset((set.union(*each) - set.intersection(*each)) | (in_paths[0] - set.intersection(*in_paths)))


def _defined_in(module: Module) -> Iterator[str]:
    yield from (name for top in module.members for name, node in top.bindings if not isinstance(node, Import))
    yield from (function.syntax.name for function in module.functions.values())
    for found in module.walk():
        if re.search(r"\.(?:[\s\\]|#.*)*+_", found.text):  # most have no private attribute, and need no walk
            yield from (name for name in found.stored_attributes if name.startswith("_"))
