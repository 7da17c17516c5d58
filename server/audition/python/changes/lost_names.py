"""The places that still use a module, or a module's name, which a change takes away.

This is read from the text, since no test need import such a place. Where the text leaves any doubt, a name is there.
"""

import ast
import builtins
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from audition.python.changes.imports import absolute, is_imported
from audition.python.changes.mentions import local_names, strings_in
from audition.python.definitions import Definition
from audition.python.locate import Module
from audition.python.names import bound_by, free_names
from audition.python.nodes import FunctionNode

_MAKES_NAMES = re.compile(r"\bglobals\(\)|\bvars\(\)|\bexec\(|\bsys\.modules\[|^def __getattr__", re.M)
_CATCHES_ABSENCE = re.compile(r"Import|ModuleNotFound|Attribute|NameError|Exception|^$")
Link = tuple[str, Definition | None]  # a file, and the statement there that supplies a name


class BrokenUse(NamedTuple):
    path: str
    line: int
    code: str  # the import, the name or the attribute
    error: str  # that it now raises
    source: Sequence[Link]  # how the base supplied it, through any `import *`


@dataclass(frozen=True)
class Side:
    """One side of a change."""

    paths: Collection[str]  # of all its Python files
    modules: Mapping[str, Module]  # at least those that have one of the names in question, or pass it on with `*`

    def file_of(self, module: str, importer: str) -> str | None:
        """None for a library's module, and where several of the project's files could be meant."""
        dotted = absolute(module, importer)
        last = dotted.rpartition(".")[2]
        endings = (f"{last}.py", f"{last}/__init__.py")
        files = [path for path in self.paths if path.endswith(endings) and is_imported(path, [dotted])]
        files = [path for path in files if self._may_start_at_the_top(path, dotted)]
        return files[0] if len(files) == 1 else None

    def _may_start_at_the_top(self, path: str, dotted: str) -> bool:
        """`import json` does not mean `shop/json.py`, if `shop` is a package."""
        folders = path.removesuffix("/__init__.py").split("/")[: -dotted.count(".") - 1]
        return not folders or "/".join((*folders, "__init__.py")) not in self.paths

    def source_of(self, path: str, name: str, passed: Collection[str] = ()) -> list[Link]:
        """The statements by which that file has the name. Empty if it surely has none such."""
        beside = posixpath.join(posixpath.dirname(path), name)
        if posixpath.basename(path) == "__init__.py":
            for submodule in (file for file in (f"{beside}.py", f"{beside}/__init__.py") if file in self.paths):
                return [(submodule, None)]
        if path in passed or (module := self.modules.get(path)) is None:
            return []
        for member in (member for member in module.members if name in bound_when_run(member)):
            return [(path, member)]
        for statement, source in star_imports(module):
            if (file := self.file_of(source, path)) is None:
                return [(path, statement)]
            if self._exports(file, name) and (rest := self.source_of(file, name, (*passed, path))):
                return [(path, statement), *rest]
        may_be_made = _MAKES_NAMES.search(module.text) or re.search(rf"\bglobal\b.*\b{name}\b", module.text)
        return [(path, None)] if may_be_made else []

    def _exports(self, path: str, name: str) -> bool:
        listed = names_in_all(self.modules[path]) if path in self.modules else None
        return not name.startswith("_") if listed is None else name in listed


def bound_when_run(member: Definition) -> Collection[str]:
    if member.is_for_typing and isinstance(node := member.node, ast.If) and not isinstance(node.test, ast.UnaryOp):
        return {name for statement in node.orelse for name in bound_by(statement)}
    return member.bound


def star_imports(module: Module) -> list[tuple[Definition, str]]:
    return [(part, name.source) for part in module.walk() for name in part.imported if name.name == "*"]


