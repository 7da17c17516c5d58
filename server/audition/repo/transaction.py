"""The one step that changes the user's repository. A journal lets the next start finish or undo it after a crash."""

import contextlib
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from audition.errors import Refusal
from audition.model.code import FileEdit
from audition.platform.files import locked
from audition.repo import journal, locks, notes
from audition.repo.edits import EditPlan, Moved, set_modes
from audition.repo.git import REGULAR, Entry, Repository
from audition.repo.journal import JournalV2

_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


@dataclass(frozen=True)
class CommitTransaction:
    branch: str | None
    parent: str | None
    commit: str
    record: bytes
    staged: dict[str, Entry | None]  # index entries as they were when this was prepared
    restaged: dict[str, Entry | None]  # and as they must become, or the user's next commit would revert this one
    edits: tuple[FileEdit, ...] = ()  # empty if an editor has made them


async def require_calm(repo: Repository) -> None:
    """Refuse during a merge, a rebase or the like, and while git holds a lock or a file has a conflict."""
    has_reftable = (repo.common_dir / "reftable").is_dir()  # there, some of these are refs and not files
    for name, operation in _OPERATIONS.items():
        if (repo.git_dir / name).exists() or (has_reftable and name.isupper() and await repo.resolve(name)):
            raise Refusal(f"A {operation} is in progress. Finish or abort it, then accept again.")
    possible = locks.index_lock(repo), *locks.ref_locks(repo, await repo.branch())
    if held := [lock for lock in possible if lock.exists()]:
        raise locks.locked_out(held)
    if conflicts := await repo.fields("ls-files", "--unmerged"):
        path = conflicts[0].partition("\t")[2]
        raise Refusal(f"{path} has a merge conflict. Resolve it, then accept again.")


async def staged_entries(repo: Repository, *paths: str) -> dict[str, Entry | None]:
    found = {row.path: row.entry for row in await repo.index_rows(*paths)} if paths else {}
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


async def commit(repo: Repository, transaction: CommitTransaction) -> None:
    """Edit the files, then move the branch and the notes together, then publish the index. Or change nothing."""
    await recover(repo)
    _work_folder(repo).mkdir(exist_ok=True)
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(locked(_work_folder(repo) / "busy"))
        except BlockingIOError:
            raise Refusal("Another accept holds the lock on this repository. Try again in a moment.") from None
        await require_calm(repo)
        plan = EditPlan.checked(repo.root, transaction.edits)
        entry = await _journal_entry(repo, transaction, plan)
        journal.write(_journal_file(repo), entry)
        has_edited = False
        try:
            locks.lock_index(repo, via=_work_folder(repo) / "claim")
            await _require_unmoved(repo, transaction)
            await _draft_index(repo, transaction.restaged)
            has_edited = True
            plan.apply()
            await _move_refs(repo, transaction)
            _publish_index(repo)
            set_modes(repo.root, _new_modes(entry))
        except BaseException:
            if await repo.resolve("HEAD") == transaction.commit:
                await _finish(repo, entry)
            elif has_edited:
                plan.undo()
            _clean_up(repo)
            raise
        plan.remove_emptied_folders()
        _clean_up(repo)


async def recover(repo: Repository) -> str | None:
    """Finish or undo an accept that was killed, and say which."""
    if not _journal_file(repo).exists():
        return None
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(locked(_work_folder(repo) / "busy"))
            entry = journal.read(_journal_file(repo))
        except (BlockingIOError, FileNotFoundError):  # that accept is still running, or has just ended
            return None
        return await _recover(repo, entry)


async def _recover(repo: Repository, entry: JournalV2) -> str | None:
    held = locks.ref_locks(repo, entry.branch)  # before HEAD is read, since git moves it and then lets go of these
    head = await repo.resolve("HEAD")
    advice = f" git's locks are still there. {locks.advice(held)}" if held else ""
    if head == entry.commit:
        await _finish(repo, entry)
    if head and await notes.is_ancestor(repo, entry.commit, head):
        _clean_up(repo)
        if reverted := await _reverted(repo, entry, head):
            advice += f" A later commit took back its change to {', '.join(reverted)}. Check `git status`."
        return f"Finished an accept that was interrupted: it is commit {entry.commit[:7]}.{advice}"

    not_undone = [] if entry.undone else await _undo(repo, entry, head)
    if held:
        # The git command that took them may have outlived the accept, and may yet move the branch.
        journal.write(_journal_file(repo), replace(entry, undone=True))
        locks.unlock_index(repo)
    else:
        _clean_up(repo)
    if not_undone:
        return (
            f"An accept was interrupted, and its change may still be in {', '.join(not_undone)}, which you have "
            f"edited or committed since. Check that against `git show {entry.commit[:7]}`.{advice}"
        )
    if entry.branch and await notes.is_ancestor(repo, entry.commit, entry.branch):
        branch = entry.branch.removeprefix("refs/heads/")
        return f"An accept was interrupted after it made commit {entry.commit[:7]}, which is on {branch}.{advice}"
    return None if entry.undone and not held else f"Undid an accept that was interrupted before its commit.{advice}"


