"""The user's commit hooks, run in a scratch worktree that looks to them like their own checkout."""

import os
import re
import shutil
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from audition.errors import Refusal
from audition.model.scratch import Scratch
from audition.platform import launch
from audition.repo.git import Repository, environment
from audition.repo.scratch import Pool, Worktree

_SECONDS = 1800
_BEFORE_COMMIT = ("pre-commit", "prepare-commit-msg", "commit-msg")
_TOOL_FOLDERS = (".venv", "venv", "node_modules")
_NOT_COPIED = re.compile(
    r"include|extensions\.|index\.|core\.(worktree|bare|repositoryformat|sparse|fsmonitor|splitindex|untrackedcache)"
)


class Hooks:
    def __init__(self, folder: Path, worktree: Worktree | None, variables: Mapping[str, str]) -> None:
        self._folder, self._worktree, self._variables = folder, worktree, variables
        self._lent: dict[str, Path] = {}

    async def pre_commit(self, tree: str, path: str) -> tuple[launch.Exit, bytes] | None:
        """With `tree` staged: how the hook ended, and the file at `path` as it left it. None if there is no hook."""
        if self._worktree is None:
            return None
        await self._worktree.restore(tree)
        root = self._worktree.scratch.tree
        for name, source in self._lent.items():
            if not os.path.lexists(root / name):
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                if source.is_dir():
                    (root / name).symlink_to(source)
                else:
                    shutil.copy2(source, root / name, follow_symlinks=False)
        ended = await self._run("pre-commit")
        return (ended, (root / path).read_bytes() if (root / path).is_file() else b"") if ended else None

    async def message(self, text: str) -> str:
        """The commit message as the hooks leave it. Call `pre_commit` first."""
        if self._worktree is None:
            return text
        file = self._worktree.git.git_dir / "COMMIT_EDITMSG"
        file.write_bytes(os.fsencode(text))
        for name, *arguments in (("prepare-commit-msg", str(file), "message"), ("commit-msg", str(file))):
            if (ended := await self._run(name, *arguments)) and ended.code:
                raise refusal(name, ended)
        return os.fsdecode(file.read_bytes())

    def lend(self, root: Path, extras: Sequence[str]) -> None:
        """Hooks expect the checkout's tools and generated files where they usually are."""
        self._lent = {name: root / name for name in (*_TOOL_FOLDERS, *extras) if (root / name).exists()}

    async def _run(self, name: str, *arguments: str) -> launch.Exit | None:
        assert self._worktree
        index = {"GIT_INDEX_FILE": str(self._worktree.git.git_dir / "index"), "GIT_EDITOR": ":"}
        return await _run(self._folder / name, arguments, self._worktree.scratch.tree, {**self._variables, **index})


@asynccontextmanager
async def open_hooks(
    repo: Repository, pool: Pool, extras: Sequence[str], variables: Callable[[Scratch], Mapping[str, str]]
) -> AsyncIterator[Hooks]:
    folder = await _folder(repo)
    if not any(os.access(folder / name, os.X_OK) for name in _BEFORE_COMMIT):
        yield Hooks(folder, None, {})
        return
    worktree = pool.new_worktree("hook")
    git_dir = worktree.git.git_dir
    # On a detached HEAD, a rule such as "no commits on main" would never fire.
    (git_dir / "packed-refs").write_bytes(await repo.output("for-each-ref", "--format=%(objectname) %(refname)"))
    if branch := await repo.branch():
        (git_dir / "HEAD").write_bytes(os.fsencode(f"ref: {branch}\n"))
    excludes = repo.common_dir / "info/exclude"
    own = excludes.read_bytes() if excludes.exists() else b""
    (git_dir / "info/exclude").write_bytes(b"\n".join((own, *(f"/{name}".encode() for name in _TOOL_FOLDERS))))
    with (git_dir / "config").open("ab") as config:
        config.write(os.fsencode(await _effective_config(repo)))
    hooks = Hooks(folder, worktree, {**environment(), **variables(worktree.scratch)})
    hooks.lend(repo.root, extras)
    try:
        yield hooks
    finally:
        (git_dir / "config").unlink(missing_ok=True)  # it may hold credentials


async def post_commit(repo: Repository) -> None:
    # Not under a supervisor: this hook often starts work that is meant to outlive the commit.
    if os.access(hook := await _folder(repo) / "post-commit", os.X_OK):
        await launch.call(["sh", "-c", '"$0" >/dev/null 2>&1', str(hook)], repo.root, environment())


def refusal(name: str, ended: launch.Exit) -> Refusal:
    said = "did not finish" if ended.limit else "refused the commit"
    output = ended.output.strip()[-4_000:] or "(it printed nothing)"
    return Refusal(
        f"The {name} hook {said}:\n{output}\nDeal with that and accept again, or apply only with --no-commit."
    )


async def _run(hook: Path, arguments: Sequence[str], cwd: Path, variables: Mapping[str, str]) -> launch.Exit | None:
    if not os.access(hook, os.X_OK):
        return None
    # Through sh, since git also runs a script that has no #! line.
    return await launch.run(
        ["sh", "-c", '"$0" "$@"', str(hook), *arguments], cwd, variables, None, launch.after(_SECONDS)
    )


async def _folder(repo: Repository) -> Path:
    return repo.root / await repo.text("rev-parse", "--git-path", "hooks", hooks=True)


async def _effective_config(repo: Repository) -> str:
    """Flattened, because an `includeIf` for the user's folder would not match scratch."""

    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    lines = []
    for row in os.fsdecode(await repo.output("config", "--list", "-z", hooks=True)).split("\0")[:-1]:
        key, has_value, value = row.partition("\n")
        section, *middle, name = key.split(".")
        if not _NOT_COPIED.match(key):
            lines.append(f"[{section} {quoted('.'.join(middle))}]" if middle else f"[{section}]")
            lines.append(f"{name} = {quoted(value)}" if has_value else name)
    return "\n".join(lines) + "\n"
