"""Merge commits and trees as git would, with no checkout. `repo` must write its objects outside the user's folder."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from audition.errors import Refusal
from audition.repo.git import EXECUTABLE, REGULAR, Entry, Repository

_ANCESTOR, _OURS, _THEIRS = "1", "2", "3"  # git's stages
_CONFLICTS, _UNKNOWN_OPTION = 1, 129  # exit codes of `git merge-tree`
# The same trees always give the same commit, even where git has no identity.
_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Audition"), ("EMAIL", "audition@localhost"), ("DATE", "2000-01-01T00:00:00Z"))
}


class GitIsTooOld(Refusal):
    pass


def incoming(repo: Repository) -> list[str]:
    """The commits that an unfinished merge brings into HEAD."""
    try:
        return (repo.git_dir / "MERGE_HEAD").read_text().split()
    except FileNotFoundError:
        return []


async def carried_in(repo: Repository, parents: Sequence[str], result: str) -> str:
    """A commit with all that a merge of `parents` only carries in. The rest of the tree `result` is someone's edit."""
    commit, *others = parents
    for other in others:
        commit = await commit_of(repo, await _merged(repo, commit, other, result), commit, other)
    return commit


async def with_change(repo: Repository, tree: str, before: str, after: str) -> str:
    """`tree`, with the change from the tree `before` to the tree `after`. In a conflict, the change wins."""
    if before == after:
        return tree
    if before == tree:
        return after
    ancestor = await commit_of(repo, before)
    return await _merged(repo, await commit_of(repo, after, ancestor), await commit_of(repo, tree, ancestor), None)


async def commit_of(repo: Repository, tree: str, *parents: str) -> str:
    flags = (word for parent in parents for word in ("-p", parent))
    return await repo.using(**_IDENTITY).text("commit-tree", "--no-gpg-sign", tree, *flags, "-m", "A base to review")


async def tree_of(repo: Repository, commit: str) -> str:
    return await repo.once((commit,), "tree", lambda: repo.text("rev-parse", f"{commit}^{{tree}}"))


async def _merged(repo: Repository, ours: str, theirs: str, result: str | None) -> str:
    """A tree. Conflicts go our way, but for a file in which `result` has settled them all their way."""
    options = ("--write-tree", "-z", "--no-messages", "--allow-unrelated-histories")
    answer = await repo.attempt("merge-tree", *options, ours, theirs)
    if answer.code == _UNKNOWN_OPTION:
        raise GitIsTooOld("Telling new work from what a pull or a merge brought in needs git 2.38 or newer.")
    if answer.code not in (0, _CONFLICTS) or not answer.stdout:
        raise Refusal(f"git merge-tree failed: {answer.stderr.strip()}")
    tree, *rows = filter(None, os.fsdecode(answer.stdout).split("\0"))
    if not rows:
        return tree
    conflicts: dict[str, dict[str, Entry]] = defaultdict(dict)
    for row in rows:
        about, path = row.split("\t", 1)
        mode, blob, stage = about.split()
        conflicts[path][stage] = Entry(mode, blob)
    resolved, settled = await repo.entries(result, *conflicts), {}
    with tempfile.TemporaryDirectory() as folder:
        for path, stages in conflicts.items():
            settled[path] = await _favouring(repo, _THEIRS, stages, Path(folder))
            if result is None or resolved.get(path) != settled[path]:
                settled[path] = await _favouring(repo, _OURS, stages, Path(folder))
        return await repo.tree_with(tree, settled, Path(folder, "index"))


async def _favouring(repo: Repository, side: str, stages: Mapping[str, Entry], folder: Path) -> Entry | None:
    """The file with both sides' changes, and `side`'s lines where they conflict. None if that side deleted it."""
    if len(stages) < 3 or any(entry.mode not in (REGULAR, EXECUTABLE) for entry in stages.values()):
        return stages.get(side)
    order = (_OURS, _ANCESTOR, _THEIRS)
    for stage, content in zip(order, await repo.contents([stages[stage].blob for stage in order]), strict=True):
        (folder / stage).write_bytes(content)
    files = (str(folder / stage) for stage in order)
    answer = await repo.attempt("merge-file", "--stdout", "--ours" if side == _OURS else "--theirs", *files)
    is_binary = answer.code != 0
    return stages[side] if is_binary else Entry(stages[side].mode, await repo.write_blob(answer.stdout))
