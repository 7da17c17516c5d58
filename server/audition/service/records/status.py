"""Whether the evidence for each recorded function still holds. It goes by content, so it outlives a squash."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from audition.model.code import Target
from audition.python.changes.fingerprints import still_holds
from audition.python.locate import Function
from audition.service.checkout import Checkout
from audition.service.records.index import Note, RecordIndex
from audition.storage.record.statement import Checks, file_digest


class Changes(NamedTuple):
    """Where something that a record's tests used is not as the record has it."""

    files: tuple[str, ...] = ()
    is_as_accepted: bool = False  # they are the user's other edits, which the accept left out, and are still the same


ChangedSince = Callable[[Note], Changes]


class Standing(StrEnum):
    CURRENT = "current"
    STALE = "stale"  # something that its tests used has changed
    EDITED = "edited"
    FAILING = "failing"


@dataclass(frozen=True)
class Evidence:
    target: Target
    standing: Standing
    note: Note
    changed: tuple[str, ...] = ()
    is_as_accepted: bool = False  # it is stale only for edits that were there before the accept

    @property
    def needs_attention(self) -> bool:
        return self.standing is not Standing.CURRENT and not self.is_as_accepted


async def status(checkout: Checkout) -> list[Evidence]:
    """Functions that no longer exist are left out."""
    index, changed_since = await RecordIndex.read(checkout), changes_in(checkout)
    functions = (
        (target, checkout.module(target.path).functions[target.name]) for target in sorted(index.notes, key=str)
    )
    return [
        found
        for target, function in functions
        if (found := evidence(target, function, index.of(target), changed_since))
    ]


def evidence(target: Target, function: Function, notes: Sequence[Note], changed_since: ChangedSince) -> Evidence | None:
    if same_text := [note for note in notes if note.function.sha256 == function.digest]:
        if not (newest := same_text[-1]).record.predicate.checks.is_a_pass:
            return Evidence(target, Standing.FAILING, newest)
        changes = changed_since(newest)
        return Evidence(target, Standing.STALE if changes.files else Standing.CURRENT, newest, *changes)
    # A recheck of an edit that was thrown away says nothing about the text that is here now.
    lasting = [note for note in notes if note.was_committed]
    # And if the records all lie on another branch and start from this text, nothing has been edited here.
    elsewhere = not any(note.is_in_history for note in lasting)
    untouched = any(note.function.replaced == function.digest for note in lasting)
    return None if not lasting or (elsewhere and untouched) else Evidence(target, Standing.EDITED, lasting[-1])


def changes_in(checkout: Checkout) -> ChangedSince:
    changed_files = _changed_files_in(checkout)

    def changed_since(note: Note) -> Changes:
        now = changed_files(note.record.predicate.checks)
        return Changes(
            tuple(now), bool(now) and now == checkout.store.recall(f"left-out/{note.commit}", dict[str, str])
        )

    return changed_since


def note_other_edits(checkout: Checkout, commit: str, checks: Checks) -> None:
    """Right after an accept, so that the edits which it left out are not taken for changes made since."""
    if left_out := _changed_files_in(checkout)(checks):
        checkout.store.remember(f"left-out/{commit}", left_out)


def _changed_files_in(checkout: Checkout) -> Callable[[Checks], dict[str, str]]:
    """Gives the files in which something that a record's tests used is no longer the same, with their digests now."""
    content_of = functools.cache(checkout.content_if_any)
    digest_of = functools.cache(lambda path: "" if (content := content_of(path)) is None else file_digest(content))

    def changed_files(checks: Checks) -> dict[str, str]:
        differing = (path for path, was in checks.loaded.items() if digest_of(path) != was)
        # An older record does not say which parts its tests used, so for it any change to a file counts.
        used = checks.used or {}
        changed = (path for path in differing if not (path in used and still_holds(path, content_of(path), used[path])))
        return {path: digest_of(path) for path in (*changed, *(path for path in checks.absent if content_of(path)))}

    return changed_files
