"""A process for each version, all of which run the same trials."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Sequence

from audition.behaviour.call_log import GuestFault
from audition.guest.audition_guest.behaviour.messages import NOTHING_READY, Batch, Focus, Ready, Reply, Start
from audition.guest.audition_guest.messages import Job
from audition.guest.audition_guest.secret_values import Secrets
from audition.platform.tasks import together
from audition.testing.running.runner import Runner
from audition.testing.running.version import Version
from audition.testing.running.worker import Worker, WorkerEnded

_TASK = "behaviour.worker"  # the guest's module
_NO_ATTEMPTS = Batch(attempts=[], readers=[], variables={}, seconds=0, is_isolated=False, tears_down=True, focus=None)
_STARTING_SECONDS = 120
_ANSWERING_SECONDS = 600  # the worker keeps its own time, so this is only for one that is itself stuck


class Workers:
    """Where the tests share a service, only one process lives at a time, so each batch starts them anew."""

    def __init__(
        self,
        runner: Runner,
        versions: Sequence[Version],
        job: Job,
        may_invent: bool,
        may_fail: Sequence[int] = (),
        optional_modules: Sequence[str] = (),
    ) -> None:
        """A version that `may_fail` is left out if it cannot start. Any other failure raises WorkerEnded."""
        self._runner, self._versions, self._may_fail = runner, [*versions, versions[0]], set(may_fail)
        self.focus: Sequence[Focus] = ()  # for each version, while one of several compared functions is searched
        self._job = dataclasses.replace(job, task=_TASK)
        self._start = json.dumps(Start(may_build=may_invent, optional_modules=list(optional_modules))).encode()
        self._held = contextlib.AsyncExitStack()
        self._alive: dict[int, Worker] = {}
        self.not_started: dict[int, str] = {}  # by version, the last that it printed
        self._ready: dict[int, Ready] = {}

    @functools.cached_property
    def secrets(self) -> Secrets:
        """Those in the processes' variables."""
        return Secrets(self._runner.project.steady_variables)

    async def describe(self) -> Ready:
        places = range(len(self._versions) - 1)
        if self._runner.takes_turns:
            for place in places:
                await self._ask(place, json.dumps(_NO_ATTEMPTS).encode()) if not self._ready else None
        else:
            await self._ask_each([None] * len(places))
        first, *others = [self._ready[place] for place in sorted(self._ready)] or [NOTHING_READY]
        imports = {path: names for ready in (*others, first) for path, names in ready["imports"].items()}
        return {**first, "imports": imports}

    async def run(self, batch: Batch, with_twin: bool = False) -> Sequence[Sequence[Reply]]:
        batch = {**batch, "tears_down": self._runner.takes_turns}
        focus = [*self.focus, self.focus[0]] if self.focus else [None] * len(self._versions)
        batches = ({**batch, "focus": own} for own in focus[: len(self._versions) - (not with_twin)])
        answers = await self._ask_each([json.dumps(own).encode() for own in batches])
        nothing = [b"null"] * len(batch["attempts"])
        return [
            list(map(_seen, lines)) for lines in zip(*(a.split(b"\n") if a else nothing for a in answers), strict=True)
        ]

    async def aclose(self) -> None:
        await self._held.aclose()

    async def _ask_each(self, requests: Sequence[bytes | None]) -> list[bytes | None]:
        async with together() as group:
            asked = [group.create_task(self._ask(place, request)) for place, request in enumerate(requests)]
        return [task.result() for task in asked]

    async def _ask(self, place: int, request: bytes | None) -> bytes | None:
        is_twin = place == len(self._versions) - 1
        if (0 if is_twin else place) in self.not_started:
            return None
        try:
            async with contextlib.AsyncExitStack() as for_this_request:
                if (worker := self._alive.get(place)) is None:
                    held = for_this_request if self._runner.takes_turns else self._held
                    worker = await held.enter_async_context(self._runner.worker(self._versions[place], self._job))
                    self._ready[place] = json.loads(await worker.start(self._start, _STARTING_SECONDS))
                    self._alive |= {} if self._runner.takes_turns else {place: worker}
                return await worker.ask(request, _ANSWERING_SECONDS) if request else None
        except WorkerEnded as ended:
            if place not in self._may_fail or place in self._ready:
                raise
            self.not_started[place] = str(ended).rpartition("\n")[2][:300]
            return None


def _seen(line: bytes) -> Reply:
    seen = json.loads(line)
    if seen and "fault" in seen:
        raise GuestFault(seen["fault"])
    return seen  # type: ignore[no-any-return]
