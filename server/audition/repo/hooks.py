"""The user's commit hooks, run as `git commit` would run them, but in scratch."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager

from audition.errors import Refusal
from audition.guest.audition_guest.secret_values import Secrets
from audition.model.scratch import Scratch
from audition.platform import launch, shell
from audition.repo.extras import Extras
from audition.repo.git import Repository, environment
from audition.repo.hook_commands import HookCommands
from audition.repo.hook_tools import HookTools
from audition.repo.hook_worktree import HookWorktree
from audition.repo.scratch import ScratchPool

_BEFORE_COMMIT = ("pre-commit", "prepare-commit-msg", "commit-msg")
_MESSAGE_FILE = ".git/COMMIT_EDITMSG"


class Hooks:
    def __init__(self, worktree: HookWorktree | None, secrets: Secrets) -> None:
        self._worktree = worktree  # None if the user has no hook that runs before a commit
        self._secrets = secrets

    async def pre_commit(self, tree: str, paths: Sequence[str]) -> tuple[launch.Exit, dict[str, bytes | None]] | None:
        """With `tree` staged: how the hook ended, and those files as it left them. None if there is no hook."""
        if self._worktree is None:
            return None
        await self._worktree.stage(tree, paths)
        if (ended := await self._worktree.run("pre-commit")) is None:
            return None
        files = {path: self._worktree.root / path for path in paths}
        return ended, {path: file.read_bytes() if file.is_file() else None for path, file in files.items()}

    async def message(self, text: str) -> str:
        """The commit message as the hooks leave it. Call `pre_commit` first."""
        if self._worktree is None:
            return text
        file = self._worktree.root / _MESSAGE_FILE
        file.write_bytes(os.fsencode(text))
        for event, *arguments in (("prepare-commit-msg", _MESSAGE_FILE, "message"), ("commit-msg", _MESSAGE_FILE)):
            if (ended := await self._worktree.run(event, *arguments)) and ended.code:
                raise self.refusal(event, ended)
        return os.fsdecode(file.read_bytes())

    def refusal(self, name: str, ended: launch.Exit) -> Refusal:
        """An agent may read it, so the values of variables are hidden."""
        said = "did not finish" if ended.limit else "refused the commit"
        output = self._secrets.hide(ended.output).strip()[-4_000:] or "(it printed nothing)"
        return Refusal(
            f"The {name} hook {said}:\n{output}\nDeal with that and accept again, or apply only with --no-commit."
        )


@asynccontextmanager
async def open_hooks(
    repo: Repository, pool: ScratchPool, extras: Extras, variables: Callable[[Scratch], Mapping[str, str]]
) -> AsyncIterator[Hooks]:
    commands = await HookCommands.find(repo)
    if not any(map(commands.has, _BEFORE_COMMIT)):
        yield Hooks(None, Secrets({}))
        return
    worktree = pool.new_worktree("hook")
    inherited = {**environment(), **variables(worktree.scratch)}
    tools = await HookTools.find(repo.root, extras.environments, worktree.scratch, inherited)
    prepared = HookWorktree(repo, pool, extras, worktree, commands, tools)
    try:
        env_files = [str(file) for file in repo.root.glob(".env*") if file.is_file()]  # hooks can read these
        yield Hooks(prepared, Secrets(environment(), env_files))
    finally:
        await asyncio.to_thread(prepared.clear)


async def post_commit(repo: Repository) -> None:
    """It runs in the user's checkout. As under `git commit`, how it ends makes no difference."""
    commands = await HookCommands.find(repo)
    if commands.has("post-commit"):
        command = shell.without_output(commands.command("post-commit", commands.folder))
        # Not under a supervisor: this hook often starts work that is meant to outlive the commit.
        await launch.call(command, repo.root, commands.variables(environment(), repo.root, repo.git_dir))
