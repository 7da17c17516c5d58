"""The commit changes all that it names, or nothing, even if it is killed."""

import asyncio
import dataclasses
import itertools
import os
import shutil
from pathlib import Path

import pytest

from audition.errors import Refusal
from audition.model.code import FileEdit
from audition.repo import edits, transaction
from audition.repo.edits import Moved
from audition.repo.git import Entry, Repository
from audition.repo.transaction import CommitTransaction

CHANGE = {"a.py": "A = 2\n", "new/deep/c.py": "C = 1\n", "pkg/b.py": None}
HERE = Path(__file__).parent


async def prepared(user, files=CHANGE):
    repo = await Repository.containing(user.root)
    tree, entries = await user.head_with(repo, files)
    commit = await transaction.make_commit(repo, tree, user.head, "Change")
    changes = tuple(
        FileEdit(path, (user.root / path).read_bytes() if (user.root / path).exists() else None, text and text.encode())
        for path, text in files.items()
    )
    staged = await transaction.staged_entries(repo, *files)
    return repo, CommitTransaction(await repo.branch(), user.head, commit, b"{}", staged, entries, changes)


async def killed_at(step, repo, work, monkeypatch):
    """Leave the repository as a kill before that git command or that write would. False if there are fewer steps."""
    steps, copy = itertools.count(), repo.root.with_name("at the kill")

    def stopping(function):
        def wrapper(*arguments, **options):
            if next(steps) == step:
                shutil.copytree(repo.root, copy)
            return function(*arguments, **options)

        return wrapper

    with monkeypatch.context() as patch:
        for owner, name in (
            (transaction, "_move_refs"),
            (transaction, "_publish_index"),
            (transaction, "_clean_up"),
            (edits, "_put"),
        ):
            patch.setattr(owner, name, stopping(getattr(owner, name)))
        await transaction.commit(repo, work)
    if was_killed := copy.exists():
        shutil.rmtree(repo.root)
        copy.rename(repo.root)
    return was_killed


async def test_files_are_changed_made_and_removed_and_other_work_stays(user):
    user.write({"staged.txt": "mine"})
    user.git("add", "staged.txt")
    repo, work = await prepared(user)
    await transaction.commit(repo, work)
    assert (user.head, user.git("status", "--porcelain")) == (work.commit, "A  staged.txt\n")
    assert not (user.root / "pkg").exists()


async def test_a_refused_ref_update_undoes_every_edit(user):
    (user.root / "pkg/b.py").chmod(0o750)
    repo, work = await prepared(user)
    user.hook("reference-transaction", "exit 1")
    before = user.state()
    with pytest.raises(Refusal):
        await transaction.commit(repo, work)
    assert (user.state(), (user.root / "new").exists(), list(repo.git_dir.rglob("*.lock"))) == (before, False, [])


async def test_an_edit_that_the_user_has_made_meanwhile_is_not_undone(user):
    repo, work = await prepared(user)
    user.write({"a.py": CHANGE["a.py"]})
    before = user.state()
    with pytest.raises(Moved):
        await transaction.commit(repo, work)
    assert user.state() == before


@pytest.mark.parametrize("step", range(6))
async def test_a_kill_is_finished_or_undone(user, step, monkeypatch):
    repo, work = await prepared(user)
    before = user.state()
    assert await killed_at(step, repo, work, monkeypatch)
    notice = await transaction.recover(repo)
    if user.head == work.commit:
        assert ("Finished" in notice, user.git("status", "--porcelain")) == (True, "")
    else:
        assert ("Undid" in notice, user.state(), (user.root / "new").exists()) == (True, before, False)
    assert (await transaction.recover(repo), list(repo.git_dir.rglob("*.lock"))) == (None, [])


@pytest.mark.parametrize("step", range(1, 4))
async def test_a_mode_is_changed_with_the_commit_or_not_at_all(user, step, monkeypatch):
    repo, work = await prepared(user, {"a.py": "A = 2\n"})
    restaged = {"a.py": work.restaged["a.py"]._replace(mode="100755")}
    commit = await transaction.make_commit(repo, await repo.tree_with("HEAD", restaged, user.home / "i"), user.head, "")
    assert await killed_at(step, repo, dataclasses.replace(work, commit=commit, restaged=restaged), monkeypatch)
    await transaction.recover(repo)
    assert (os.access(user.root / "a.py", os.X_OK), user.git("status", "--porcelain")) == (user.head == commit, "")


@pytest.mark.parametrize("since", ["edited it", "committed it", "committed another file", "switched branch"])
async def test_code_that_a_kill_left_is_taken_out_or_named(user, since, monkeypatch):
    repo, work = await prepared(user, {"a.py": "A = 2\n"})
    await killed_at(1, repo, work, monkeypatch)
    user.write({".git/index.lock": None})  # as git advises
    if since == "edited it":
        user.write({"a.py": "A = 2\nMINE = 1\n"})
    elif since == "committed it":
        user.commit()
    elif since == "committed another file":
        user.git("commit", "--allow-empty", "--message", "Other work")
    else:
        user.git("checkout", "-b", "other")
    is_theirs, text = since.endswith(" it"), user.read("a.py")
    notice = await transaction.recover(repo)
    assert ("a.py" in notice, "Undid" in notice) == (is_theirs, not is_theirs)
    assert user.read("a.py") == (text if is_theirs else "A = 1\n")


