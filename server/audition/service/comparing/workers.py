"""A process for each version, all of which run the same trials."""

import asyncio
import dataclasses
import functools
import json
from collections.abc import Sequence

from audition.behaviour.call_log import GuestFault
from audition.behaviour.repeats import OTHER_HASH_SEED
from audition.guest.audition_guest.behaviour.messages import NOTHING_READY, Batch, Focus, Ready, Reply, Start
from audition.guest.audition_guest.messages import Job
from audition.guest.audition_guest.secret_values import Secrets
from audition.model.causes import Hunks
from audition.platform.tasks import together
from audition.python.changes.hunks import without
from audition.service.comparing.limits import is_contained
from audition.testing.running.runner import Runner
from audition.testing.running.version import Version
from audition.testing.running.worker import Worker, WorkerEnded

_TASK = "behaviour.worker"  # the guest's module
TWIN = -1  # its place
_NO_ATTEMPTS = Batch(attempts=[], readers=[], variables={}, seconds=0, is_isolated=False, tears_down=True, focus=None)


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
        every_step_reaches: bool = False,
    ) -> None:
        """A version that `may_fail` is left out if it cannot start. Any other failure raises WorkerEnded."""
        self.not_started: dict[int, str] = {}  # by version, the last that it printed
        self.are_contained = is_contained(runner)
        self._runner, self._may_fail = runner, set(may_fail)
        self._every_step_reaches = every_step_reaches
        self._modules = {*job.modules, *optional_modules}
        start = json.dumps(Start(may_build=may_invent, optional_modules=list(optional_modules))).encode()
        # Forks of one process share some noise, such as addresses. The twin, in a process of its own, shows that up.
        twin = dataclasses.replace(versions[0], is_cold=True, hash_seed=OTHER_HASH_SEED)
        job = dataclasses.replace(job, task=_TASK)
        self._new_worker = functools.partial(Worker, runner, job=job, given=start)
        self._workers = [self._new_worker(version) for version in (*versions, twin)]
        self._revisions = [version.revision for version in versions]
        self._without: dict[tuple[int, Hunks], Worker | None] = {}  # None for one that does not run

    @functools.cached_property
    def secrets(self) -> Secrets:
        """Those in the processes' variables."""
        return Secrets(self._runner.project.steady_variables)

    async def describe(self) -> Ready:
        """The first version that starts speaks for all, but for a module that it lacks."""
        versions = self._workers[:-1]
        if not self._runner.takes_turns:  # any more would take each other's processes before their first batch
            await self._ask_each([None] * min(len(versions), self._runner.scratches.size))
        greetings: list[Ready] = []
        for place, worker in enumerate(versions):
            described = {path for ready in greetings for path in ready["imports"]}
            if not (worker.greeting or (greetings and described >= self._modules)):
                await self._ask(place, json.dumps(_NO_ATTEMPTS).encode() if self._runner.takes_turns else None)
            if worker.greeting:
                greetings.append(json.loads(worker.greeting))
        first, *others = greetings or [NOTHING_READY]
        imports = {path: names for ready in (*others, first) for path, names in ready["imports"].items()}
        return {**first, "imports": imports}

    async def run(
        self, batch: Batch, with_twin: bool = False, focus: Sequence[Focus] = ()
    ) -> Sequence[Sequence[Reply]]:
        """`focus` has one for each version, while one of several compared functions is searched."""
        batch = {**batch, "tears_down": self._runner.takes_turns}
        each: list[Focus | None] = [*focus, focus[0]] if focus else [None] * len(self._workers)
        batches = ({**batch, "focus": one} for one in (each if with_twin else each[:-1]))
        answers = await self._ask_each([json.dumps(one).encode() for one in batches])
        nothing = [b"null"] * len(batch["attempts"])
        by_attempt = zip(*(answer.split(b"\n") if answer else nothing for answer in answers), strict=True)
        return [[_seen(line, self._every_step_reaches) for line in lines] for lines in by_attempt]

    async def run_in(self, place: int, batch: Batch) -> Sequence[Reply]:
        """In that version alone, or in the TWIN."""
        request = json.dumps({**batch, "tears_down": self._runner.takes_turns}).encode()
        answer = await self._ask(place % len(self._workers), request) if batch["attempts"] else None
        return (
            [_seen(line, self._every_step_reaches) for line in answer.split(b"\n")]
            if answer
            else [None] * len(batch["attempts"])
        )

    async def start_the_twin(self) -> None:
        await self._ask(len(self._workers) - 1, None)

    async def run_without(self, version: int, hunks: Hunks, batch: Batch) -> Sequence[Reply]:
        """In that version with these hunks put back. The rest of its change may need them, and then nothing is seen."""
        if (version, hunks) not in self._without:
            revision = without(self._revisions[version], self._revisions[0], hunks)
            self._without[version, hunks] = self._new_worker(Version(revision)) if revision else None
        if worker := self._without[version, hunks]:
            try:
                answer = await worker.ask(json.dumps({**batch, "tears_down": self._runner.takes_turns}).encode())
                return [_seen(line, self._every_step_reaches) for line in (answer or b"").split(b"\n")]
            except WorkerEnded:
                self._without[version, hunks] = None
        return [None] * len(batch["attempts"])

    async def aclose(self) -> None:
        await asyncio.gather(*(worker.aclose() for worker in (*self._workers, *self._without.values()) if worker))

    async def _ask_each(self, requests: Sequence[bytes | None]) -> list[bytes | None]:
        async with together() as group:
            asked = [group.create_task(self._ask(place, request)) for place, request in enumerate(requests)]
        return [task.result() for task in asked]

    async def _ask(self, place: int, request: bytes | None) -> bytes | None:
        worker, is_twin = self._workers[place], place == len(self._workers) - 1
        if (0 if is_twin else place) in self.not_started:
            return None
        try:
            return await worker.ask(request)
        except WorkerEnded as ended:
            if place not in self._may_fail or worker.greeting:
                raise
            self.not_started[place] = str(ended).rpartition("\n")[2][:300]
            return None


def _seen(line: bytes, every_step_reaches: bool) -> Reply:
    seen = json.loads(line)
    if seen and "fault" in seen:
        raise GuestFault(seen["fault"])
    if seen and every_step_reaches:
        seen["reaching"] = [int(subject) for subject in seen["outcome"] if subject.isdecimal()]
    return seen  # type: ignore[no-any-return]
