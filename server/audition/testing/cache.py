"""Results kept by content. One is used again only while all that it depended on is the same.

No verdict is kept here: tests can depend on things that nobody sees them read, so a candidate's tests always run.
"""

import contextlib
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

import msgspec

from audition import __version__
from audition.model import Value, digest
from audition.testing.running.project import Project

T = TypeVar("T")
Stamps = dict[str, int]

_LAYOUT = 2  # of the values kept here. Raise it when one of their types changes


class KeyValueStore(Protocol):
    def remember(self, key: str, value: object) -> None: ...
    def recall(self, key: str, kind: type[T]) -> T | None: ...


class _Kept(Value, frozen=True):
    stamps: Stamps
    result: msgspec.Raw


@dataclass(frozen=True)
class ResultCache:
    store: KeyValueStore
    project: Project
    tree: str

    def key(self, *parts: object) -> str:
        return digest(repr((__version__, _LAYOUT, self.tree, self.project.conditions, parts)))

    def recall(self, key: str, kind: type[T]) -> T | None:
        kept = self.store.recall(f"result/{key}", _Kept)
        with contextlib.suppress(msgspec.DecodeError):
            return msgspec.json.decode(kept.result, type=kind) if kept and stamps(kept.stamps) == kept.stamps else None
        return None

    def remember(self, key: str, result: object, outside: Iterable[str]) -> None:
        read = stamps((*outside, *self.project.outside_inputs))
        self.store.remember(f"result/{key}", _Kept(read, msgspec.Raw(msgspec.json.encode(result))))


def stamps(paths: Iterable[str]) -> Stamps:
    """For each file, a number that changes when the file does; 0 for one that does not exist."""
    return {path: _stamp(path) for path in paths}


def _stamp(path: str) -> int:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return 0
    if stat.S_ISREG(found.st_mode) and found.st_nlink > 1:
        # uv and conda link one copy of a package into every environment, and each new link alters the copy's ctime.
        return hash((found.st_ino, found.st_mode, found.st_size, found.st_mtime_ns))
    return found.st_ctime_ns
