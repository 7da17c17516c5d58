"""The notes ref: a note holds one record a line, and notes merge by union."""

import asyncio
import os
import random
from pathlib import Path

from audition.errors import Refusal
from audition.repo.git import REGULAR, Entry, Repository

REF = "refs/notes/audition"
_ATTEMPTS = 8


async def read(repo: Repository, commit: str) -> list[bytes]:
    answer = await repo.attempt("notes", f"--ref={REF}", "show", commit)
    return [] if answer.code else _lines(answer.stdout)


async def read_all(repo: Repository, tip: str | None = REF) -> list[tuple[str, bytes]]:
    """Each line of each note, with the commit that it is on. That commit need not exist any more."""
    notes = await repo.entries(tip and await repo.resolve(tip))
    contents = await repo.contents([entry.blob for entry in notes.values()])
    return [(path.replace("/", ""), line) for path, note in zip(notes, contents, strict=True) for line in _lines(note)]


async def with_record(repo: Repository, tip: str | None, commit: str, record: bytes, index: Path) -> str:
    """A new tip for a commit that has no note yet. No ref moves, so that this one can move with the branch."""
    blob = await repo.write_blob(record + b"\n")
    tree = await repo.tree_with(tip, {f"{commit[:2]}/{commit[2:]}": Entry(REGULAR, blob)}, index)
    return await _commit(repo, tree, tip, message="Add a record")


async def append(repo: Repository, commit: str, record: bytes, index: Path) -> None:
    await _merge_in(repo, [(commit, record)], None, index)


async def sync(repo: Repository, remote: str, index: Path, push: bool) -> tuple[int, int]:
    """Merge with the remote's notes and push the result. Returns how many records came and how many went."""
    fetched, received = f"refs/audition/fetched-{os.getpid()}", 0
    for attempt in range(_ATTEMPTS):
        await asyncio.sleep(random.random() * 0.1 * attempt)  # someone else pushed first
        theirs = None
        if await repo.text("ls-remote", "--end-of-options", remote, REF):
            try:
                await repo.output(
                    "fetch", "-q", "--no-tags", "--refmap=", "--end-of-options", remote, f"+{REF}:{fetched}"
                )
                theirs = await repo.resolve(fetched)
            finally:
                await repo.attempt("update-ref", "-d", fetched)
        remote_lines = await read_all(repo, theirs)
        received += await _merge_in(repo, remote_lines, theirs, index)
        if (ours := await repo.resolve(REF)) in (None, theirs) or not push:
            return received, 0
        pushed = await repo.attempt(
            "push", "-q", "--no-follow-tags", "--end-of-options", remote, f"{ours}:{REF}", hooks=True
        )
        if not pushed.code:
            return received, len(set(await read_all(repo, ours)) - set(remote_lines))
        if (await repo.text("ls-remote", "--end-of-options", remote, REF)).partition("\t")[0] == (theirs or ""):
            break
    raise Refusal(f"Records were fetched, but {remote} refused ours:\n{pushed.stderr.strip()}\nRun sync again later.")


async def _merge_in(repo: Repository, lines: list[tuple[str, bytes]], theirs: str | None, index: Path) -> int:
    """Take the union by hand: `git notes merge` would let one side's deletion win."""
    for _ in range(_ATTEMPTS):
        tip = await repo.resolve(REF)
        held = await read_all(repo, tip)
        new = list(dict.fromkeys(lines).keys() - set(held))
        if not new and (theirs is None or (tip and await is_ancestor(repo, theirs, tip))):
            return 0
        if theirs and set(held) <= set(lines) and (not tip or await is_ancestor(repo, tip, theirs)):
            merged = theirs
        else:
            paths = {path.replace("/", ""): path for path in await repo.entries(tip)}
            notes: dict[str, list[bytes]] = {commit: [] for commit, _ in new}
            for commit, line in (*held, *sorted(new)):
                notes.get(commit, []).append(line)
            entries = {}
            for commit, note in notes.items():
                blob = await repo.write_blob(b"\n".join((*note, b"")))
                entries[paths.get(commit, f"{commit[:2]}/{commit[2:]}")] = Entry(REGULAR, blob)
            merged = await _commit(repo, await repo.tree_with(tip, entries, index), tip, theirs, message="Add records")
        if not (await repo.attempt("update-ref", REF, merged, tip or "")).code:
            return len(new)
    raise Refusal(f"{REF} cannot be updated: it is locked, or keeps changing. Try again.")


async def is_ancestor(repo: Repository, older: str, newer: str) -> bool:
    return not (await repo.attempt("merge-base", "--is-ancestor", older, newer)).code


async def _commit(repo: Repository, tree: str, *parents: str | None, message: str) -> str:
    if (await repo.attempt("var", "GIT_COMMITTER_IDENT")).code:  # as on a build machine that only syncs
        repo = repo.using(GIT_AUTHOR_NAME="Audition", GIT_COMMITTER_NAME="Audition", EMAIL="audition@localhost")
    flags = (word for parent in parents if parent for word in ("-p", parent))
    return await repo.text("commit-tree", "--no-gpg-sign", tree, *flags, "-m", message)


def _lines(note: bytes) -> list[bytes]:
    return [line for line in note.splitlines() if line]
