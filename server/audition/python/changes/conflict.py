"""Why an edit cannot be made in another version of its file."""

from typing import Literal

ConflictKind = Literal[
    "edited",  # that version has its own text for the definition, or has removed it
    "no place",  # it lacks the class or the `if` around the definition, or indents it in another way
    "unreadable",  # one of the versions cannot be read as Python
    "encoding",  # its encoding cannot hold the new text
]


class Conflict(Exception):
    """`name` is the definition's, or empty if the whole file is meant."""

    def __init__(self, path: str, name: str, kind: ConflictKind) -> None:
        super().__init__(path, name, kind)
        self.path, self.name, self.kind = path, name, kind

    def __str__(self) -> str:
        return f"{self.path}{'::' if self.name else ''}{self.name}: {self.kind}"
