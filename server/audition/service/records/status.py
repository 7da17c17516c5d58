"""Whether the evidence for each recorded function still holds. It goes by content, so it outlives a squash."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import msgspec

from audition.errors import Refusal
from audition.model import digest
from audition.model.code import Target
from audition.python.locate import Function
from audition.repo import notes
from audition.repo.git import Repository
from audition.service.checkout import Checkout
from audition.storage.record import trailers
from audition.storage.record.statement import Statement, file_digest, from_line


class Standing(StrEnum):
    CURRENT = "current"
    STALE = "stale"  # a file that the checks loaded has changed
    EDITED = "edited"
    FAILING = "failing"


@dataclass(frozen=True)
class Note:
    commit: str  # the one that it was attached to
    record: Statement
    is_in_history: bool  # HEAD descends from that commit, or from one whose trailer names the record


@dataclass(frozen=True)
class Evidence:
    target: Target
    standing: Standing
    note: Note
    changed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ledger:
    """The valid records, by target, oldest first."""

    notes: dict[Target, list[Note]]

    @classmethod
    async def read(cls, repo: Repository, path: str | None = None) -> Self:
        """With `path`, only that file's."""
        wanted = msgspec.json.encode(path) if path else b""
        lines = [(commit, line) for commit, line in await notes.read_all(repo) if wanted in line]
        history = await repo.optional("log", "--no-notes", "--no-show-signature", "--format=%H%n%B") if lines else ""
        known = {*trailers.records(history or ""), *(history or "").split("\n")}
        found: dict[Target, list[Note]] = {}
        for commit, line in lines:
            if (record := from_line(line)) and path in (None, record.predicate.function.path):
                note = Note(commit, record, commit in known or digest(line) in known)
                found.setdefault(Target(record.predicate.function.path, record.predicate.function.name), []).append(
                    note
                )
        return cls(
            {target: sorted(own, key=lambda note: note.record.predicate.created) for target, own in found.items()}
        )

    def of(self, target: Target) -> list[Note]:
        return self.notes.get(target, [])

    def evidence(self, target: Target, function: Function, digest_of: Callable[[str], str | None]) -> Evidence | None:
        own = self.of(target)
        same_text = [note for note in own if note.record.predicate.function.sha256 == function.digest]
        if not same_text:
            # If the records all lie on another branch and start from this text, nothing has been edited here.
            elsewhere = not any(note.is_in_history for note in own)
            untouched = any(note.record.predicate.function.replaced == function.digest for note in own)
            return None if not own or (elsewhere and untouched) else Evidence(target, Standing.EDITED, own[-1])
        newest = same_text[-1]
        if not newest.record.is_a_pass:
            return Evidence(target, Standing.FAILING, newest)
        changed = tuple(path for path, was in newest.record.predicate.checks.loaded.items() if digest_of(path) != was)
        return Evidence(target, Standing.STALE if changed else Standing.CURRENT, newest, changed)


async def status(checkout: Checkout) -> list[Evidence]:
    """Functions that no longer exist are left out."""
    ledger, digest_of = await Ledger.read(checkout.repo), file_digests(checkout)

    def found() -> Iterator[Evidence]:
        for target in sorted(ledger.notes, key=str):
            if (checkout.root / target.path).is_file():
                function = checkout.module(target.path).functions.get(target.name)
                if function and (evidence := ledger.evidence(target, function, digest_of)):
                    yield evidence

    return list(found())


def file_digests(checkout: Checkout) -> Callable[[str], str | None]:
    @functools.cache
    def digest_of(path: str) -> str | None:
        with contextlib.suppress(Refusal, OSError):
            return file_digest(checkout.content(path))
        return None

    return digest_of
