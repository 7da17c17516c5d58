"""The unchanged functions that read a changed constant, import or class attribute."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from audition.model.code import Target
from audition.python.changes.comparison import FileComparison
from audition.python.changes.mentions import attributes, mentioned, root_name
from audition.python.definitions import Definition, Kind
from audition.python.locate import Module, module_if_python
from audition.python.nodes import last_name


@dataclass
class _ChangedNames:
    in_module: set[str] = field(default_factory=set)
    after_a_dot: set[str] = field(default_factory=set)
    of_modules: set[tuple[str, str]] = field(default_factory=set)  # such as `units` and `GRAM`, for `units.GRAM`
    only_for_itself: set[str] = field(default_factory=set)  # newly imported into a module that passes on no imports

    def add(self, owner: str, names: Iterable[str]) -> None:
        (self.after_a_dot if owner else self.in_module).update(names)

    def are_read_by(self, definition: Definition) -> bool:
        # In a class's body, as in a method's defaults, the class's attributes need no dot.
        plain = self.in_module | self.after_a_dot if definition.owner else self.in_module
        if not any(name in definition.text for name in (*plain, *self.after_a_dot, *(n for _, n in self.of_modules))):
            return False
        nodes = definition.nodes
        if plain & mentioned(*nodes) or self.after_a_dot & attributes(*nodes):
            return True
        dotted = (part for node in nodes for part in ast.walk(node) if isinstance(part, ast.Attribute))
        return any((last_name(part.value), part.attr) in self.of_modules for part in dotted)

    def add_derived(self, module: Module) -> None:
        """The names that are computed from these."""
        assignments = [found for found in module.walk() if found.kind is Kind.ASSIGNMENT]
        while derived := [found for found in assignments if self.are_read_by(found)]:
            for found in derived:
                self.add(found.owner, found.bound)
                assignments.remove(found)


def readers(files: Sequence[FileComparison]) -> Iterator[Target]:
    """In the changed files themselves."""
    changed = {file.path: _changed_names(file) for file in files}
    for file in files:
        touched = {*file.changed, *file.added}
        yield from (Target(file.path, found.name) for found in _reading(file.after, changed) if found not in touched)


def altered_names(files: Sequence[FileComparison]) -> set[str]:
    """An unchanged file can hold a reader only if its text has one of these."""
    return {name for names in _altered(files).values() for name in names.in_module | names.after_a_dot}


def readers_elsewhere(files: Sequence[FileComparison], unchanged: Mapping[str, bytes]) -> Iterator[Target]:
    altered = _altered(files)
    for path, content in unchanged.items():
        if module := module_if_python(path, content):
            # Any object may have an attribute of the same name, so the file must at least name the changed class.
            words = set(re.findall(r"\w+", module.text))
            known = {file.path for file in files if any(old.owner[:-1] in words for old in file.edited)}
            changed = {p: names if p in known else _ChangedNames(names.in_module) for p, names in altered.items()}
            yield from (Target(path, found.name) for found in _reading(module, changed))


def names_of_changed_values(files: Sequence[FileComparison], modules: Iterable[Module]) -> set[str]:
    """As those modules would write them, with or without a dot."""
    changed = {file.path: _changed_names(file) for file in files}
    seen = (_as_seen_from(module, changed) for module in modules)
    return {name for names in seen for name in names.in_module | names.after_a_dot}


def _reading(module: Module, changed: Mapping[str, _ChangedNames]) -> Iterator[Definition]:
    names = _as_seen_from(module, changed)
    return (found for found in module.walk() if found.kind is Kind.FUNCTION and names.are_read_by(found))


def _as_seen_from(module: Module, changed: Mapping[str, _ChangedNames]) -> _ChangedNames:
    here = changed.get(module.path, _ChangedNames())
    names = _ChangedNames(set(here.in_module), set(here.after_a_dot))
    imported = [name for found in module.walk() for name in found.imported]
    for path, other in changed.items():
        if other is not here:
            homes = {"", *path.removesuffix(".py").split("/")}  # a package may pass on its modules' names
            offered = other.in_module - other.only_for_itself
            direct = [name for name in imported if name.source and name.source.rpartition(".")[2] in homes]
            names.in_module |= {name.bound for name in direct if name.name in offered}
            names.in_module |= other.in_module if any(name.name == "*" for name in direct) else set()
            modules = [name for name in imported if name.name.rpartition(".")[2] in homes]
            owners = (homes | {name.bound for name in modules}) - {""} if modules else set()
            names.of_modules |= {(owner, name) for owner in owners for name in offered}
            names.after_a_dot |= other.after_a_dot
    if names != here:
        names.add_derived(module)
    return names


def _altered(files: Sequence[FileComparison]) -> dict[str, _ChangedNames]:
    """The names that had a value before, and now have another. No unchanged file can rely on a new one.

    One that is gone from its module can only break its users, whom `lost_names` finds.
    """
    found = {}
    for file in (file for file in files if file.is_rewritten):
        before, after = ({name for part in side.walk() for name in part.bound} for side in (file.before, file.after))
        names = _changed_names(file)
        found[file.path] = _ChangedNames(names.in_module & before & after, names.after_a_dot & before)
    return found


def _changed_names(file: FileComparison) -> _ChangedNames:
    """The constants, imports and class attributes that changed, and those that are computed from them."""
    names = _ChangedNames()
    for statement, imported in (*file.new_imports, *file.lost_imports):
        names.add(statement.owner, [imported.bound])
    had_any_name = any(name.name == "*" for part in file.before.walk() for name in part.imported)
    if not (file.path.endswith("__init__.py") or had_any_name):
        names.only_for_itself = names.in_module - {name for part in file.before.walk() for name in part.bound}
    for part in (part for whole in (*file.new, *file.edited) for part in whole.walk()):
        if part.kind not in (Kind.FUNCTION, Kind.CLASS, Kind.IMPORT) and not part.members:
            names.add(part.owner, part.bound | _mutated(part))
    names.add_derived(file.after)
    return names


def _mutated(statement: Definition) -> set[str]:
    return {name for node in statement.nodes if (name := root_name(node))}
