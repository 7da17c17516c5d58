"""What Audition remembers: runs, plans and maps in a cache; accepted runs, learned tests and waivers for good."""

import contextlib
import functools
import shutil
import sqlite3
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import diskcache
import msgspec
from msgspec.structs import replace

from audition.errors import Refusal
from audition.folders import cache_folder, data_folder
from audition.model import Value, digest
from audition.model.agreement import Answer
from audition.model.code import Target
from audition.model.run import LearnedTest, Run
from audition.platform.files import write_whole
from audition.storage import learned, waivers
from audition.storage.runs import codec

T = TypeVar("T")
_RUNS_LISTED = 500


class RunEntry(Value, frozen=True):
    id: str
    target: Target | None  # the first
    function: str  # digest of that target's text when the run started
    seen_by: tuple[str | None, ...] = (None,)  # None is the user, and a name is a coding agent in a shell


class _PlainDisk(diskcache.Disk):  # type: ignore[misc]
    """Never unpickles, which diskcache otherwise does for any row that asks (CVE-2025-69872)."""

    def get(self, key: object, raw: bool) -> object:
        return key

    def fetch(self, mode: int, filename: str | None, value: object, read: bool) -> object:
        return None if mode == diskcache.core.MODE_PICKLE else super().fetch(mode, filename, value, read)


