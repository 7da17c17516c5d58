"""Where an agent's work since its last clear review began, and what it has been told.

This imports little, since it runs before and after every turn.
"""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from audition.model import Value, digest
from audition.repo import reflog, snapshot, turns
from audition.repo.git import Repository
from audition.repo.turns import Frozen
from audition.storage.store import Store

_MOST_IN_A_ROW = 3
_LONGEST_REQUEST = 20_000  # characters
_ANY_SESSION = "turn"  # the key of the checkout's latest turn, for a session that has had none
_PROMPTS = Store(Path(os.sep))  # they belong to no one repository, since an agent can move during a turn


class Prompt(Value, frozen=True):
    """Where and when a session's latest turn began."""

    root: str
    time: int


class Memory(Value, frozen=True):
    start: Frozen
    settled: str = ""  # the state of the files when there was last nothing more to say
    is_at_work: bool = False  # the turn has had no stop since its prompt, or has left a subagent working
    told: frozenset[str] = frozenset()  # the findings and obstacles that have been said
    in_a_row: int = 0  # times that the agent has been sent back since the user last spoke
    request: str = ""  # what the user said then


def latest_prompt(session: str) -> Prompt | None:
    return _PROMPTS.recall(f"prompt/{session}", Prompt) if session else None


def is_first_stop(repo: Repository, session: str) -> bool:
    """For a repository with no commit, which has no `Turn`. It is true once."""
    store, key = Store(repo.root), f"stopped/{session}"
    has_stopped = store.recall(key, bool)
    store.remember(key, True)
    return not has_stopped


@dataclass
class Turn:
    repo: Repository
    session: str
    head: str
    state: str  # it differs after any edit, commit or waiver
    memory: Memory
    is_new_here: bool  # the session has had no turn in this checkout

    @classmethod
    async def recall(cls, repo: Repository, session: str) -> Self | None:
        """None in a repository with no commit."""
        if (head := await repo.resolve("HEAD")) is None:
            return None
        store = Store(repo.root)
        memory = store.recall(f"turn/{session}", Memory)
        is_new_here = memory is None
        if memory is None:
            if (prompt := latest_prompt(session)) and prompt.root != str(repo.root):  # it has entered a worktree
                memory = Memory(Frozen(head, reflog.Position(prompt.time), taken=prompt.time))
            elif last := store.recall(_ANY_SESSION, Memory):
                memory = replace(last, is_at_work=False, in_a_row=0, request="")
            else:
                memory = Memory(Frozen(head, await reflog.position(repo)))
        return cls(repo, session, head, await _state_of(repo, head), memory, is_new_here)

    @property
    def is_settled(self) -> bool:
        return self.state == self.memory.settled

    @property
    def can_be_sent_back(self) -> bool:
        return self.memory.in_a_row < _MOST_IN_A_ROW

    async def begin(self, is_prompt: bool, request: str) -> None:
        """What changed since the last stop is the user's. But a turn that they interrupted has had no review yet."""
        start = self.memory.start
        can_go_on = start.tree is None or turns.is_kept(self.repo, start.tree)
        if self.is_new_here:  # what another session was told, this one may need to hear again
            self.memory = Memory(await turns.freeze(self.repo, self.head), self.state)
        elif not (self.memory.is_at_work or (self.is_settled and can_go_on)):
            self.memory = replace(self.memory, start=await turns.freeze(self.repo, self.head), settled=self.state)
        self.keep(is_at_work=is_prompt or self.memory.is_at_work, request=request[:_LONGEST_REQUEST])
        _PROMPTS.remember(f"prompt/{self.session}", Prompt(str(self.repo.root), int(time.time())))

    def conclude(
        self, now: Frozen, found: Collection[str] = (), was_sent_back: bool = False, sends_back: bool = False
    ) -> None:
        """After a review. `found` has a key for each of its findings."""
        memory = self.memory
        has_news = not memory.told.issuperset(found)
        # The start stays for one more turn after a finding, so that to mend it is not one more change of behaviour.
        start = memory.start if has_news or (found and was_sent_back) else now
        # A finding that was mended is said again if it returns, but not while the agent is being sent back:
        # two findings that cause each other would keep it going.
        told = memory.told.union(found) if has_news and was_sent_back else frozenset(found)
        in_a_row = memory.in_a_row + 1 if sends_back else memory.in_a_row
        self.keep(start=start, settled=self.state, told=told, in_a_row=in_a_row)

    def keep(self, **changes: object) -> None:
        self.memory = replace(self.memory, **changes)
        for key in (f"turn/{self.session}", _ANY_SESSION):
            Store(self.repo.root).remember(key, self.memory)


async def _state_of(repo: Repository, head: str) -> str:
    return digest(ascii((head, await reflog.position(repo), await snapshot.stamps(repo), Store(repo.root).waived())))
