"""The one step that changes the user's repository. A journal lets the next start finish or undo it after a crash."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import Literal

import msgspec

from audition.errors import Refusal
from audition.model import Value
from audition.platform.files import locked, write_whole
from audition.repo import notes
from audition.repo.git import Entry, Repository, literal

_LOCK_TEXT = b"held by `audition accept`; any audition command will clear it\n"
_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Moved(Refusal):
    """The repository changed after the commit was prepared. Preparing it again may work."""


class FileEdit(Value, frozen=True):
    path: str
    before: bytes
    after: bytes


class Landing(Value, frozen=True):
    branch: str | None
    parent: str | None
    commit: str
    record: bytes
    staged: dict[str, Entry | None]  # index entries as they were when this was prepared
    restaged: dict[str, Entry]  # and as they must become, or the user's next commit would revert this one
    edit: FileEdit | None = None  # None if an editor has made the edit
    format: Literal[1] = 1


async def require_calm(repo: Repository) -> None:
    for name, operation in _OPERATIONS.items():
        if (repo.git_dir / name).exists():
            raise Refusal(f"A {operation} is in progress. Finish or abort it, then accept again.")
    if (repo.git_dir / "index.lock").exists():
        raise _locked_out(repo)
    if conflicts := await repo.fields("ls-files", "--unmerged"):
        raise Refusal(f"{conflicts[0].partition(chr(9))[2]} has a merge conflict. Resolve it, then accept again.")


async def staged_entries(repo: Repository, *paths: str) -> dict[str, Entry | None]:
    rows = (row.split("\t", 1) for row in await repo.fields("ls-files", "--stage", "--", *map(literal, paths)))
    found = {path: Entry(*about.split()[:2]) for about, path in rows}
    return {path: found.get(path) for path in paths}


async def make_commit(repo: Repository, tree: str, parent: str | None, message: str) -> str:
    """Write a commit object. No ref moves."""
    signs = await repo.optional("config", "--type=bool", "commit.gpgsign") == "true"  # commit-tree ignores the setting
    flags = (*(("-p", parent) if parent else ()), *(("-S",) if signs else ()))
    answer = await repo.attempt("commit-tree", tree, *flags, stdin=os.fsencode(message))
    if answer.code:
        what = "Signing the commit failed" if signs else "git could not make the commit"
        raise Refusal(f"{what}:\n{answer.stderr.strip()}\nPut that right and accept again.")
    return answer.stdout.decode().strip()


async def land(repo: Repository, landing: Landing) -> None:
    """Edit the file, then move the branch and the notes together, then publish the index. Or change nothing."""
    await recover(repo)
    _desk(repo).mkdir(exist_ok=True)
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(locked(_desk(repo) / "busy"))
        except BlockingIOError:
            raise Refusal("Another accept holds the lock on this repository. Try again in a moment.") from None
        await require_calm(repo)
        write_whole(_desk(repo) / "journal", msgspec.json.encode(landing))
        try:
            _lock_index(repo)
            await _require_unmoved(repo, landing)
            await _draft_index(repo, landing.restaged)
            if landing.edit:
                edit_file(repo.root, landing.edit)
            await _move_refs(repo, landing)
            (_desk(repo) / "index").replace(repo.git_dir / "index")
        except BaseException:
            await _settle(repo, landing)
            raise
        _tidy(repo)


async def recover(repo: Repository) -> str | None:
    """Finish or undo an accept that was killed, and say which."""
    journal = _desk(repo) / "journal"
    if not journal.exists():
        return None
    with contextlib.suppress(BlockingIOError, FileNotFoundError), locked(_desk(repo) / "busy"):
        landing = msgspec.json.decode(journal.read_bytes(), type=Landing)
        if await _settle(repo, landing):
            return f"Finished an accept that was interrupted: it is commit {landing.commit[:7]}."
        return "Undid an accept that was interrupted before its commit."
    return None


def edit_file(root: Path, edit: FileEdit) -> None:
    file = root / edit.path
    if file.read_bytes() != edit.before:
        raise Moved(f"{edit.path} changed while the candidate was being confirmed. Accept again.")
    if not os.access(file, os.W_OK):
        raise Refusal(f"{edit.path} is read-only. Make it writable, then accept again.")
    write_whole(file, edit.after, via=_partial(file))


async def _settle(repo: Repository, landing: Landing) -> bool:
    """Bring the repository to the state before or after, touching only what still is as the accept left it."""
    head = await repo.resolve("HEAD")
    if head == landing.commit:
        staged = await staged_entries(repo, *landing.restaged)
        if pending := {
            path: new for path, new in landing.restaged.items() if staged[path] == landing.staged[path] != new
        }:
            _lock_index(repo)
            await _draft_index(repo, pending)
            (_desk(repo) / "index").replace(repo.git_dir / "index")
    elif head == landing.parent and (edit := landing.edit) and await repo.branch() == landing.branch:
        file = repo.root / edit.path
        _partial(file).unlink(missing_ok=True)
        if file.exists() and file.read_bytes() == edit.after:
            write_whole(file, edit.before, via=_partial(file))
    _tidy(repo)
    return head is not None and await notes.is_ancestor(repo, landing.commit, head)


async def _require_unmoved(repo: Repository, landing: Landing) -> None:
    if (await repo.branch(), await repo.resolve("HEAD")) != (landing.branch, landing.parent):
        raise Moved("HEAD moved while the candidate was being confirmed. Accept again.")
    if await staged_entries(repo, *landing.staged) != landing.staged:
        raise Moved("The staged changes changed while the candidate was being confirmed. Accept again.")


async def _move_refs(repo: Repository, landing: Landing) -> None:
    tip = await repo.resolve(notes.REF)
    noted = await notes.with_record(repo, tip, landing.commit, landing.record, _desk(repo) / "notes-index")
    absent = "0" * len(landing.commit)
    swaps = f"update {notes.REF} {noted} {tip or absent}\nupdate HEAD {landing.commit} {landing.parent or absent}\n"
    await repo.output("update-ref", "-m", "audition: accept", "--stdin", stdin=swaps.encode(), hooks=True)


async def _draft_index(repo: Repository, entries: dict[str, Entry]) -> None:
    for leftover in _desk(repo).glob("*index*"):
        leftover.unlink()
    if (repo.git_dir / "index").exists():
        shutil.copy2(repo.git_dir / "index", _desk(repo) / "index")
    await repo.using(GIT_INDEX_FILE=_desk(repo) / "index").set_entries(entries)


def _lock_index(repo: Repository) -> None:
    if _holds_lock(repo):
        return
    claim, lock = _desk(repo) / "claim", repo.git_dir / "index.lock"
    claim.write_bytes(_LOCK_TEXT)
    try:
        try:
            os.link(claim, lock)  # so the lock never exists without the text that shows it to be ours
        except PermissionError:  # a file system without hard links
            with lock.open("xb") as stream:
                stream.write(_LOCK_TEXT)
    except FileExistsError:
        raise _locked_out(repo) from None


def _holds_lock(repo: Repository) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return (repo.git_dir / "index.lock").read_bytes() == _LOCK_TEXT
    return False


def _tidy(repo: Repository) -> None:
    if _holds_lock(repo):
        (repo.git_dir / "index.lock").unlink()
    for leftover in (*_desk(repo).glob("*index*"), _desk(repo) / "claim", _desk(repo) / "journal"):
        leftover.unlink(missing_ok=True)


def _locked_out(repo: Repository) -> Refusal:
    return Refusal(
        f"git's index is locked ({repo.git_dir / 'index.lock'}). "
        "Let the other git command finish, or delete that file if none is running, then accept again."
    )


def _desk(repo: Repository) -> Path:
    return repo.git_dir / "audition"


def _partial(file: Path) -> Path:
    return file.with_name(f".{file.name}.audition")
