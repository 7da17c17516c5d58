"""Keep a repository's map in the cache, and tell what has changed since it was made."""

import hashlib
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import msgspec

from audition import __version__
from audition.model import digest
from audition.model.code import FileEdit, Revision
from audition.testing.mapping.test_map import TestMap
from audition.testing.running.project import Project

_LAYOUT = 1  # of what is kept here. Raise it when one of the types changes
# git reads a blob that it lacks as empty too.
_EMPTY_BLOBS = {algorithm(b"blob 0\0").hexdigest() for algorithm in (hashlib.sha1, hashlib.sha256)}
Listing = dict[str, str]  # each path, with its blob

_decoded: dict[bytes, TestMap] = {}  # the last map, for the next request to a process that stays alive


class LostText(Exception):
    """Neither the cache nor git still has a file as it was."""


class ByteStore(Protocol):
    def put(self, values: Mapping[str, bytes]) -> None: ...
    def get(self, key: str) -> bytes | None: ...


@dataclass
class MapStore:
    store: ByteStore  # the same one for every worktree of the repository
    project: Project
    blobs_in: Callable[[str], Awaitable[Listing]]  # a tree
    read_blobs: Callable[[Sequence[str]], Awaitable[list[bytes]]]
    _contents: dict[str, bytes] = field(default_factory=dict)  # by blob
    _loaded: TestMap | None = None  # as it was last loaded or saved
    _listings: dict[str, Listing] = field(default_factory=dict)

    def load(self) -> TestMap | None:
        stored = self.store.get(self._key) or b""
        if stored not in _decoded:
            try:
                _keep_decoded(stored, msgspec.msgpack.decode(stored, type=TestMap))
            except msgspec.DecodeError:  # there is none, or it is damaged
                return None
        self._loaded = _decoded[stored]
        return self._loaded.copy()

    async def save(self, test_map: TestMap) -> None:
        """Also stores the text of each file that ran, which git may not keep."""
        if test_map == self._loaded:
            return
        await self._fetch(new := _blobs_that_ran(test_map) - _blobs_that_ran(self._loaded or TestMap()))
        texts = {f"text/{blob}": self._contents[blob] for blob in new & self._contents.keys()}
        encoded, self._loaded = msgspec.msgpack.encode(test_map), test_map.copy()
        self.store.put({**texts, self._key: encoded})
        _keep_decoded(encoded, self._loaded)

    async def listing(self, revision: Revision) -> Listing:
        if revision.base not in self._listings:
            self._listings[revision.base] = await self.blobs_in(revision.base)
        listing = dict(self._listings[revision.base])
        for path, content in revision.files.items():
            listing.pop(path, None)
            if content is not None:
                listing[path] = hashlib.sha1(
                    b"blob %d\0%b" % (len(content), content), usedforsecurity=False
                ).hexdigest()
                self._contents[listing[path]] = content
        return listing

    async def edits(self, before: Listing, after: Listing, read: Iterable[str]) -> list[FileEdit]:
        """Only the files in `read` get their real content."""
        paths, wanted = sorted({path for path, _ in before.items() ^ after.items()}), set(read)
        await self._fetch(side[path] for path in paths if path in wanted for side in (before, after) if path in side)

        def content(side: Listing, path: str) -> bytes | None:
            return None if path not in side else self.content(side[path]) if path in wanted else b""

        return [FileEdit(path, content(before, path), content(after, path)) for path in paths]

    def content(self, blob: str) -> bytes:
        if blob not in self._contents:
            if (kept := self.store.get(f"text/{blob}")) is None:
                raise LostText(blob)
            self._contents[blob] = kept
        return self._contents[blob]

    async def _fetch(self, blobs: Iterable[str]) -> None:
        kept = {blob: self._contents.get(blob, None) for blob in blobs}
        kept = {blob: self.store.get(f"text/{blob}") if text is None else text for blob, text in kept.items()}
        missing = [blob for blob, text in kept.items() if text is None]
        found = kept | dict(zip(missing, await self.read_blobs(missing), strict=True))
        self._contents |= {
            blob: text for blob, text in found.items() if text is not None and (text or blob in _EMPTY_BLOBS)
        }

    @property
    def _key(self) -> str:
        """The key holds no path, so that worktrees with environments of their own can share a map."""
        return "map/" + digest(repr((__version__, _LAYOUT, self.project.environment, self.project.settings.env)))


def _keep_decoded(stored: bytes, test_map: TestMap) -> None:
    _decoded.clear()
    _decoded[stored] = test_map


def _blobs_that_ran(test_map: TestMap) -> set[str]:
    return {test_map.files[function.path] for function in test_map.functions if function.path in test_map.files}