def names_in_all(module: Module) -> set[str] | None:
    """None unless `__all__` is one plain list."""
    match [member.node for member in module.members if member.nodes and "__all__" in member.text]:
        case [ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items) as value)]:
            return set(strings_in(value)) if all(isinstance(item, ast.Constant) for item in items) else None
    return None


def broken_uses(module: Module, names: Collection[str], before: Side, after: Side) -> Iterator[BrokenUse]:
    """Of these names, in a module as the change leaves it."""
    path, imported = module.path, _imported_modules(module)

    def lost(old_file: str | None, new_file: str | None, name: str) -> list[Link]:
        was = before.source_of(old_file, name) if old_file else []
        return was if was and not (new_file and after.source_of(new_file, name)) else []

    def lost_from(dotted: str, name: str) -> list[Link]:
        return lost(before.file_of(dotted, path), after.file_of(dotted, path), name)

    def lost_module(dotted: str) -> list[Link]:
        file = before.file_of(dotted, path)
        is_a_folder = file and any(other.startswith(file.removesuffix("__init__.py")) for other in after.paths)
        return [(file, None)] if file and not (is_a_folder or after.file_of(dotted, path)) else []

    for node, hidden in _unguarded(module.tree):
        match node:
            case ast.Import(aliases):
                for alias in (alias for alias in aliases if lost_module(alias.name)):
                    yield BrokenUse(
                        path, node.lineno, ast.unparse(node), "ModuleNotFoundError", lost_module(alias.name)
                    )
            case ast.ImportFrom(name, aliases, level):
                home = "." * level + (name or "")
                if source := lost_module(home):
                    yield BrokenUse(path, node.lineno, ast.unparse(node), "ModuleNotFoundError", source)
                    continue
                for alias in (alias for alias in aliases if alias.name in names):
                    if source := lost_from(home, alias.name):
                        yield BrokenUse(path, node.lineno, f"from {home} import {alias.name}", "ImportError", source)
            case ast.Attribute(owner, name, ast.Load()) if name in names:
                first, dot, rest = ast.unparse(owner).partition(".")
                home = imported[first] + dot + rest if first in imported and first not in hidden else ""
                if home and (source := lost_from(home, name)):
                    yield BrokenUse(path, node.lineno, ast.unparse(node), "AttributeError", source)
            case ast.Name(name, ast.Load()) if name in names and name not in hidden and not hasattr(builtins, name):
                if (source := lost(path, path, name)) and name in free_names(*module.tree.body):
                    yield BrokenUse(path, node.lineno, name, "NameError", source)


def _imported_modules(module: Module) -> dict[str, str]:
    """By the name that an import binds, its dotted name, in case that is a module's."""
    found: dict[str, str] = {}
    for node in ast.walk(module.tree):
        if isinstance(node, ast.Import):
            found |= {a.asname or (top := a.name.partition(".")[0]): a.name if a.asname else top for a in node.names}
        elif isinstance(node, ast.ImportFrom):
            start = "." * node.level + (f"{node.module}." if node.module else "")
            found |= {alias.asname or alias.name: start + alias.name for alias in node.names}
    return found


def _unguarded(tree: ast.Module) -> Iterator[tuple[ast.AST, frozenset[str]]]:
    """The nodes that run, and whose failure nothing catches, each with the local names that hide others there."""
    pending: list[tuple[ast.AST, frozenset[str]]] = [(tree, frozenset())]
    while pending:
        node, hidden = pending.pop()
        yield node, hidden
        skipped = [getattr(node, "annotation", None), getattr(node, "returns", None)]
        if isinstance(node, FunctionNode):
            hidden |= local_names(node)
        elif isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test):
            skipped += node.body
        elif isinstance(node, ast.Try):
            caught = (ast.unparse(handler.type) if handler.type else "" for handler in node.handlers)
            skipped += node.body if any(map(_CATCHES_ABSENCE.search, caught)) else ()
        pending += ((child, hidden) for child in reversed([*ast.iter_child_nodes(node)]) if child not in skipped)
