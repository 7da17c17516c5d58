"""The files that a prompt may quote, and the way from a name to its definition."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from audition.errors import Refusal
from audition.model import Value
from audition.python.locate import Module, read_module
from audition.python.names import Import, bindings
from audition.sampling.context.secrets import is_secret_file

_MAX_PARSED = 800_000  # characters for one prompt, which bounds its time whatever the project's size
DOTTED = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")


class ProjectDefinition(Value, frozen=True):
    module: Module
    node: ast.stmt


def nearness(path: str, other: str) -> int:
    """How much of its folder a path shares with another, in characters."""
    while path and not other.startswith(f"{path}/"):
        path = path.rpartition("/")[0]
    return len(path)


class ProjectSources:
    """The repository's files, each read and parsed only when a prompt first needs it."""

    def __init__(
        self, target_modules: Sequence[Module], paths: Collection[str], read: Callable[[str], str | None]
    ) -> None:
        self.target_paths = tuple(dict.fromkeys(module.path for module in target_modules))
        self.paths = frozenset(paths)
        self._read = read
        self._texts: dict[str, str | None] = {module.path: module.text for module in target_modules}
        self._modules: dict[str, Module | None] = {module.path: module for module in target_modules}
        self._bindings: dict[str, dict[str, list[ast.stmt]]] = {}
        self._parsed = 0

    def text(self, path: str) -> str | None:
        """The one way to a file's contents, so that nothing ignored or secret can be quoted."""
        if path not in self._texts:
            self._texts[path] = self._read(path) if path in self.paths and not is_secret_file(path) else None
        return self._texts[path]

    def module(self, path: str) -> Module | None:
        if path not in self._modules:
            self._modules[path] = None
            if (text := self.text(path)) is not None and self._parsed + len(text) <= _MAX_PARSED:
                self._parsed += len(text)
                try:
                    self._modules[path] = read_module(path, text)
                except Refusal:  # a file that cannot be parsed is no context, and no reason to stop
                    return None
        return self._modules[path]

    def upward(self, path: str, name: str) -> list[str]:
        """The files of this name in the folders above `path`, nearest first."""
        return [found for folder in PurePosixPath(path).parents if (found := str(folder / name)) in self.paths]

    def bound(self, module: Module) -> dict[str, list[ast.stmt]]:
        if module.path not in self._bindings:
            table = self._bindings[module.path] = {}
            for name, node in bindings(module.tree):
                table.setdefault(name, []).append(node)
        return self._bindings[module.path]

    def resolve(
        self, module: Module, dotted: Sequence[str], seen: set[tuple[str, str]] | None = None
    ) -> ProjectDefinition | None:
        """What `a.b.c` means in a module, as far as its first part that is not a module. None if not the project's."""
        seen = set() if seen is None else seen
        if not dotted or (module.path, dotted[0]) in seen:
            return None
        seen.add((module.path, dotted[0]))
        table = self.bound(module)
        for node in reversed(table.get(dotted[0]) or table.get("*", [])):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                return ProjectDefinition(module, node)
            if found := self.follow(module, node, dotted, seen):
                return found
        return None

    def references(
        self, user: ProjectDefinition, parts: Sequence[ast.AST] | None = None
    ) -> Iterator[ProjectDefinition]:
        """The project's definitions that it names, or that these parts of it do."""
        nodes = [node for part in ([user.node] if parts is None else parts) for node in ast.walk(part)]
        local = {node.arg for node in nodes if isinstance(node, ast.arg)}
        local |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        imports = {name: node for name, node in bindings(user.node) if isinstance(node, Import)}
        for dotted in dict.fromkeys(name for node in nodes for name in _dotted_names(node)):
            if dotted[0] in imports:
                found = self.follow(user.module, imports[dotted[0]], dotted, set())
            else:
                found = None if dotted[0] in local else self.resolve(user.module, dotted)
            if found:
                yield found

    def with_bases(self, owner: ProjectDefinition) -> list[ProjectDefinition]:
        """A class, and then each of the project's from which it inherits. Empty for what is no class."""
        found, pending = list[ProjectDefinition](), [owner]
        while pending:
            if isinstance((each := pending.pop(0)).node, ast.ClassDef) and each not in found:
                found.append(each)
                pending += self.references(each, each.node.bases)
        return found

    def imported_module(self, importer: Module, node: Import) -> Module | None:
        """The project's module that an import of one name binds, if it binds a module."""
        above = filter(None, (getattr(node, "module", None) or "").split("."))
        return self._imported(importer.path, getattr(node, "level", 0), [*above, *node.names[0].name.split(".")])

    def follow(
        self, module: Module, node: ast.Import | ast.ImportFrom, dotted: Sequence[str], seen: set[tuple[str, str]]
    ) -> ProjectDefinition | None:
        """What a dotted name means, given the import that binds its first part."""
        alias, level = node.names[0], getattr(node, "level", 0)
        if isinstance(node, ast.Import):
            parts = [*alias.name.split("."), *dotted[1:]] if alias.asname else list(dotted)
        else:
            parts = [*filter(None, (node.module or "").split(".")), *dotted]
            parts[-len(dotted)] = dotted[0] if alias.name == "*" else alias.name
        for cut in reversed(range(0 if level else 1, len(parts))):
            source = self._imported(module.path, level, parts[:cut])
            if source and (found := self.resolve(source, parts[cut:], seen)):
                return found
        return None

    def _imported(self, importer: str, level: int, parts: Sequence[str]) -> Module | None:
        if level:
            base = PurePosixPath(importer).parents[level - 1 : level]
            stems = [str(folder.joinpath(*parts)) for folder in base]
            files = [file for stem in stems for file in (f"{stem}.py", str(PurePosixPath(stem, "__init__.py")))]
            return next((self.module(file) for file in files if file in self.paths), None)
        wanted = "/".join(parts)
        files = [
            file
            for stem, file in self._by_last_name.get(parts[-1], ())
            # An import starts outside any package: `import json` does not mean shop/json.py.
            if f"/{stem}".endswith(f"/{wanted}") and self._is_root(stem.removesuffix(wanted))
        ]
        nearest = max(files, key=lambda file: (nearness(file, importer), -len(file), file), default=None)
        return self.module(nearest) if nearest else None

    def _is_root(self, folder: str) -> bool:
        return folder in ("", "src/") or f"{folder}__init__.py" not in self.paths

    @cached_property
    def _by_last_name(self) -> dict[str, list[tuple[str, str]]]:
        index = defaultdict(list)
        for path in self.paths:
            if path.endswith(".py"):
                stem = path.removesuffix(".py").removesuffix("/__init__")
                index[stem.rpartition("/")[2]].append((stem, path))
        return index


def _dotted_names(node: ast.AST) -> Iterator[tuple[str, ...]]:
    for annotation in filter(None, (getattr(node, "annotation", None), getattr(node, "returns", None))):
        for part in ast.walk(annotation):
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                yield from (tuple(name.split(".")) for name in DOTTED.findall(part.value))
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield (node.id, *attributes)
