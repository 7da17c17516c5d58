"""What an edit changes beyond the bodies of functions. A name is compared by the statements that bind it."""

import ast
import builtins
import functools
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from audition.python.changes.canonical import canonical
from audition.python.changes.comparison import FileComparison
from audition.python.changes.effects import has_an_effect
from audition.python.changes.matching import shares_its_name
from audition.python.changes.mentions import mentioned, root_name
from audition.python.definitions import Definition, Kind
from audition.python.locate import Module

_Name = tuple[str, str]  # the classes around it, as in `Outer.Inner.`, and the name itself


@dataclass(frozen=True)
class Rebound:
    names: frozenset[str]  # that both sides have, bound to something else: a value, an import, a class or a wrapper
    acts_on_import: bool  # importing the file does something else, such as registering a route or a receiver

    def __bool__(self) -> bool:
        return bool(self.names) or self.acts_on_import


@functools.lru_cache(maxsize=16)
def rebound(file: FileComparison) -> Rebound:
    if not file.before.text:
        return Rebound(frozenset(), False)
    before, after = _bindings(file.before), _bindings(file.after)
    names = {name for owner, name in before.keys() & after.keys() if before[owner, name] != after[owner, name]}
    for method in file.removed:
        if _may_override(method, file.before):
            names.update(_classes_around(method))
    for method in file.added:
        if _is_special(method.short_name) and method.owner:
            names.update(_classes_around(method))
    # A module's `__version__` and `__all__` are about it, and are changed on purpose.
    existing = {name for owner, name in before.keys() & after.keys() if owner or not _is_special(name)}
    old_actions, new_actions = _actions(file.before), _actions(file.after)
    for action in (*old_actions, *new_actions):
        if old_actions[action] != new_actions[action]:
            names.add(action[0])
    return Rebound(frozenset(names & existing), old_actions != new_actions or _drops_an_unused_import(file))


def lost_exception_bases(file: FileComparison) -> Iterator[tuple[str, str]]:
    """Each public class that no longer names an exception as its base, and that exception, if it can still be named."""
    known = {*dir(builtins), *(name for member in file.after.members for name in member.bound)}
    for new in (member for member in file.after.members if member.kind is Kind.CLASS and member.name[0] != "_"):
        old = next((member for member in file.before.members if member.name == new.name), new)
        was, now = (set(map(ast.unparse, getattr(side.node, "bases", ()))) for side in (old, new))
        for base in sorted(was - now):
            if base.endswith(("Error", "Exception", "Warning")) and base.partition(".")[0] in known:
                yield new.name, base


def _bindings(module: Module) -> dict[_Name, list[object]]:
    """For each name, all that binds it, in order, with the conditions around that."""
    found = defaultdict[_Name, list[object]](list)
    for part in module.walk():
        if not (part.binds_by_itself and part.bound) or any(outer.is_for_typing for outer in module.outer[part]):
            continue
        conditions = [canonical(*outer.header) for outer in module.outer[part] if outer.kind is Kind.CLAUSE]
        for imported in part.imported:
            found[part.owner, imported.bound].append((conditions, imported.source, imported.meaning))
        if not (part.imported or shares_its_name(part)):
            for name in part.bound:
                found[part.owner, name].append((conditions, _apart_from_bodies(part, module)))
    return found


def _apart_from_bodies(part: Definition, module: Module) -> object:
    if part.function:
        return canonical(*part.function.decorator_list)
    if part.kind is not Kind.CLASS or not part.members:
        return part.syntax
    if not any(map(_has_a_maker, (*module.classes_around(part), part))):
        return canonical(*part.header)
    # Its assignments may be fields, members or options, whose order counts too.
    fields = (member for member in part.members if member.nodes and member.kind not in (Kind.FUNCTION, Kind.DOCSTRING))
    return canonical(*part.header), [_apart_from_bodies(member, module) for member in fields]


def _has_a_maker(found: Definition) -> bool:
    """Whether the class has a base or a decorator, which can give it members and can read those that it has."""
    node = found.node
    return isinstance(node, ast.ClassDef) and bool(node.bases or node.keywords or node.decorator_list)


def _may_override(method: Definition, module: Module) -> bool:
    return _is_special(method.short_name) or any(map(_has_a_maker, module.classes_around(method)[-1:]))


def _classes_around(method: Definition) -> list[str]:
    return method.owner.split(".")[:-1]


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _actions(module: Module) -> Counter[tuple[str, str]]:
    """The statements and decorators that do more than bind a name, each with the name that it acts on."""
    found = Counter[tuple[str, str]]()
    for part in module.walk():
        if part.kind is Kind.OTHER and not (_does_nothing(part.node) or _is_for_a_script(part, module)):
            found[root_name(part.node) or "", part.syntax] += 1
        elif part.defines and (decorators := getattr(part.node, "decorator_list", ())) and has_an_effect(part):
            found[part.short_name, canonical(*decorators)] += 1
    return found


def _does_nothing(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _is_for_a_script(part: Definition, module: Module) -> bool:
    return any(outer.kind is Kind.COMPOUND and "__main__" in outer.name for outer in module.outer[part])


def _drops_an_unused_import(file: FileComparison) -> bool:
    """A module that nothing named may have been imported for what importing it does."""
    lost = {name.bound for _, name in file.lost_imports if name.module.partition(".")[0] not in sys.stdlib_module_names}
    return bool(lost) and not lost <= mentioned(file.before.syntax)
