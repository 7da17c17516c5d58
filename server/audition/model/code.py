"""The functions being worked on, and changes to a tree of files."""

from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import Literal

from audition.model import Value


class Target(Value, frozen=True):
    path: str  # relative to the repository, with forward slashes
    name: str  # unique in its file: `clamp`, `Dial.level.setter`, or `load#1` for the first of several `load`s

    def __str__(self) -> str:
        return f"{self.path}::{self.name}"

    @property
    def plain_name(self) -> str:
        """The name that follows `def`."""
        parts = self.name.partition("#")[0].split(".")
        return parts[-2] if len(parts) > 2 and parts[-1] in ("setter", "deleter") else parts[-1]

    @property
    def is_private(self) -> bool:
        return any(part.startswith("_") and not part.endswith("__") for part in self.name.split("."))


class Change(Value, frozen=True):
    """A function's new text and what it needs beside it, all in the file's indentation and with LF line ends."""

    function: str
    imports: tuple[str, ...] = ()
    helpers: tuple[str, ...] = ()  # module-level definitions
    methods: tuple[str, ...] = ()  # definitions for the function's own class

    @property
    def text(self) -> str:
        return "".join((*self.imports, *self.helpers, self.function, *self.methods))


class Scope(StrEnum):
    """How much a model's reply may change. Each includes those before it."""

    BODY = "body"  # the targets' bodies, with the imports and helpers that they need
    FUNCTION = "function"  # their signatures, decorators and docstrings too
    FILE = "file"  # anything in the targets' files
    PROJECT = "project"  # any Python source in the repository, but never a test


class Dropped(Value, frozen=True):
    """Something that a reply changed outside its scope, and that the candidate therefore lacks."""

    part: Literal["definition", "signature", "decorators", "file"]
    path: str
    name: str = ""  # of the function, class or variable; empty for a whole file
    scope: Scope | None = None  # the narrowest that would keep it; None if no scope would


class Revision(Value, frozen=True):
    """A base tree, and the files that differ from it."""

    base: str
    files: dict[str, bytes | None] = {}  # None for a file that is removed

    def with_files(self, files: Mapping[str, bytes | None]) -> "Revision":
        return Revision(self.base, {**self.files, **files})

    def after(self, edits: Iterable["FileEdit"]) -> "Revision":
        return self.with_files({edit.path: edit.after for edit in edits})

    def before(self, edits: Iterable["FileEdit"]) -> "Revision":
        return self.with_files({edit.path: edit.before for edit in edits})


class FileEdit(Value, frozen=True):
    path: str
    before: bytes | None  # None if the file is new
    after: bytes | None  # None if it is removed

    @property
    def undone(self) -> "FileEdit":
        return FileEdit(self.path, self.after, self.before)


class Impact(Value, frozen=True):
    """What differs between two revisions. Comments and formatting make no difference."""

    changed: tuple[Target, ...] = ()  # functions that both have, with another syntax tree
    added: tuple[Target, ...] = ()
    removed: tuple[Target, ...] = ()
    readers: tuple[Target, ...] = ()  # unchanged functions that name a changed constant, import or class attribute
    extended: tuple[str, ...] = ()  # source files with new imports or definitions outside any function
    rewritten: tuple[str, ...] = ()  # source files whose existing code outside any function is changed or gone
    imports: tuple[str, ...] = ()  # modules that the source files newly import outside any function, as written
    test_files: tuple[str, ...] = ()
    tests: tuple[Target, ...] = ()  # the functions in those files that are new or changed
    other_files: tuple[str, ...] = ()  # not Python, or not readable as Python

    def stays_within(self, targets: Collection[Target]) -> bool:
        """Whether it changes these functions alone, and at most adds imports and definitions to their files."""
        return (
            set(self.changed) <= set(targets)
            and {*self.extended, *(added.path for added in self.added)} <= {target.path for target in targets}
            and not (self.removed or self.readers or self.rewritten or self.test_files or self.other_files)
        )
