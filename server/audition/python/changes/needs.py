"""The definitions in a test file that some of its tests need, directly or through others."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence

from audition.python.changes.fixtures import (
    fixture_name,
    is_autouse,
    is_test,
    requested_by_name,
    requested_by_parameter,
)
from audition.python.changes.imports import ImportedName
from audition.python.changes.mentions import attributes, mentioned, root_name, strings_in
from audition.python.definitions import Definition, Kind
from audition.python.locate import Module
from audition.python.nodes import last_name

# Names that pytest or unittest looks for, so that no test has to mention them.
_USED_BY_PYTEST = re.compile(r"pytestmark|pytest_\w+|__test__|(async)?(set_?up|tear_?down)\w*", re.I)
_PREPARES_IMPORTS = re.compile(r"importorskip|allow_module_level|sys\.path")


class Needs:
    """`new` holds the file's definitions that are not committed yet, and `changed` its edited functions."""

    def __init__(
        self,
        module: Module,
        names: Collection[str],
        new: Collection[Definition] = (),
        changed: Collection[Definition] = (),
    ) -> None:
        self.whole: set[Definition] = set()
        self.opened: set[Definition] = set()  # classes and the like that hold tests: only some members are needed
        self.named: set[Definition] = set()
        self.fixtures: set[str] = set()
        self.names: set[str] = set()  # that the needed code looks up in the module
        self._attributes: set[str] = set()
        self._module, self._new, self._changed = module, new, changed
        self._is_conftest = module.path.rpartition("/")[2] == "conftest.py"
        self._is_new_file = all(found in new for found in module.members if found.nodes)
        if self._is_conftest:
            self.fixtures.update(names)
        else:
            for name in names:
                self._find([part.partition("#")[0] for part in name.split(".")], module.members)
        if self._is_conftest or self.whole or self.opened:
            self._follow()

    def wants(self, name: str, owner: str) -> bool:
        """Whether the needed code can depend on what this name means in the module, or in the class `owner`."""
        if name in self.names or name in self.fixtures or (owner and name in self._attributes):
            return True
        if self._is_conftest:  # its hooks serve every test, so they are other work, unless a fixture reads an option
            return name == "pytest_addoption" and "getoption" in self._attributes
        return bool(_USED_BY_PYTEST.fullmatch(name))

    def imports(self, statement: Definition) -> list[ImportedName]:
        names = statement.imported
        return [n for n in names if n.name == "*" or n.source == "__future__" or self.wants(n.bound, statement.owner)]

    def _find(self, path: Sequence[str], block: Sequence[Definition]) -> bool:
        """Take the test at this path, and open whatever stands around it."""
        found = [member for member in block if path[0] in member.bound]
        for member in found:
            if member.imported:
                self.names.add(path[0])
            elif member.members and member.kind is not Kind.CLASS:
                self._open(member)
                self._find(path, member.members)
            elif member.kind is Kind.CLASS and path[1:] and member.members:
                self._find_in_class(path[1:], member, seen=set())
            else:
                self.named.add(member)
                self._take(member)
        return bool(found)

    def _find_in_class(self, path: Sequence[str], owner: Definition, seen: set[Definition]) -> None:
        self._open(owner)
        seen.add(owner)
        if not self._find(path, owner.members):
            for base in self._bases(owner):
                if base not in seen and is_test(base):
                    self._find_in_class(path, base, seen)

    def _bases(self, owner: Definition) -> Iterator[Definition]:
        node = owner.nodes[0]
        names = {last_name(base) for base in node.bases} if isinstance(node, ast.ClassDef) else set()
        return (found for found in self._module.walk() if found.kind is Kind.CLASS and found.bound & names)

    def _follow(self) -> None:
        known = -1
        while known < len(self.whole) + len(self.opened):
            known = len(self.whole) + len(self.opened)
            for around in (None, *self.opened):
                for member in around.members if around else self._module.members:
                    if member in self.whole or member in self.opened or not self._is_needed(member, around):
                        continue
                    if member.members and is_test(member):
                        self._open(member)
                    else:
                        self._take(member)

    def _is_needed(self, member: Definition, around: Definition | None) -> bool:
        if not member.nodes:
            return False
        if member.kind is Kind.CLAUSE or (around in self._new and not is_test(member)):
            return True
        if member.imported:
            return bool(self.imports(member))
        if any(self.wants(name, member.owner) for name in member.bound) or fixture_name(member) in self.fixtures:
            return True
        if is_autouse(member):
            return not self._is_conftest or member in self._new or member in self._changed
        return member.kind in (Kind.OTHER, Kind.COMPOUND) and not is_test(member) and self._prepares(member)

    def _prepares(self, statement: Definition) -> bool:
        """Whether a statement sets up something for the needed code, as by filling a table that it reads."""
        if not self.whole or "__main__" in statement.name:
            return False
        subjects = {root_name(node) for part in statement.walk() if part.kind is Kind.OTHER for node in part.nodes}
        if subjects & self.names or _PREPARES_IMPORTS.search(statement.text):
            return True
        # A new file has no committed set-up, so calls such as `django.setup()` are needed too.
        imported = {name.bound for found in self._module.members for name in found.imported}
        return self._is_new_file and bool(subjects & imported)

    def _open(self, around: Definition) -> None:
        self.opened.add(around)
        self._note(around.own_syntax)

    def _take(self, definition: Definition) -> None:
        self.whole.add(definition)
        self._note(definition.nodes)
        for part in definition.walk():
            if part.function and (part in self.named or is_test(part) or fixture_name(part)):
                self.fixtures |= requested_by_parameter(part.function)

    def _note(self, nodes: Sequence[ast.AST]) -> None:
        self.names |= mentioned(*nodes)
        self._attributes |= attributes(*nodes)
        self.fixtures |= requested_by_name(nodes)
        if "getfixturevalue" in attributes(*nodes):  # the name may come from a `parametrize` mark
            self.fixtures.update(text for node in nodes for text in strings_in(node) if text.isidentifier())
