"""The files that a prompt may quote, and the way from a name to its definition."""

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from audition.errors import Refusal
from audition.model import Value
from audition.python.locate import Module, read_module
from audition.python.names import bindings
from audition.sampling.context.secrets import is_secret_file

_MAX_PARSED = 800_000  # characters for one prompt, which bounds its time whatever the project's size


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
