"""The functions and classes that a change renames, so that a test can follow them from one side to the other."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping

from audition.python.locate import Module


def renames(before: Collection[Module], after: Collection[Module]) -> dict[str, str]:
    """From old name to new. The old one is no longer used anywhere in these modules, and the new one was not before."""
    lost, gained = _by_shape(before, _words(after)), _by_shape(after, _words(before))
    pairs = ((lost[shape], gained[shape]) for shape in lost.keys() & gained.keys())
    return {old[0]: new[0] for old, new in pairs if len(old) == len(new) == 1}


def renamed(content: bytes | None, names: Mapping[str, str]) -> bytes | None:
    """In strings too, since tests name what they patch there."""
    if not (content and names):
        return content
    encoded = {old.encode(): new.encode() for old, new in names.items()}
    return re.sub(rb"\w+", lambda word: encoded.get(word[0], word[0]), content)


def _words(modules: Collection[Module]) -> set[str]:
    return {word for module in modules for word in re.findall(r"\w+", module.text)}


def _by_shape(modules: Collection[Module], but: Collection[str]) -> dict[Hashable, list[str]]:
    """A function is known by its parameters, and a class by its methods."""
    found = defaultdict[Hashable, list[str]](list)
    for module in modules:
        methods = defaultdict[str, set[str]](set)
        for function in module.functions.values():
            if function.node.name not in but:
                parameters = (node.arg for node in ast.walk(function.node.args) if isinstance(node, ast.arg))
                found[tuple(parameters)].append(function.node.name)
            if function.classes and function.classes[-1].name not in but:
                methods[function.classes[-1].name].add(function.node.name)
        for name, members in methods.items():
            found[frozenset(members)].append(name)
    return found