async def _reverted(repo: Repository, entry: JournalV2, head: str) -> list[str]:
    """The files that are as before the accept again, as after a commit from the index that it never got to update."""
    before, accepted, now = [await repo.entries(tree, *entry.restaged) for tree in (entry.parent, entry.commit, head)]
    return [path for path in entry.restaged if now.get(path) == before.get(path) != accepted.get(path)]


async def _undo(repo: Repository, entry: JournalV2, head: str | None) -> list[str]:
    """Put back the files that the user has neither edited nor committed since. Returns the others."""
    plan = _plan(repo, entry)
    if not (paths := [edit.path for edit in plan.edits]):
        return []
    then, now = await repo.entries(entry.parent, *paths), await repo.entries(head, *paths)
    uncommitted = tuple(edit for edit in plan.edits if then.get(edit.path) == now.get(edit.path))
    EditPlan(repo.root, uncommitted, plan.new_folders).undo()
    return plan.changed_files()


async def _finish(repo: Repository, entry: JournalV2) -> None:
    """The branch has moved. Bring the index and the files along, except where the user has changed them since."""
    now = await staged_entries(repo, *entry.restaged)
    pending = {
        path: Entry(*new) if new else None
        for path, new in entry.restaged.items()
        if now[path] == entry.staged[path] != new
    }
    if pending:
        locks.lock_index(repo, via=_work_folder(repo) / "claim")
        await _draft_index(repo, pending)
        _publish_index(repo)
    if entry.undone:
        _plan(repo, entry).apply_where_unchanged()
    set_modes(repo.root, _new_modes(entry))
    _plan(repo, entry).remove_emptied_folders()


async def _journal_entry(repo: Repository, transaction: CommitTransaction, plan: EditPlan) -> JournalV2:
    # Recovery needs the old entry of each path that is restaged, even one that the caller did not ask about.
    unknown = await staged_entries(repo, *(transaction.restaged.keys() - transaction.staged.keys()))
    return JournalV2(
        transaction.branch,
        transaction.parent,
        transaction.commit,
        {**unknown, **transaction.staged},
        {**transaction.restaged},
        plan.edits,
        plan.new_folders,
    )


def _plan(repo: Repository, entry: JournalV2) -> EditPlan:
    return EditPlan(repo.root, entry.edits, entry.new_folders)


def _new_modes(entry: JournalV2) -> dict[str, str]:
    """A file's mode follows that of its entry in the index, or the user's next `commit -a` would revert the change."""
    old = {path: Entry(*staged).mode for path, staged in entry.staged.items() if staged}
    new = {path: Entry(*staged).mode for path, staged in entry.restaged.items() if staged}
    return {path: mode for path, mode in new.items() if mode != old.get(path, REGULAR)}


async def _require_unmoved(repo: Repository, transaction: CommitTransaction) -> None:
    if (await repo.branch(), await repo.resolve("HEAD")) != (transaction.branch, transaction.parent):
        raise Moved("HEAD moved while Audition was working, so nothing was committed. Try again.")
    if await staged_entries(repo, *transaction.staged) != transaction.staged:
        raise Moved("The staged changes changed while Audition was working, so nothing was committed. Try again.")


async def _move_refs(repo: Repository, transaction: CommitTransaction) -> None:
    tip, new = await repo.resolve(notes.REF), transaction.commit
    noted = await notes.with_record(repo, tip, new, transaction.record, _work_folder(repo) / "notes-index")
    absent = "0" * len(new)
    updates = f"update {notes.REF} {noted} {tip or absent}\nupdate HEAD {new} {transaction.parent or absent}\n"
    await repo.output("update-ref", "-m", "audition: accept", "--stdin", stdin=updates.encode(), hooks=True)


async def _draft_index(repo: Repository, entries: Mapping[str, Entry | None]) -> None:
    """Write a copy of the user's index that has these entries."""
    _remove_drafts(repo)
    if (repo.git_dir / "index").exists():
        shutil.copy2(repo.git_dir / "index", _work_folder(repo) / "index")
    draft = repo.using(GIT_INDEX_FILE=_work_folder(repo) / "index")
    replaced = [row for row in await draft.index_rows(*entries) if entries.get(row.path)]
    await draft.set_entries(entries)
    # A new entry has neither flag, so the user's private edits would show, and go into their next `commit -a`.
    await draft.set_flag("--skip-worktree", [row.path for row in replaced if row.skip_worktree])
    await draft.set_flag("--assume-unchanged", [row.path for row in replaced if row.assume_unchanged])


def _publish_index(repo: Repository) -> None:
    (_work_folder(repo) / "index").replace(repo.git_dir / "index")


def _clean_up(repo: Repository) -> None:
    locks.unlock_index(repo)
    _remove_drafts(repo)
    (_work_folder(repo) / "claim").unlink(missing_ok=True)
    _journal_file(repo).unlink(missing_ok=True)


def _remove_drafts(repo: Repository) -> None:
    for draft in _work_folder(repo).glob("*index*"):
        draft.unlink()


def _journal_file(repo: Repository) -> Path:
    return _work_folder(repo) / "journal"


def _work_folder(repo: Repository) -> Path:
    return repo.git_dir / "audition"
