"""What an edit to one Python file touches, in the terms that a map of the tests has: functions and names."""

import ast
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from audition.model.code import FileEdit
from audition.python.changes.canonical import canonical
from audition.python.changes.comparison import compare
from audition.python.changes.effects import has_an_effect
from audition.python.changes.mentions import attributes, mentioned, strings_in
from audition.python.definitions import Definition, Kind
from audition.python.locate import Module
from audition.python.nodes import outside_the_body

# Python or a test runner looks for names that start so, though no code mentions them.
_READ_IMPLICITLY = ("pytest", "collect_ignore", "load_tests", "setup", "teardown", "__getattr__", "__path__", "__all__")


@dataclass
class Touched:
    functions: set[str] = field(default_factory=set)  # by qualified name
    names: set[str] = field(default_factory=set)  # which may now mean something else, in any file that uses them
    own_names: set[str] = field(default_factory=set)  # the same, for names that no other file can have used
    imports: set[str] = field(default_factory=set)  # the modules that it starts to import
    has_effects: bool = False  # importing the file may now change anything
    is_only_bodies: bool = True
    only_adds: bool = True  # apart from bodies

    def redefine(self, definitions: Iterable[Definition], is_new: bool = False) -> None:
        for outer in definitions:
            self.is_only_bodies = False
            if outer.kind is not Kind.DOCSTRING:
                self.names.update(filter(None, outer.owner.split(".")))  # a class is changed by any of its members
            for part in outer.walk():
                is_read_implicitly = not part.owner and any(
                    name.lower().startswith(_READ_IMPLICITLY) for name in part.bound
                )
                is_test = bool(part.function and part.function.name.startswith("test"))  # whose marks act on it alone
                self.has_effects |= bool(part.nodes) and not is_test and (is_read_implicitly or has_an_effect(part))
                if part.owner == outer.owner and part.binds_by_itself:
                    (self.own_names if is_new and not part.owner else self.names).update(part.bound)


def touched_by(edit: FileEdit) -> Touched | None:
    """None unless both sides can be read as Python."""
    if (files := compare(edit)) is None:
        return None
    touched = Touched(has_effects=files.is_rearranged, only_adds=not (files.is_rewritten or files.removed))
    touched.is_only_bodies = touched.only_adds and not files.is_extended
    touched.redefine(files.new, is_new=not files.is_rewritten)
    touched.redefine((*files.edited, *files.removed))
    for changed in (*files.changed, *files.removed):
        node = changed.function
        assert node
        touched.functions.add(changed.owner + node.name)
        if changed in files.former and (before := files.former[changed].function):
            touched.is_only_bodies &= ast.get_docstring(before) == ast.get_docstring(node)  # it may hold a doctest
            if canonical(*outside_the_body(before)) != canonical(*outside_the_body(node)):
                touched.redefine((files.former[changed], changed))
                touched.only_adds = False
    new, lost = ({name.bound for _, name in side} for side in (files.new_imports, files.lost_imports))
    touched.own_names |= new | lost
    touched.names |= lost if edit.path.endswith("__init__.py") else new & lost  # others may import it from here
    touched.imports = {name.module for _, name in files.new_imports}
    touched.has_effects |= any(name.name == "*" for _, name in (*files.new_imports, *files.lost_imports))
    return touched


def touched_through(module: Module, names: Collection[str]) -> Touched:
    """The statements outside functions that use these names, and so may now give other results."""
    touched = Touched()
    for part in module.walk():
        if part.imported:
            touched.names |= {name.bound for name in part.imported if name.name in names}
        elif not _used_on_import(part).isdisjoint(names):
            touched.redefine([part])
    return touched


def _used_on_import(part: Definition) -> set[str]:
    if part.kind is Kind.DOCSTRING:
        return set()
    nodes = outside_the_body(part.function) if part.function else part.own_syntax
    return mentioned(*nodes) | attributes(*nodes) | {text for node in nodes for text in strings_in(node)}
