"""The edits for one file while they are being worked out."""

import ast
import builtins
import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from audition.errors import InvalidReply
from audition.model.code import Dropped, Scope
from audition.python.imports import may_come_from_star
from audition.python.locate import Function, Module
from audition.python.names import bindings
from audition.python.text import Edit, end_line


@dataclass
class FilePlan:
    module: Module
    targets: Sequence[Function]
    scope: Scope  # `file` for any file that the reply may change freely
    unit: str  # one level of indentation
    paths: Collection[str]  # the repository's files, and the reply's new ones
    load: Callable[[str], Module | None]

    edits: list[Edit] = field(default_factory=list)
    # The new functions, members and class headings, each with the user's function or class that it belongs to.
    new_code: list[tuple[ast.stmt, ast.stmt]] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)  # why the edits are useless without something in `dropped`
    has_target: bool = False  # whether the reply gave a target, changed or not

    @property
    def is_wide(self) -> bool:
        return self.scope is Scope.FILE

    @functools.cached_property
    def target_names(self) -> set[str]:
        """The names by which the module knows the targets: for a method, its outermost class's."""
        return {(target.classes or (target.node,))[0].name for target in self.targets}

    @functools.cached_property
    def present(self) -> dict[str, list[ast.stmt]]:
        """Each name that the module binds, with the statements that do it."""
        present: dict[str, list[ast.stmt]] = {}
        for name, node in bindings(self.module.tree):
            present.setdefault(name, []).append(node)
        return present

    def index_of(self, node: ast.stmt) -> int:
        """The position in the module's body of the statement that holds this one."""
        return next(index for index, top in enumerate(self.module.tree.body) if end_line(top) >= node.lineno)

    def drop(self, name: str, scope: Scope | None) -> None:
        self.dropped.append(Dropped("definition", self.module.path, name, scope))

    def cannot_rebind(self, name: str) -> None:
        self.obstacles.append(f"the reply would rebind `{name}`, which {self.module.path} already defines")

    def check_new_name(self, name: str) -> None:
        """Raises InvalidReply if binding it would change what the module's other code means by it."""
        if name in self.present or name.startswith("__"):
            return
        is_builtin = hasattr(builtins, name) and name != "_"
        if is_builtin and (not self.is_wide or any(getattr(n, "id", "") == name for n in ast.walk(self.module.tree))):
            raise InvalidReply(f"the reply would shadow the builtin `{name}` for the whole module")
        if "*" in self.present and may_come_from_star(name, self.module):
            raise InvalidReply(f"the reply would rebind `{name}`, which {self.module.path} gets from `import *`")
