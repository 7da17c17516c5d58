"""The valid records, under the function that each is about, wherever that function now lives."""

import contextlib
import difflib
import re
from dataclasses import dataclass
from typing import Self

import msgspec

from audition.errors import Refusal
from audition.model import digest
from audition.model.code import Target
from audition.python.locate import Function, read_module
from audition.python.text import decode
from audition.repo import blobs, notes
from audition.repo.git import Repository, literal
from audition.service.checkout import Checkout
from audition.storage.record import trailers
from audition.storage.record.statement import RecordedFunction, Statement, from_line

_SIMILAR = 0.5  # as for git's renames
_RECORDED_NAME = re.compile(rb'"name": ?("[^"]+"), ?"sha256"')


@dataclass(frozen=True)
class Note:
    commit: str  # the one that it was attached to
    record: Statement
    function: RecordedFunction
    is_in_history: bool  # HEAD descends from that commit, or from one whose trailer names the record
    was_committed: bool = True  # False for a recheck of text that no commit has held


@dataclass(frozen=True)
class RecordIndex:
    notes: dict[Target, list[Note]]  # the oldest first

    @classmethod
    async def read(cls, checkout: Checkout, path: str | None = None) -> Self:
        """With `path`, only the records that may be about that file's functions, which is much quicker."""
        repo, names = checkout.repo, path and {msgspec.json.encode(name) for name in _functions(checkout, path)}
        lines = [
            (commit, line)
            for commit, line in await notes.read_all(repo)
            if not isinstance(names, set) or not names.isdisjoint(_RECORDED_NAME.findall(line))
        ]
        history = await repo.optional("log", "--no-notes", "--no-show-signature", "--format=%H%n%B") if lines else ""
        known = {*trailers.records(history or ""), *(history or "").split("\n")}
        recorded: dict[Target, list[Note]] = {}
        for commit, line in lines:
            if (record := from_line(line)) is None:
                continue
            for function in record.predicate.functions:
                if not function.tested:
                    continue
                was_committed = await _was_committed(repo, commit, record, function)
                note = Note(commit, record, function, commit in known or digest(line) in known, was_committed)
                recorded.setdefault(function.target, []).append(note)

        found: dict[Target, list[Note]] = {}
        present = {file: _functions(checkout, file) for file in {target.path for target in recorded}}
        for target, about_it in recorded.items():
            newest = max(about_it, key=_age)
            home = target if target.name in present[target.path] else await _moved_to(checkout, newest)
            if home and path in (None, home.path):
                found.setdefault(home, []).extend(about_it)
        return cls({target: sorted(about_it, key=_age) for target, about_it in found.items()})

    def of(self, target: Target) -> list[Note]:
        return self.notes.get(target, [])


async def function_at(repo: Repository, revision: str, target: Target) -> Function | None:
    found = await _file_and_function_at(repo, revision, target)
    return found[1] if found else None


async def file_holding(repo: Repository, commit: str, function: RecordedFunction) -> bytes | None:
    """The function's file, in this commit or in the first later one that has the recorded text."""
    later = await repo.optional("rev-list", "--reverse", f"{commit}..HEAD", "--", literal(function.path))
    for revision in (commit, *(later or "").split()):
        found = await _file_and_function_at(repo, revision, function.target)
        if found and found[1].digest == function.sha256:
            return found[0]
    return None


async def _file_and_function_at(repo: Repository, revision: str, target: Target) -> tuple[bytes, Function] | None:
    with contextlib.suppress(Refusal, KeyError):  # there is no such commit, file or function, or it does not parse
        content = await blobs.read(repo, (await repo.entries(revision, target.path))[target.path].blob, target.path)
        return content, read_module(target.path, decode(content, target.path)).functions[target.name]
    return None


async def _was_committed(repo: Repository, commit: str, record: Statement, function: RecordedFunction) -> bool:
    if record.predicate.event == "accept" or function.path not in record.predicate.checks.uncommitted:
        return True
    return await file_holding(repo, commit, function) is not None


async def _moved_to(checkout: Checkout, note: Note) -> Target | None:
    """A function of the same name, in a file that had none when this was recorded, with the same text or much of it."""
    repo, name = checkout.repo, note.function.name
    last = next(part for part in reversed(name.partition("#")[0].split(".")) if part not in ("setter", "deleter", ""))
    files = await repo.optional("grep", "-z", "-l", "--untracked", "-F", "-e", f"def {last}", "--", "*.py")
    old = await function_at(repo, note.commit, note.function.target) if files and note.is_in_history else None
    scores = {}
    for path in filter(None, (files or "").split("\0")):
        function = _functions(checkout, path).get(name)
        if function and not await function_at(repo, note.commit, Target(path, name)):
            likeness = difflib.SequenceMatcher(None, old.text.split(), function.text.split()).ratio() if old else 0
            scores[path] = 2 if function.digest == note.function.sha256 else likeness
    best = max(scores, key=scores.__getitem__, default=None)
    return Target(best, name) if best and scores[best] >= _SIMILAR else None


def _functions(checkout: Checkout, path: str) -> dict[str, Function]:
    return checkout.module(path).functions if checkout.content_if_any(path) is not None else {}


def _age(note: Note) -> str:
    return note.record.predicate.created
