"""The scratch worktrees in which processes wait, and the choice of one for each job."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from audition.guest.audition_guest.messages import Swap
from audition.model.scratch import Scratch
from audition.testing.running.collected import Collected
from audition.testing.running.process import Process

CheckOut = Callable[[str, Collection[str]], Awaitable[Scratch]]  # given a tree, and the files that we write ourselves
Fit = Callable[[Collected], Awaitable[list[Swap] | None]]  # what turns a fork into the wanted version, if anything does
_MOST_SEATS = 20


class Occupant(Protocol):
    """A worker that lives on in a seat between two requests."""

    @property
    def is_dear(self) -> bool:
        """Whether starting it again would cost more than giving others a new seat."""


@dataclass(eq=False)
class Seat:
    """A worktree, and the process that waits in it. A process is tied to its worktree by the paths that it imported."""

    check_out: CheckOut
    held: contextlib.ExitStack
    process: Process | None = None
    occupant: Occupant | None = None
    is_busy: bool = False
    swaps: list[Swap] = field(default_factory=list)  # for the job that has the seat

    @property
    def collected(self) -> Collected | None:
        """None unless its process can fork."""
        collected = self.process.collected if self.process else None
        return collected if collected and collected.can_fork and self.process and self.process.is_alive else None

    async def end_worker(self) -> None:
        if self.occupant and self.process:
            self.occupant = None
            await self.process.end_worker()

    async def end_process(self) -> None:
        process, self.process, self.occupant, self.swaps = self.process, None, None, []
        if process:
            await process.close()


class Seats:
    def __init__(self, reserve: Callable[[], AbstractContextManager[CheckOut]]) -> None:
        self.all: list[Seat] = []  # the one that was used last comes last
        self._reserve = reserve
        self._choosing = asyncio.Lock()

    @property
    def waiting(self) -> list[Seat]:
        return [seat for seat in self.all if seat.collected]

    @contextlib.asynccontextmanager
    async def taken(self, fit: Fit, worker: Occupant | None = None) -> AsyncIterator[Seat]:
        """The seat that the worker still has; or else one whose process fits; or else one without a process."""
        async with self._choosing:
            own = self._seat_of(worker) if worker else None
            seat, swaps = (own, own.swaps) if own else await self._best(fit, worker)
            seat.is_busy, seat.swaps = True, swaps or []
        async with self._holding(seat):
            if swaps is None:
                await seat.end_process()
            elif not own:
                await seat.end_worker()
            yield seat

    @contextlib.asynccontextmanager
    async def one_more(self, fit: Fit, enough: int) -> AsyncIterator[Seat | None]:
        """A seat without a process; or None, if enough have one that fits or that is starting."""
        async with self._choosing:
            starting = [seat for seat in self.all if seat.is_busy and not seat.collected]
            is_needed = len(starting) + len(await _fitting(self.all, fit)) < enough
            if seat := self._vacant([]) if is_needed else None:
                seat.is_busy = True
        async with self._holding(seat) if seat else contextlib.nullcontext():
            yield seat

    async def release(self, worker: Occupant) -> None:
        async with self._choosing:
            if seat := self._seat_of(worker):
                seat.is_busy = True
        if seat:
            async with self._holding(seat):
                await seat.end_worker()

    async def keep_only(self, kept: Collection[Seat]) -> None:
        """Give up the other seats, unless they are busy."""
        async with self._choosing:
            others = [seat for seat in self.all if seat not in kept and not seat.is_busy]
            self.all = [seat for seat in self.all if seat not in others]
        await asyncio.gather(*(seat.end_process() for seat in others))
        for seat in others:
            seat.held.close()

    @contextlib.asynccontextmanager
    async def _holding(self, seat: Seat) -> AsyncIterator[None]:
        is_in_order = False
        try:
            yield
            is_in_order = True
        except asyncio.CancelledError:
            if seat.process and seat.collected:
                seat.occupant = None
                await seat.process.settle()
                is_in_order = True
            raise
        finally:
            if not (is_in_order and (seat.collected or seat.occupant)):
                await seat.end_process()
            seat.is_busy = False
            self.all.sort(key=lambda other: other is seat)

    def _seat_of(self, worker: Occupant) -> Seat | None:
        return next((seat for seat in self.all if seat.occupant is worker and not seat.is_busy), None)

    async def _best(self, fit: Fit, worker: Occupant | None) -> tuple[Seat, list[Swap] | None]:
        may_displace = not (worker and worker.is_dear)
        idle = (seat for seat in self.all if not seat.is_busy)
        available = [seat for seat in idle if not seat.occupant or (may_displace and not seat.occupant.is_dear)]
        if fitting := await _fitting(available[::-1], fit):
            return min(fitting, key=lambda found: (found[0].occupant is not None, len(found[1])))
        return self._vacant(available), None

    def _vacant(self, may_be_cleared: Sequence[Seat]) -> Seat:
        if empty := next((seat for seat in self.all if not (seat.is_busy or seat.process)), None):
            return empty
        if may_be_cleared and len(self.all) >= _MOST_SEATS:
            return may_be_cleared[0]
        held = contextlib.ExitStack()
        self.all.append(seat := Seat(held.enter_context(self._reserve()), held))
        return seat


async def _fitting(seats: Sequence[Seat], fit: Fit) -> list[tuple[Seat, list[Swap]]]:
    found = []
    for seat in list(seats):
        if seat.collected and (swaps := await fit(seat.collected)) is not None:
            found.append((seat, swaps))
    return found
