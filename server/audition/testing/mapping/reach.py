"""Which tests an edit may reach. Wherever the map cannot tell, the answer is all of them."""

import functools
import posixpath
import re
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from audition.guest.audition_guest.messages import ANYONE, TOP_LEVEL
from audition.model.code import FileEdit, Target
from audition.model.test_id import TestId
from audition.python.changes.touched import Touched, touched_by, touched_through
from audition.python.locate import module_if_python
from audition.python.paths import is_test_file
from audition.testing.mapping.index import MapIndex
from audition.testing.mapping.indirect import IndirectUse

# A runner or the interpreter looks for these by itself, in ways that no trace shows.
_BEARS_ON_ALL = re.compile(r"\.(so|pyd|dylib|pth|ini|toml|cfg)$")
_READ_BY_PYTHON = ("PYTHON", "PYTEST", "DJANGO")  # prefixes of environment variables


class ReachesAll(Exception):
    """The map cannot rule out any test. The exception's text says why."""


@dataclass
class Reach:
    """Collects changes through its `add_` methods. `tests` then gives the tests that those changes may affect."""

    index: MapIndex
    content_of: Callable[[str], bytes | None]  # of a mapped file, as it is now
    files: set[str] = field(default_factory=set)  # these must be collected again, since they may hold other tests
    only_adds: bool = True  # no change can keep a file from being imported
    _functions: set[int] = field(default_factory=set)
    _names: set[str] = field(default_factory=set)
    _edited: set[str] = field(default_factory=set)
    _whole_files: set[str] = field(default_factory=set)

    @functools.cached_property
    def indirect_use(self) -> IndirectUse:
        return IndirectUse(self.index, self.content_of)

    def add_functions(self, targets: Iterable[Target]) -> None:
        for target in targets:
            self._functions |= self.index.numbers_of(target.path, [target.name])
            self._add_readers(target.path)

    def add_edit(self, edit: FileEdit) -> None:
        """Only a file that some test has imported needs its real content."""
        path, is_loaded = edit.path, edit.path in self.index.by_path
        self._edited.add(path)
        self._add_readers(path)
        if is_loaded:
            if (touched := touched_by(edit)) is None:
                raise ReachesAll(f"{path} cannot be read")
            self._add(path, touched)
        elif _BEARS_ON_ALL.search(path) or path.endswith("conftest.py"):
            raise ReachesAll(f"{path} bears on every test")
        elif posixpath.splitext(path)[1] in self.index.test_suffixes:
            self.files.add(path)
        if not path.endswith(".py"):  # code may look for it by name, or read it from C
            self._functions |= self.index.mentioning([posixpath.basename(path).lstrip(".").partition(".")[0]])
        if edit.before is None or edit.after is None:
            self.only_adds &= edit.before is None
            while path:
                self._add_readers(path := posixpath.dirname(path))

    def add_outside_file(self, path: str) -> None:
        if path not in self.index.map.readers:
            raise ReachesAll(f"{path} has changed")
        self._add_readers(path)

    def add_variables(self, names: Collection[str]) -> None:
        if any(name.startswith(_READ_BY_PYTHON) for name in names):
            raise ReachesAll("a variable of Python's has changed")
        self._names.update(names)

    def tests(self) -> tuple[set[str], set[str]]:
        """The tests that use the changed code, and the further tests that may use a stored result of it."""
        index = self.index
        self._spread_names()
        used = index.mentioning(self._names) | index.defined_as(self._names)
        functions = self._functions | {number for number in used if index.map.functions[number].name != TOP_LEVEL}
        if early := functions & index.map.on_import:
            raise ReachesAll(f"{index.map.functions[min(early)].name} runs while modules load")
        direct = index.running(functions) | index.asking_for(self._names)
        direct |= {test for test in index.map.tests if self._is_in_edited_text(test)}
        return direct, self.indirect_use.tests_depending_on(functions) - direct

    def _add(self, path: str, touched: Touched) -> None:
        index = self.index
        unknown = [name for name in touched.imports if not (_is_standard(name) or index.is_imported(name))]
        if unknown or (touched.has_effects and not (path in index.test_files and is_test_file(path))):
            raise ReachesAll(f"importing {path} may have other effects")
        self._functions |= index.numbers_of(path, touched.functions)
        own = index.mentioning(touched.own_names) & index.by_path[path]
        self._functions |= own - index.numbers_of(path, [TOP_LEVEL])
        self._names |= touched.names
        self.only_adds &= touched.only_adds and not touched.has_effects and all(map(_is_standard, touched.imports))
        if not touched.is_only_bodies:
            self.files.add(path)
            self._edited.add(path)
        if touched.has_effects:
            self._whole_files.add(path)

    def _add_readers(self, path: str) -> None:
        if ANYONE in (readers := self.index.map.readers.get(path, frozenset())):
            raise ReachesAll(f"a library reads {path}")
        self._functions |= readers

    def _spread_names(self) -> None:
        """A module's top level may make other values from a changed one."""
        functions, done = self.index.map.functions, set[str]()
        while names := self._names - done:
            done |= names
            users = (functions[number] for number in self.index.mentioning(names))
            for path in {user.path for user in users if user.name == TOP_LEVEL}:
                if (module := module_if_python(path, self.content_of(path))) is None:
                    raise ReachesAll(f"{path} cannot be read")
                self._add(path, touched_through(module, names))

    def _is_in_edited_text(self, test: str) -> bool:
        """Whether its own text may have changed. For a doctest or a skipped test, no traced function shows that."""
        if (file := TestId.of(test).file) not in self._edited:
            return False
        has_no_function = self.index.by_path.get(file, set()).isdisjoint(self.index.map.tests[test].ran)
        return file in self._whole_files or has_no_function or not is_test_file(file)


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names
