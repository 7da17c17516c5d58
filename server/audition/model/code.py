"""The function being worked on, and what a candidate changes."""

from audition.model import Value


class Target(Value, frozen=True):
    path: str  # relative to the repository, with forward slashes
    name: str  # unique in its file: `clamp`, `Dial.level.setter`, or `load#1` for the first of several `load`s

    def __str__(self) -> str:
        return f"{self.path}::{self.name}"


class Change(Value, frozen=True):
    """A function's new text and what it needs beside it, all in the file's indentation and with LF line ends."""

    function: str
    imports: tuple[str, ...] = ()
    helpers: tuple[str, ...] = ()  # module-level definitions
    methods: tuple[str, ...] = ()  # definitions for the function's own class

    @property
    def text(self) -> str:
        return "".join((*self.imports, *self.helpers, self.function, *self.methods))
