"""The edits for one file while they are being worked out."""

import ast
import builtins
import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from audition.errors import InvalidReply
from audition.model.code import Dropped, Scope
from audition.python.changes.draft import Draft
from audition.python.changes.mentions import mentioned
from audition.python.definitions import Definition
from audition.python.locate import Function, Module
from audition.python.replies.statements import is_test


class Binding(NamedTuple):
    node: ast.stmt  # what binds a name
    top: Definition  # the module's statement that is it, or holds it


@dataclass
class FilePlan:
    draft: Draft
    targets: Sequence[Function]
    scope: Scope  # `file` for any file that the reply may change freely
    paths: Collection[str]  # the repository's files, and the reply's new ones
    load: Callable[[str], Module | None]

    # The new functions, members and class headings, each with the module's statement that it goes into.
    new_code: list[tuple[ast.stmt, Definition]] = field(default_factory=list)
    withheld: set[str] = field(default_factory=set)  # the names whose definitions the reply changed beyond its scope
    replaced_by_imports: set[str] = field(default_factory=set)
    dropped: list[Dropped] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)  # why the edits are useless without something in `dropped`
    has_target: bool = False  # whether the reply gave a target, changed or not

    @property
    def module(self) -> Module:
        return self.draft.module

    @property
    def is_wide(self) -> bool:
        return self.scope is Scope.FILE

    @functools.cached_property
    def target_names(self) -> set[str]:
        """The names by which the module knows the targets: for a method, its outermost class's."""
        return {self._outermost(target.definition).short_name for target in self.targets}

    @functools.cached_property
    def body(self) -> list[Definition]:
        return self.draft.statements()

    @functools.cached_property
    def present(self) -> dict[str, list[Binding]]:
        """Each name that the module binds."""
        present: dict[str, list[Binding]] = {}
        for top in self.body:
            for name, node in top.bindings:
                present.setdefault(name, []).append(Binding(node, top))
        return present

    def is_used(self, name: str) -> bool:
        """Whether the module's own code looks it up."""
        return any(name in top.text and name in mentioned(top.node) for top in self.body)

    def drop(self, name: str, scope: Scope | None) -> None:
        self.dropped.append(Dropped("definition", self.module.path, name, scope))

    def may_change(self, found: Definition) -> bool:
        """For a function or a class that is no target."""
        return self.is_wide and not is_test(self._outermost(found).node)

    def withhold(self, name: str, found: Definition, can_be_kept: bool = True) -> None:
        """Drop the reply's change, under this name, to one of the module's functions or classes."""
        outermost = self._outermost(found)
        self.withheld.add(outermost.short_name)
        self.drop(name, Scope.FILE if can_be_kept and not is_test(outermost.node) else None)

    def _outermost(self, found: Definition) -> Definition:
        return (*self.module.classes_around(found), found)[0]

    def cannot_rebind(self, name: str) -> None:
        self.obstacles.append(f"the reply would rebind `{name}`, which {self.module.path} already defines")

    def check_new_name(self, name: str) -> None:
        """Raises InvalidReply if binding it would change what the module's other code means by it."""
        if name in self.present or name.startswith("__"):
            return
        is_builtin = hasattr(builtins, name) and name != "_"
        if is_builtin and (not self.is_wide or self.is_used(name)):
            raise InvalidReply(f"the reply would shadow the builtin `{name}` for the whole module")
        if "*" in self.present and self.is_used(name):
            raise InvalidReply(f"the reply would rebind `{name}`, which {self.module.path} gets from `import *`")
