"""The checkout as an agent's turn found it, and the base that the turn's work is held against.

Git's objects for these trees are kept in the cache, in a folder for each tree, and only the latest few of those.
"""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import field

from audition.errors import Refusal
from audition.folders import cache_folder
from audition.model import Value, digest
from audition.platform.files import link_or_copy, remove
from audition.repo import merging, reflog, snapshot
from audition.repo.git import Repository
from audition.repo.tree_changes import changed_paths

_TREES_KEPT = 8  # for each checkout
_UNUSED_SECONDS = 7 * 24 * 3600
CanRun = Callable[[str, bytes], Awaitable[bool]]  # whether a file, by its path and content, is fit to be run


class Frozen(Value, frozen=True):
    head: str
    position: reflog.Position
    tree: str | None = None  # with the uncommitted work; None if that is not known
    taken: int = field(default_factory=lambda: int(time.time()))


class TurnBase(NamedTuple):
    tree: str  # what the checkout would have without the turn's work
    changed: list[str]  # the files in which the checkout differs from that
    elsewhere: list[reflog.Work]  # the turn's commits that HEAD has left


async def freeze(repo: Repository, head: str) -> Frozen:
    with _new_folder(repo) as (git, folder):
        tree = (await snapshot.take(git, {}, folder / "index")).tree
        _keep(repo, folder, tree)
    return Frozen(head, await reflog.position(repo), tree)


async def base_for(repo: Repository, start: Frozen, now: Frozen, can_run: CanRun) -> TurnBase:
    """HEAD, less the commits that were made since the start, plus what was uncommitted at the start."""
    assert now.tree
    work = await reflog.work_since(repo, start.position, start.taken, start.head, now.head)
    with _new_folder(repo) as (git, folder):
        copy_objects(repo, now.tree, folder / "objects")
        tree = await merging.tree_of(git, await merging.carried_in(git, [now.head, *merging.incoming(repo)], now.tree))
        for commits in reversed(work):
            if not commits.left_on:
                after = await merging.tree_of(git, commits.last)
                before = await merging.tree_of(git, await merging.carried_in(git, commits.parents, after))
                tree = await merging.with_change(git, tree, after, before)
        if start.tree and is_kept(repo, start.tree):
            copy_objects(repo, start.tree, folder / "objects")
            committed = tree
            tree = await merging.with_change(git, tree, await merging.tree_of(git, start.head), start.tree)
            # Nothing can be compared with a file that could not run, so the turn is held against its last commit.
            if mended := await _unfinished(git, tree, await changed_paths(git, tree, now.tree), can_run):
                entries = await git.entries(committed, *mended)
                tree = await git.tree_with(tree, {path: entries.get(path) for path in mended}, folder / "index")
        changed = await changed_paths(git, tree, now.tree)
        _keep(repo, folder, tree)
    return TurnBase(tree, changed, [commits for commits in work if commits.left_on])


async def _unfinished(repo: Repository, tree: str, paths: Collection[str], can_run: CanRun) -> list[str]:
    """Those of the tree's files that have conflict markers, or are Python with a syntax error."""
    files = await repo.files(tree, [path for path in paths if path.endswith((".py", ".toml", ".ini", ".cfg", ".json"))])
    return [path for path, content in files.items() if not await can_run(path, content)]


def is_kept(repo: Repository, tree: str) -> bool:
    return (_area(repo) / tree).is_dir()


def copy_objects(repo: Repository, tree: str, objects: Path) -> None:
    """Put what git lacks of a kept tree into a folder of objects."""
    if not is_kept(repo, tree):
        raise Refusal("The start of that turn is no longer kept. Run `audition review`, and use that run.")
    kept = _area(repo) / tree
    kept.touch()
    for file in kept.glob("*/*"):
        if not (copy := objects / file.relative_to(kept)).exists():
            copy.parent.mkdir(exist_ok=True)
            link_or_copy(str(file), str(copy))


@contextlib.contextmanager
def _new_folder(repo: Repository) -> Iterator[tuple[Repository, Path]]:
    """A folder to work in, and the repository with its new objects going to `objects` there."""
    _area(repo).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=_area(repo)) as name:
        objects = Path(name, "objects")
        (objects / "info").mkdir(parents=True)
        (objects / "info/alternates").write_bytes(os.fsencode(f"{repo.common_dir / 'objects'}\n"))
        yield repo.writing_to(objects), Path(name)


def _keep(repo: Repository, folder: Path, tree: str) -> None:
    area, objects = _area(repo), folder / "objects"
    shutil.rmtree(objects / "info")
    try:
        objects.rename(area / tree)
    except OSError:
        if not is_kept(repo, tree):
            raise
    (area / tree).touch()
    # Another session's hook may be sweeping too.
    with contextlib.suppress(FileNotFoundError):
        newest_first = sorted(area.iterdir(), key=os.path.getmtime, reverse=True)
        for unwanted in newest_first[_TREES_KEPT + 1 :]:  # `folder` is among them still
            remove(unwanted)
        for other in area.parent.iterdir():
            if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                remove(other)


def _area(repo: Repository) -> Path:
    return cache_folder("turns") / digest(str(repo.root))[:16]
