"""Scratch looks like the checkout, and nothing that one holder does to it reaches the next."""

import os
import shutil

import pytest

from audition.errors import Refusal
from audition.platform import launch, scratch_root
from audition.platform.files import locked
from audition.platform.sandbox import Confinement, choose
from audition.repo.scratch_area import sweep

QUESTIONS = ("describe --tags", "rev-parse --abbrev-ref HEAD", "ls-files -v", "status --porcelain --ignored", "branch")


def answers(checkout):
    return [checkout.git(*question.split()) for question in QUESTIONS]


async def test_git_gives_the_same_answers_as_in_the_checkout(user):
    user.commit({".gitignore": "*.db\n", "quiet.txt": "1", "gone.txt": "1"})
    user.git("tag", "--annotate", "--message", "One", "v1.0")
    user.git("checkout", "--quiet", "-b", "topic/x")
    user.git("remote", "add", "origin", "https://me:hunter2@example.invalid/r.git?token=hunter2")
    user.git("config", "http.extraHeader", "hunter2")
    user.git("update-index", "--assume-unchanged", "quiet.txt")
    user.write({"a.py": "A = 2\n", "staged.py": "", ".git/info/exclude": "mine\n"})
    user.git("add", "a.py", "staged.py")
    user.write({"a.py": "A = 3\n", "new.py": "", "cases.db": "", "mine": "", "gone.txt": None, "quiet.txt": "2"})
    async with user.scratch() as (there, _):
        assert answers(there) == answers(user)
        assert there.git("remote", "get-url", "origin") == "https://example.invalid/r.git\n"
        assert "hunter2" not in there.read(".git/config")


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
async def test_git_works_in_the_sandbox_for_a_linked_worktree(user, sandbox):
    try:
        kind = choose(sandbox)
    except Refusal:
        pytest.skip(f"{sandbox} does not work here")
    user.git("tag", "v1.0")
    linked = user.another("linked")
    user.git("worktree", "add", "--quiet", "-b", "side", str(linked.root))
    async with linked.opened() as (_, pool, extras), pool.lease(extras.snapshot.tree) as scratch:
        confinement = Confinement(kind, (scratch.tree,), scratch.readable, {}, False, 1000, 1000)
        script = "git describe --tags --dirty && git status --short --branch"
        ended = await launch.run(["sh", "-c", script], scratch.tree, os.environ, confinement, launch.after(60))
        assert (ended.output, scratch.is_untouched()) == ("v1.0\n## side\n", True)


async def test_what_a_holder_does_reaches_nobody_else(user):
    user.git("tag", "v1.0")
    user.write({"outside/.git/precious": "", ".git/info/exclude": "outside\n"})
    before = user.state()
    async with user.opened() as (_, pool, extras):
        for harm in ("git alone", "files too"):
            async with pool.lease(extras.snapshot.tree) as scratch:
                there = user.at(scratch.tree)
                there.git("commit", "--allow-empty", "--message", "Stray")
                there.git("tag", "--delete", "v1.0")
                there.git("config", "core.worktree", str(user.root))
                if harm == "files too":
                    shutil.rmtree(there.root / "pkg")
                    (there.root / "pkg").symlink_to(user.root / "outside")
                    there.write({"a.py": "", "stray/x.py": ""})
                assert not scratch.is_untouched()
            async with pool.lease(extras.snapshot.tree) as scratch:
                assert answers(there)[:3] == answers(user)[:3]
                assert (there.git("status", "--porcelain"), scratch.is_untouched()) == ("", True)
    assert (user.state(), (user.root / "outside/.git/precious").exists()) == (before, True)


async def test_spared_files_can_be_written_made_and_removed(user):
    spared = ["a.py", "pkg/b.py", "new/deep/c.py"]
    async with user.opened() as (_, pool, extras):
        async with pool.lease(extras.snapshot.tree, spared) as scratch:
            there = user.at(scratch.tree)
            there.write({"a.py": "A = 2\n", "pkg/b.py": None, "new/deep/c.py": ""})
            (user.home / "same-inode").hardlink_to(there.root / "a.py")
            assert scratch.is_untouched()
        async with pool.lease(extras.snapshot.tree, spared) as scratch:
            assert not (there.root / "new").exists()
            there.write({"new/stray.py": ""})
            assert not scratch.is_untouched()
        async with pool.lease(extras.snapshot.tree, ["pkg/b.py"]):
            assert (there.git("status", "--porcelain"), (user.home / "same-inode").read_text()) == ("", "A = 1\n")


