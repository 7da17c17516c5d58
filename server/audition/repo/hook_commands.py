"""Which hooks a repository has, and how to start one as `git commit` does."""

import asyncio
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from audition.repo.git import Repository

_EVENTS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")


@dataclass(frozen=True)
class HookCommands:
    folder: Path  # where the user's hook scripts are
    scripts: frozenset[str]  # the events that have a script there
    configured: frozenset[str]  # the events that have a hook named in git's config
    exec_path: str
    author: Mapping[str, str]  # as variables

    @classmethod
    async def find(cls, repo: Repository) -> Self:
        path, exec_path, named, author = await asyncio.gather(
            repo.text("rev-parse", "--git-path", "hooks", hooks=True),
            repo.text("--exec-path"),
            repo.optional("config", "--get-regexp", r"^hook\..*\.event$"),
            repo.optional("var", "GIT_AUTHOR_IDENT"),
        )
        folder = Path(os.path.normpath(repo.root / path))
        scripts = {event for event in _EVENTS if (folder / event).is_file() and os.access(folder / event, os.X_OK)}
        # Before 2.54, git does not run hooks that are named in the config, and has no `hook list`.
        wanted = [event for event in _EVENTS if event in (named or "").split()]
        configured = {event for event in wanted if await repo.optional("hook", "list", event)}
        return cls(folder, frozenset(scripts), frozenset(configured), exec_path, _author_variables(author))

    def has(self, event: str) -> bool:
        return event in self.scripts or event in self.configured

    def command(self, event: str, folder: Path, *arguments: str) -> list[str]:
        """`folder` is where the scripts are for this run."""
        if event in self.configured:
            return ["git", "hook", "run", event, "--", *arguments]  # it runs the script too
        return [os.path.join(folder, event), *arguments]

    def variables(self, inherited: Mapping[str, str], root: Path, git_dir: Path) -> dict[str, str]:
        """What `git commit` gives a hook that it starts in `root`."""
        # The relative path matters: with it, a hook's git commands in another repository find that one's own index.
        location = {"GIT_INDEX_FILE": ".git/index"}
        if git_dir != root / ".git":
            location = {"GIT_INDEX_FILE": str(git_dir / "index"), "GIT_DIR": str(git_dir)}
        path = os.pathsep.join((self.exec_path, inherited.get("PATH", os.defpath)))
        fixed = {"GIT_EDITOR": ":", "GIT_PREFIX": "", "GIT_EXEC_PATH": self.exec_path, "PATH": path}
        return {**inherited, **self.author, **location, **fixed}


def _author_variables(identity: str | None) -> dict[str, str]:
    """Empty if git knows no author. Making the commit then fails, with git's own explanation."""
    if not (found := re.fullmatch(r"(.*) <(.*)> (.*)", identity or "")):
        return {}
    return {"GIT_AUTHOR_NAME": found[1], "GIT_AUTHOR_EMAIL": found[2], "GIT_AUTHOR_DATE": f"@{found[3]}"}
