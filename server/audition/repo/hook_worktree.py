"""A scratch worktree with all that hooks expect of a checkout: the user's settings, scripts and tools."""

import asyncio
import os
import re
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from audition.platform import launch, shell
from audition.platform.files import remove
from audition.repo import config
from audition.repo.extras import Extras
from audition.repo.git import Repository
from audition.repo.hook_commands import HookCommands
from audition.repo.hook_installs import installs_kept
from audition.repo.hook_tools import HookTools
from audition.repo.scratch import ScratchPool
from audition.repo.worktree import Worktree

_SECONDS = 1800


@dataclass(frozen=True)
class HookWorktree:
    repo: Repository
    pool: ScratchPool
    extras: Extras
    worktree: Worktree
    commands: HookCommands
    tools: HookTools

    @property
    def root(self) -> Path:
        return self.worktree.scratch.tree

    async def stage(self, tree: str, changed: Collection[str]) -> None:
        """Make it look as if the user had staged `tree`. The `changed` files are exactly as that tree has them."""
        contents = await self.pool.contents(await self.extras.laid_over(tree, committed=True))
        await self.worktree.restore(contents)
        self.worktree.close()  # what follows adds files, so the next restore must look at everything
        await asyncio.to_thread(self.tools.put_in_place)
        self._ignore_stand_ins()
        self._copy_untracked_settings(changed)
        self._copy_scripts(changed)
        self._add_settings(contents.state.settings)

    async def run(self, event: str, *arguments: str) -> launch.Exit | None:
        if not self.commands.has(event):
            return None
        command = shell.as_script(self.commands.command(event, self._scripts_folder(), *arguments))
        variables = self.commands.variables(self.tools.variables, self.root, self.root / ".git")
        with installs_kept(self.tools.sites, self.repo.root, self.root, self.worktree.scratch.spare / "installs"):
            return await launch.run(command, self.root, variables, None, launch.after(_SECONDS))

    def clear(self) -> None:
        remove(self.root / ".git")  # its config may hold credentials
        self.tools.take_away()

    def _ignore_stand_ins(self) -> None:
        inside = [path.relative_to(self.root) for path in self.tools.stand_ins.values() if self.root in path.parents]
        patterns = (re.sub(r"[][*?\\]", r"\\\g<0>", path.as_posix()) for path in inside)
        self._append(".git/info/exclude", "".join(f"\n/{pattern}\n" for pattern in patterns))

    def _add_settings(self, users: Sequence[config.Setting]) -> None:
        already_there = set(config.for_tests(users))
        settings = [setting for setting in config.for_hooks(users) if setting not in already_there]
        if any(key == "core.hookspath" for key, _ in settings):
            settings.append(("core.hookspath", str(self._scripts_folder())))
        self._append(".git/config", config.as_text(settings))

    def _scripts_folder(self) -> Path:
        """Where the scripts run from. Many find the project by their own path, which must therefore lead to scratch."""
        folder = self.commands.folder
        if folder.resolve() == (self.repo.common_dir / "hooks").resolve():
            return self.root / ".git/hooks"
        return self._in_scratch(folder) or folder

    def _copy_scripts(self, changed: Collection[str]) -> None:
        """Hooks run as they are on disk, committed or not. Other tracked files in their folder stay as staged."""
        source, copies = self.commands.folder, self._scripts_folder()
        if copies == source or not source.is_dir():
            return
        copies.mkdir(parents=True, exist_ok=True)
        for script in source.iterdir():
            copy = copies / script.name
            if os.path.lexists(copy) and script.name not in self.commands.scripts:
                continue
            if script.is_symlink() or script.is_dir():
                original = script.resolve()
                counterpart = self._in_scratch(original) if original.is_file() else None
                if counterpart:
                    self._copy(original, counterpart, changed)
                remove(copy)
                copy.symlink_to(counterpart or original)
            else:
                self._copy(script, copy, changed)

    def _copy_untracked_settings(self, changed: Collection[str]) -> None:
        """Under `git commit`, hooks find files such as `.pre-commit-config.yaml` even before those are committed."""
        for file in (self.repo.root / path for path in self.extras.snapshot.paths if path.startswith(".")):
            if file.is_file() and (copy := self._in_scratch(file)) and not os.path.lexists(copy):
                self._copy(file, copy, changed)

    def _in_scratch(self, original: Path) -> Path | None:
        """The same path in scratch. None if it is outside the project, or a link on the way leads out of scratch."""
        if self.repo.root not in original.parents:
            return None
        copy = self.root / original.relative_to(self.repo.root)
        return copy if copy.resolve().is_relative_to(self.root) else None

    def _copy(self, original: Path, copy: Path, changed: Collection[str]) -> None:
        if copy.relative_to(self.root).as_posix() not in changed:
            copy.parent.mkdir(parents=True, exist_ok=True)
            remove(copy)
            shutil.copy2(original, copy)

    def _append(self, path: str, text: str) -> None:
        with (self.root / path).open("ab") as stream:
            stream.write(os.fsencode(text))
