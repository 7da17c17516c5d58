import contextlib
import os
import shutil
from pathlib import Path

import pytest

from audition.repo import snapshot
from audition.repo.extras import Extras, list_ignored
from audition.repo.git import Entry, Repository
from audition.repo.scratch import open_pool
from projects import Checkout


class User(Checkout):
    """A checkout, and the steps with which every request to the repo package starts."""

    def another(self, name, files=None):
        """A second repository beside this one. With no files, only its folder."""
        other = User(self.root.with_name(name), self.home)
        other.root.mkdir()
        other.env = self.env
        if files is not None:
            other.git("init", "--quiet")
            other.commit(files)
        return other

    def at(self, root):
        """For running git in another folder, such as scratch."""
        there = Checkout(root, self.home)
        there.env = self.env
        return there

    @contextlib.asynccontextmanager
    async def opened(self, asked=(), unsaved=None):
        repo = await Repository.containing(self.root)
        async with open_pool(repo, await repo.resolve("HEAD"), 1, 1000) as pool:
            (pool.folder / "index.lock").touch()  # as a cancelled request may leave it, in a pool that is kept
            frozen = await snapshot.take(pool.repo, unsaved or {}, pool.folder / "index")
            yield repo, pool, await Extras.find(pool, frozen, await list_ignored(repo), asked, unsaved or {})

    @contextlib.asynccontextmanager
    async def scratch(self, asked=(), committed=False):
        """Scratch for the checkout as it stands, or for HEAD as a commit."""
        async with self.opened(asked) as (repo, pool, extras):
            tree = await repo.resolve("HEAD^{tree}") if committed else extras.snapshot.tree
            async with pool.lease(await extras.laid_over(tree, committed)) as scratch:
                yield self.at(scratch.tree), extras

    async def head_with(self, repo, files):
        """HEAD's tree with these files, and their entries. None removes one."""
        entries = dict.fromkeys(files)
        for path, text in files.items():
            if text is not None:
                entries[path] = Entry("100644", await repo.text("hash-object", "-w", "--stdin", stdin=text.encode()))
        return await repo.tree_with("HEAD", entries, self.home / "index"), entries


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A repository with one commit. This process has its user's variables, and scratch is in the test's own folder."""
    user = User(tmp_path / "a project", tmp_path / "home")
    for name in list(os.environ):
        if name.startswith(("GIT_", "XDG_", "UV_")) or name == "VIRTUAL_ENV":
            monkeypatch.delenv(name)
    for name, value in {**user.env, "XDG_CACHE_HOME": str(tmp_path / "cache")}.items():
        monkeypatch.setenv(name, value)
    user.env = os.environ
    user.root.mkdir()
    user.git("init", "--quiet")
    user.commit({".gitignore": ".venv\n__pycache__\n", "a.py": "A = 1\n", "pkg/b.py": "B = 1\n"})
    return user


@pytest.fixture
def newest_git(monkeypatch):
    if not (git := shutil.which(os.environ.get("NEWEST_GIT", ""))):
        pytest.skip("needs NEWEST_GIT to name a git of version 2.54 or later")
    monkeypatch.setenv("PATH", str(Path(git).parent), prepend=os.pathsep)
