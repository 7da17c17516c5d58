"""The checkout at one moment, with scratch space. It needs no settings of the project's, and runs none of its code."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from audition.errors import Refusal
from audition.platform.tasks import together
from audition.repo import snapshot
from audition.repo.extras import list_ignored
from audition.repo.scratch import ScratchPool
from audition.repo.snapshot import Snapshot
from audition.service.checkout import Checkout
from audition.service.warm_pool import TestProcesses


@dataclass(frozen=True)
class Frozen:
    head: str | None
    snapshot: Snapshot
    ignored: Sequence[str]  # what git ignores, with a wholly ignored folder as one path
    processes: TestProcesses

    @property
    def pool(self) -> ScratchPool:
        return self.processes.pool


@contextlib.asynccontextmanager
async def freeze(checkout: Checkout, scratch_mb: int, keep_warm: bool) -> AsyncIterator[Frozen]:
    """The scratch space may be the last request's, with its waiting processes. All else is read anew."""
    warm_pool = checkout.warm_pool if keep_warm else None
    head = await checkout.repo.resolve("HEAD")
    key = checkout.root, head
    processes = await warm_pool.take(key) if warm_pool else None
    if processes is None:
        processes = TestProcesses()
        await processes.open(checkout.repo, head, scratch_mb)
    is_sound = False
    try:
        pool = processes.pool
        async with together() as group:
            taking = group.create_task(snapshot.take(pool.repo, checkout.unsaved, pool.folder / "index"))
            listing = group.create_task(list_ignored(checkout.repo))
            group.create_task(pool.read_git_state())
        yield Frozen(head, taking.result(), listing.result(), processes)
        is_sound = True
    except (asyncio.CancelledError, Refusal):
        is_sound = True  # a job that was stopped has ended its own process
        raise
    finally:
        async with contextlib.AsyncExitStack() as unless_kept:
            unless_kept.push_async_callback(processes.close)
            if warm_pool and is_sound:
                await processes.rest()
                warm_pool.put(key, processes)
                unless_kept.pop_all()