async def test_a_worktree_follows_edits_and_other_spared_files(user):
    async with user.opened() as (_, pool, extras):
        edited, _ = await user.head_with(pool.repo, {"a.py": "A = 3\n"})
        async with pool.lease(extras.snapshot.tree, ["pkg/b.py"]) as scratch:
            there = user.at(scratch.tree)
            there.write({"pkg/b.py": "left behind"})
        async with pool.lease(edited):
            assert (there.read("a.py"), there.read("pkg/b.py")) == ("A = 3\n", user.read("pkg/b.py"))
            assert there.git("status", "--porcelain") == " M a.py\n" and scratch.is_untouched()
            there.write({"pkg/b.py": "no longer spared"})
            assert not scratch.is_untouched()
        async with pool.lease(extras.snapshot.tree):
            assert there.git("status", "--porcelain") == ""


async def test_a_kept_pool_sees_new_tags(user):
    async with user.opened() as (_, pool, extras):
        async with pool.lease(extras.snapshot.tree):
            user.git("tag", "v2")
        await pool.read_git_state()
        async with pool.lease(extras.snapshot.tree) as scratch:
            assert user.at(scratch.tree).git("tag") == "v2\n"


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
async def test_a_sparse_partial_clone_downloads_nothing(user, index):
    user.commit({"docs/big.txt": "not needed", "docs/.gitattributes": "*.bin filter=x\n", ".gitattributes": "#\n"})
    user.git("config", "uploadpack.allowFilter", "true")
    clone = user.another("clone")
    user.git("clone", "--quiet", "--filter=blob:none", "--sparse", user.root.as_uri(), str(clone.root))
    clone.git("sparse-checkout", "set", index, "pkg")
    clone.write({"pkg/new.py": ""})
    clone.git("config", "remote.origin.uploadpack", f"touch '{user.home}/fetched'; false")
    async with clone.opened() as (repo, pool, extras):
        tree, _ = await clone.head_with(repo, {"a.py": "A = 2\n"})
        assert "docs/big.txt" in await repo.entries(tree)
        for leased, status in ((extras.snapshot.tree, "?? pkg/new.py\n"), (tree, "M  a.py\n")):
            async with pool.lease(await extras.laid_over(leased, committed=leased == tree)) as scratch:
                assert not (scratch.tree / "docs").exists()
                assert user.at(scratch.tree).git("status", "--porcelain") == status
                user.at(scratch.tree).git("write-tree")  # as the pre-commit framework does
    assert not (user.home / "fetched").exists()


async def test_an_older_commit_of_a_partial_clone_can_be_leased(user):
    user.commit({"a.py": "A = 2\n"})
    user.git("config", "uploadpack.allowFilter", "true")
    clone = user.another("clone")
    user.git("clone", "--quiet", "--filter=blob:none", user.root.as_uri(), str(clone.root))
    async with clone.opened() as (repo, pool, _), pool.lease(await repo.resolve("HEAD~^{tree}")) as scratch:
        assert (scratch.tree / "a.py").read_text() == "A = 1\n"


async def test_a_repository_with_no_commit(user):
    fresh = user.another("fresh")
    fresh.git("init", "--quiet", "--initial-branch=trunk")
    fresh.write({"a.py": ""})
    async with fresh.scratch() as (there, _):
        assert there.git("status", "--short", "--branch") == fresh.git("status", "--short", "--branch")


def test_the_scratch_root_is_private_and_not_hidden(user, tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")
    for name in ("lasting", "temp"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(scratch_root, "LASTING_TEMP", tmp_path / "lasting")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temp"))
    first = scratch_root.scratch_root()
    assert first.parent == tmp_path / "lasting"
    first.chmod(0o777)
    assert scratch_root.scratch_root().parent == tmp_path / "temp"
    first.rmdir()
    first.symlink_to(tmp_path / "temp" / first.name)
    assert scratch_root.scratch_root().parent == tmp_path / "temp"


async def test_the_sweep_removes_an_area_once_its_repository_is_gone_and_its_runs_have_ended(user):
    async with user.opened() as (_, pool, _):
        shutil.rmtree(user.root)
        sweep(limit_mb=1)
        assert pool.folder.exists()
    sweep(limit_mb=2)
    assert not pool.area.exists()


async def test_the_sweep_sheds_the_oldest_idle_worktrees(user):
    async with user.opened() as (_, pool, _):
        slots = pool.folder.parent
    for age, name in enumerate(("tree0", "tree1", "tree2")):
        (slots / name).mkdir()
        (slots / name / "file").write_bytes(os.urandom(700_000))
        (lock := slots / f"{name}.lock").touch()
        os.utime(lock, (0, lock.stat().st_mtime - age))
    with locked(slots / "tree2.lock"):
        sweep(limit_mb=1)
    assert sorted(slot.name for slot in slots.iterdir() if slot.is_dir()) == ["tree0", "tree2"]