async def test_a_commit_from_the_index_that_a_kill_left_behind_is_named(user, monkeypatch):
    repo, work = await prepared(user, {"a.py": "A = 2\n"})
    await killed_at(2, repo, work, monkeypatch)
    user.write({".git/index.lock": None})
    user.git("commit", "--message", "Other work")
    assert "took back its change to a.py" in await transaction.recover(repo)


@pytest.mark.parametrize("git_outlives_it", [False, True])
async def test_locks_on_refs_are_named_and_left(user, git_outlives_it, monkeypatch):
    repo, work = await prepared(user)
    await killed_at(3, repo, work, monkeypatch)
    held = [".git/HEAD.lock", ".git/refs/heads/main.lock", ".git/refs/notes/audition.lock"]
    user.write(dict.fromkeys(held, ""))
    for _ in range(2):
        notice = await transaction.recover(repo)
        assert all(lock in notice and (user.root / lock).exists() for lock in held)
    user.write(dict.fromkeys(held))
    if git_outlives_it:
        user.git("update-ref", "HEAD", work.commit)
    assert bool(await transaction.recover(repo)) == git_outlives_it
    assert (user.git("status", "--porcelain"), await transaction.recover(repo)) == ("", None)


async def test_a_journal_of_version_1_is_recovered(user):
    stored = (HERE.parent / "formats/journal-v1.json").read_text()
    user.write({"a.py": "new", ".git/audition/journal": stored.replace("1" * 40, user.head)})
    assert "Undid" in await transaction.recover(await Repository.containing(user.root))
    assert user.read("a.py") == "old"


async def test_an_unreadable_journal_is_named(user):
    user.write({".git/audition/journal": '{"format": 3}'})
    with pytest.raises(Refusal, match="audition/journal"):
        await transaction.recover(await Repository.containing(user.root))


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
async def test_a_private_edit_stays_hidden(user, flag):
    user.git("update-index", flag, "a.py")
    before = user.git("ls-files", "-v")
    repo, work = await prepared(user, {"a.py": "A = 2\n"})
    rows = await repo.index_rows("a.py", "pkg/b.py")
    assert {row.path for row in rows if row.skip_worktree or row.assume_unchanged} == {"a.py"}
    await transaction.commit(repo, work)
    assert user.git("ls-files", "-v") == before


@pytest.mark.parametrize("operation", ["cherry-pick", "revert"])
async def test_an_operation_is_found_under_reftable(user, newest_git, operation):
    user.git("refs", "migrate", "--ref-format=reftable")
    repo, work = await prepared(user)
    await transaction.commit(repo, work)
    user.commit({"a.py": "A = 3\n"})
    user.git(operation, work.commit, check=False)
    user.git("add", "--all")
    with pytest.raises(Refusal, match=operation):
        await transaction.require_calm(repo)


@pytest.mark.parametrize("trusted", ["true", "false"])
async def test_modes_are_those_that_git_add_gives(user, trusted):
    (user.root / "a.py").chmod(0o755)
    (user.root / "link").symlink_to("a.py")
    user.commit()
    for setting in ("core.fileMode", "core.symlinks"):
        user.git("config", setting, trusted)
    (user.root / "link").unlink()
    modes = {"a.py": 0o644, "pkg/b.py": 0o755, "new.py": 0o755, "link": 0o644}
    user.write(dict.fromkeys(modes, "edited"))
    for path, mode in modes.items():
        os.chmod(user.root / path, mode)
    repo = await Repository.containing(user.root)
    tracked = await transaction.staged_entries(repo, *modes)
    found = await asyncio.gather(*(repo.mode_for(path, entry) for path, entry in tracked.items()))
    user.git("add", "--all")
    assert found == [entry.mode for entry in (await transaction.staged_entries(repo, *modes)).values()]


async def test_a_tree_cannot_name_a_blob_that_the_repository_lacks(user):
    repo = await Repository.containing(user.root)
    with pytest.raises(Refusal, match="lacks"):
        await repo.tree_with("HEAD", {"a.py": Entry("100644", "1" * 40)}, user.home / "index")


def test_writing_files_is_all_or_nothing(user):
    first, before = FileEdit("new/c.py", None, b""), user.state()
    with pytest.raises(Moved, match=r"a\.py"):
        edits.write_files(user.root, [first, FileEdit("a.py", None, b"")])
    with pytest.raises(Refusal, match="outside"):
        edits.write_files(user.root, [first, FileEdit("../c.py", None, b"")])
    with pytest.raises(FileExistsError):  # only the writing shows that the first file is in the second one's way
        edits.write_files(user.root, [first, FileEdit("new/c.py/d.py", None, b"")])
    assert (user.state(), (user.root / "new").exists()) == (before, False)
    (user.root / "a.py").chmod(0o444)
    with pytest.raises(Refusal, match="read-only"):
        edits.write_files(user.root, [first, FileEdit("a.py", b"A = 1\n", b"")])
