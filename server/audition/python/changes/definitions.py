"""A file's bytes as a tree of definitions."""

from collections.abc import Iterator
from dataclasses import dataclass

from audition.errors import Refusal
from audition.python.definitions import Definition, Kind
from audition.python.locate import Module, read_module
from audition.python.text import decode

__all__ = ["Kind"]


@dataclass(frozen=True, eq=False)
class Outline:
    module: Module

    @property
    def members(self) -> tuple[Definition, ...]:
        return self.module.members

    def walk(self) -> Iterator[Definition]:
        return self.module.walk()

    def function(self, name: str) -> Definition | None:
        found = self.module.functions.get(name)
        return found.definition if found else None


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi", ".pyw"))


def read_outline(path: str, content: bytes | None) -> Outline:
    """A missing file is an empty module. Raises Refusal if the content cannot be read as Python."""
    return Outline(read_module(path, decode(content or b"", path)))


def outline_if_python(path: str, content: bytes | None) -> Outline | None:
    """None for a file that callers must treat as plain bytes: it is not Python, or cannot be read as Python."""
    try:
        return read_outline(path, content) if is_python(path) else None
    except Refusal:
        return None