class Store:
    """What is stored for one repository. A damaged entry in the cache is treated as missing."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def save(self, run: Run) -> None:
        first = run.originals[0] if run.originals else None
        entry = RunEntry(run.id, first.target if first else None, digest(first.text if first else ""), seen_by=())
        with self._cache() as cache, self._listing() as entries:
            cache[self._key(f"run/{run.id}")] = codec.encode(run)
            if all(listed.id != run.id for listed in entries):
                entries.insert(0, entry)

    def mark_seen(self, run: Run, agent: str | None = None) -> None:
        """Note that the run was shown to that agent, or else to the user. Only then is it their latest."""
        with self._listing() as entries:
            for place, entry in enumerate(entries):
                if entry.id == run.id and agent not in entry.seen_by:
                    entries[place] = replace(entry, seen_by=(*entry.seen_by, agent))

    def make_latest(self, run: Run) -> None:
        with self._listing() as entries:
            entries.sort(key=lambda entry: entry.id != run.id)

    def entries(self) -> list[RunEntry]:
        """The latest first."""
        return self.recall("runs", list[RunEntry]) or []

    def find(self, run_id: str) -> Run | None:
        if cached := self.recall(f"run/{run_id}", msgspec.Raw):
            with contextlib.suppress(msgspec.DecodeError):
                return codec.decode(bytes(cached))
        if not (file := self._archived(run_id)).exists():
            return None
        try:
            return codec.decode(file.read_bytes())
        except msgspec.DecodeError as error:
            raise Refusal(
                f"The kept run in {file} cannot be read: {error}. A newer Audition may have made it."
            ) from None

    def load(self, run_id: str | None, agent: str | None = None) -> Run:
        """That run, or else the latest that was shown to `agent`, or to the user.

        Hooks, saves in an editor and other agents make runs too, and nobody means one that they never saw.
        """
        entries = self.entries()
        latest = next((entry.id for entry in entries if agent in entry.seen_by), None)
        if (wanted := latest if run_id is None else run_id) is None:
            if entries:
                raise Refusal(
                    f"Name the run, since none was shown to you here. A hook, an editor or someone else made the "
                    f"latest. To see it: audition show {entries[0].id}"
                )
            raise Refusal("This repository has no runs yet. Start one with `audition run path.py::function`.")
        if run := self.find(wanted):
            return run
        advice = f"The latest is {latest}." if latest not in (None, wanted) else "Start one with `audition run`."
        raise Refusal(f"This repository has no run {wanted or 'with an empty name'}. {advice}")

    def archive(self, run: Run) -> None:
        """Keep a run for good, with its prompt, its replies and its test output."""
        write_whole(self._archived(run.id), codec.encode(run))

    def learned(self, targets: Collection[Target]) -> tuple[LearnedTest, ...]:
        return learned.read(self._learned_file, targets)

    def learn(self, targets: Collection[Target], test: LearnedTest) -> None:
        learned.add(self._learned_file, targets, test)

    def waived(self) -> waivers.Waivers:
        """There are none where they would be kept inside the repository, since a change could then bring its own."""
        return waivers.read(self._waivers_file) if self.can_keep_waivers else {}

    def note_answer(self, answer: Answer) -> None:
        """`any` waives a difference in later reviews too, and any other answer to it takes that back."""
        with self._cache() as cache, cache.transact():  # which no other process can enter meanwhile
            before = self.waived()
            after = {identity: agent for identity, agent in before.items() if identity != answer.identity}
            if answer.kind == "any":
                after[answer.identity] = answer.agent
            if after != before and self.can_keep_waivers:
                waivers.write(self._waivers_file, after)

    @property
    def can_keep_waivers(self) -> bool:
        return not self._waivers_file.resolve().is_relative_to(self._root)

    def remember(self, key: str, value: object) -> None:
        with self._cache() as cache:
            cache[self._key(key)] = msgspec.json.encode(value)

    def recall(self, key: str, kind: type[T]) -> T | None:
        with contextlib.suppress(Refusal), self._cache() as cache:
            return _decoded(cache.get(self._key(key)), kind)
        return None

    def put(self, values: Mapping[str, bytes]) -> None:
        with self._cache() as cache, cache.transact():
            for key, value in values.items():
                cache[self._key(key)] = zlib.compress(value, level=1)

    def get(self, key: str) -> bytes | None:
        with contextlib.suppress(Refusal, zlib.error), self._cache() as cache:
            return zlib.decompress(kept) if isinstance(kept := cache.get(self._key(key)), bytes) else None
        return None

    @property
    def _learned_file(self) -> Path:
        return data_folder("learned") / f"{digest(str(self._root))}.json"

    @property
    def _waivers_file(self) -> Path:
        return data_folder("waivers") / f"{digest(str(self._root))}.json"

    def _archived(self, run_id: str) -> Path:
        return data_folder("runs") / f"{digest(self._key(run_id))}.json"

    def _key(self, key: str) -> str:
        return f"{digest(str(self._root))[:16]}/{key}"

    @contextlib.contextmanager
    def _listing(self) -> Iterator[list[RunEntry]]:
        """The list of runs, to be changed in place while no other process can."""
        with self._cache() as cache, cache.transact():
            entries = _decoded(cache.get(self._key("runs")), list[RunEntry]) or []
            yield entries
            cache[self._key("runs")] = msgspec.json.encode(entries[:_RUNS_LISTED])

    @contextlib.contextmanager
    def _cache(self) -> Iterator[Any]:
        folder = cache_folder("store-1")
        try:
            if not (folder / "cache.db").exists():  # the user may delete a cache at any time
                _opened.cache_clear()
            yield _opened(folder)
        except (sqlite3.DatabaseError, diskcache.Timeout) as error:
            raise Refusal(
                f"The cache in {folder} cannot be used: {error}. Free some disk space, or delete that folder."
            ) from None


@functools.lru_cache(maxsize=1)
def _opened(folder: Path) -> Any:
    # Waiting for the disk would cost every command 30 ms. All that must outlive a power cut is in files of its own.
    options = {"disk": _PlainDisk, "sqlite_synchronous": 0}
    try:
        return diskcache.Cache(str(folder), **options)
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:  # damaged beyond opening
        shutil.rmtree(folder)
        return diskcache.Cache(str(cache_folder(folder.name)), **options)


def keep(text: str) -> Path:
    """Keep a text for good, in a plain file that is named by its digest."""
    file = data_folder("kept") / digest(text)
    write_whole(file, text.encode(errors="replace"))
    return file


def _decoded(content: object, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(content, type=kind) if isinstance(content, bytes) else None
    except msgspec.DecodeError:
        return None
