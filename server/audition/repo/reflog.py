"""Tell the commits that were made in a checkout from those that a pull, a checkout or a rebase brought into it."""

import re
from typing import NamedTuple

from audition.model import Value
from audition.repo.git import Repository
from audition.repo.notes import is_ancestor

_MOST_ENTRIES = 2_000
# Any other move counts as work, so that a tool which is not known here hides none.
_BRINGS_IN = re.compile(r"(pull|merge|rebase|checkout|clone|branch)\b", re.IGNORECASE)
_SWITCH = re.compile(r"checkout: moving from (\S+) to ")


class Position(Value, frozen=True):
    """A point in HEAD's reflog. It is a time and not an index, since git drops old entries."""

    time: int
    entries: int = 0  # how many had that time or a later one


class Work(NamedTuple):
    """Commits that were made one after another."""

    parents: tuple[str, ...]  # what they began from: one commit, or the sides of a merge
    last: str
    left_on: str | None = None  # the branch that has them, if HEAD has since gone elsewhere without them


class _Entry(NamedTuple):
    commit: str
    time: int
    message: str


async def position(repo: Repository) -> Position:
    entries = await _entries(repo)
    time = entries[-1].time if entries else 0
    return Position(time, sum(entry.time >= time for entry in entries))


async def work_since(repo: Repository, start: Position, time: int, old_head: str, head: str) -> list[Work]:
    """The earliest first. `time` is when HEAD was at `start`."""
    entries = await _entries(repo)
    places = [place for place, entry in enumerate(entries) if entry.time >= start.time][start.entries :]
    if not places:  # there may be no reflog
        return [] if old_head == head else [Work((old_head,), head)]
    found: list[Work] = []
    for place in places:
        old, (new, _, message) = entries[place - 1].commit if place else old_head, entries[place]
        is_first = not place and (not message or message.startswith("commit (initial)"))  # of a worktree or repository
        if is_first or old == new:
            continue
        if not (await _is_work(repo, old, new, message) or await _brings_fresh_work(repo, entries, place, time)):
            continue
        if message.startswith("commit (merge)"):
            parents = tuple((await repo.text("rev-parse", f"{new}^@")).split())
        elif found and found[-1].last == old:
            parents = found.pop().parents
        else:
            parents = (old,)
        found.append(Work(parents, new, await _left_on(repo, new, entries[place + 1 :], head)))
    return found


async def _is_work(repo: Repository, old: str, new: str, message: str) -> bool:
    if message.startswith("reset:"):  # back, it undoes or squashes commits; anywhere else, it is like a checkout
        return await is_ancestor(repo, new, old)
    return not _BRINGS_IN.match(message)


async def _brings_fresh_work(repo: Repository, entries: list[_Entry], place: int, time: int) -> bool:
    """Whether this move brings commits that were made since that time in another worktree, as a subagent's are."""
    if not place or entries[place].message.startswith(("pull", "rebase")):
        return False
    old, new = entries[place - 1].commit, entries[place].commit
    options = ("--no-merges", f"--max-age={time}", new, "--not", old, "--remotes")
    fresh = set((await repo.text("rev-list", *options)).split())
    return bool(fresh - {entry.commit for entry in entries[:place]})


async def _left_on(repo: Repository, commit: str, later: list[_Entry], head: str) -> str | None:
    branch = next((switch[1] for entry in later if (switch := _SWITCH.match(entry.message))), None)
    # After a rebase, HEAD lacks the commit itself but has its branch.
    if branch is None or await is_ancestor(repo, commit, head) or await is_ancestor(repo, branch, head):
        return None
    return branch


async def _entries(repo: Repository) -> list[_Entry]:
    """The earliest first."""
    options = ("--walk-reflogs", f"--max-count={_MOST_ENTRIES}", "--no-show-signature", "--date=unix")
    rows = await repo.fields("log", *options, "--format=%H %gd %gs", "HEAD", "--")
    cells = (row.split(" ", 2) for row in reversed(rows))
    return [_Entry(commit, int(when.removeprefix("HEAD@{").rstrip("}")), message) for commit, when, message in cells]
