"""The marks of the compared code in each version, and which of them a change has touched.

A set of marks is a number with a byte for each, as the guest reports it.
"""

import ast
import functools
from collections.abc import Callable, Collection, Sequence

from audition.behaviour.compared import Compared
from audition.model.code import Target
from audition.python.changes import statement_diff
from audition.python.locate import Function
from audition.python.nodes import last_name
from audition.testing import marking
from audition.testing.marking import Mark, Statement


class MarkedCode:
    """The compared functions come first, and then their helpers: the private functions that only some versions have."""

    def __init__(self, compared: Compared) -> None:
        self.compared, self.versions = compared, range(len(compared.modules))
        self.statements = [self._statements_in(version) for version in self.versions]
        self.marks = [marking.marks_of(statements) for statements in self.statements]

    def where(self, is_wanted: Callable[[Mark], bool]) -> list[int]:
        """For each version, those of its marks."""
        return [int.from_bytes(bytes(map(is_wanted, marks)), "little") for marks in self.marks]

    def among(self, version: int, marks: int) -> list[Mark]:
        return [mark for number, mark in enumerate(self.marks[version]) if marks >> 8 * number & 1]

    def marks_in(self, functions: Collection[Target]) -> list[int]:
        return self.where(lambda mark: mark.statement.function in functions)

    def changed(self, targets: Sequence[Target]) -> list[int]:
        """The edited statements with their branches, and the statements that stand under another condition."""
        functions = self.used_by(targets)

        def is_changed(mark: Mark) -> bool:
            node = mark.statement.node
            return node not in self.counterparts or (not mark.branch and node in self._moved)

        return self.where(lambda mark: mark.statement.function in functions and is_changed(mark))

    def used_by(self, targets: Sequence[Target]) -> set[Target]:
        """The targets that every version has, and their helpers."""
        shared = {target for target in targets if len(self.versions_of(target)) == len(self.versions)}
        return shared | {helper for version in self.versions for helper in self._helpers_in(version, targets)}

    def versions_of(self, target: Target) -> list[Function]:
        homes = (self.compared.home_of(target, version) for version in self.versions)
        return [home.functions[target.name] for home in homes if home]

    @functools.cached_property
    def counterparts(self) -> dict[ast.stmt, tuple[ast.stmt, ...]]:
        """For each statement that every version has, itself in each of them."""
        found: dict[ast.stmt, tuple[ast.stmt, ...]] = {}
        if self.compared.is_alone:
            return found
        for function in dict.fromkeys(statement.function for statement in self.statements[0]):
            versions = [
                [each.node for each in statements if each.function == function] for statements in self.statements
            ]
            for row in statement_diff.in_common(versions):
                found |= dict.fromkeys(row, row)
        return found

    @functools.cached_property
    def _moved(self) -> set[ast.stmt]:
        clauses: dict[ast.stmt, str] = {}
        for version in self.versions:
            for function in self.compared.functions(version).values():
                clauses |= statement_diff.clauses(function.node)
        return {node for node, row in self.counterparts.items() if len(set(map(clauses.get, row))) > 1}

    def _statements_in(self, version: int) -> list[Statement]:
        located, modules = list(self.compared.located(version)), self.compared.modules[version]
        for helper in self._helpers_in(version, self.compared.targets):
            if helper not in self.compared.targets:
                located.append((helper, modules[helper.path], modules[helper.path].functions[helper.name]))
        return [statement for each in located for statement in marking.statements_in(*each)]

    def _helpers_in(self, version: int, targets: Sequence[Target]) -> list[Target]:
        """Those that the targets name, themselves or through other helpers."""
        modules, unused = self.compared.modules[version], dict(self._unshared[version])
        homes = ((target, self.compared.home_of(target, version)) for target in targets if target not in unused)
        pending = [home.functions[target.name].syntax for target, home in homes if home]
        found = []
        while pending and unused:
            named = _names_in(pending.pop())
            for helper in [helper for helper, name in unused.items() if name in named]:
                del unused[helper]
                found.append(helper)
                pending.append(modules[helper.path].functions[helper.name].syntax)
        return found

    @functools.cached_property
    def _unshared(self) -> list[dict[Target, str]]:
        """For each version, the functions that may be helpers, with the names that they are called by.

        A new public function has callers of its own, who need not all be among the compared ones.
        """
        each = [
            {
                Target(path, name): f.syntax.name
                for path, module in modules.items()
                for name, f in module.functions.items()
            }
            for modules in self.compared.modules
        ]
        in_all = set.intersection(*({target.name for target in functions} for functions in each))
        return [
            {
                target: name
                for target, name in functions.items()
                if target.name not in in_all and (target.is_private or target in self.compared.targets)
            }
            for functions in each
        ]


def _names_in(function: ast.AST) -> set[str]:
    """Of variables and attributes alike."""
    return {last_name(part) for part in ast.walk(function) if isinstance(part, ast.Name | ast.Attribute)}
