"""Draw replies from the models that the settings name."""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Iterator
from itertools import cycle, islice
from typing import Self

from audition.errors import Refusal
from audition.model.samples import Activity, Prompt, Reply
from audition.sampling.embedded import catalogue
from audition.sampling.endpoint import model_names, program_name, remote_endpoint
from audition.sampling.faults import Fault, Final
from audition.sampling.provider import Order, Provider
from audition.settings import Settings


class Sampler:
    def __init__(self, settings: Settings, keep_loaded: float = math.inf) -> None:
        """The embedded model stays in memory for `keep_loaded` seconds after its last reply, or until this closes."""
        self.settings = settings
        self._keep_loaded = keep_loaded
        self._opened: Provider | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def sample(
        self, prompt: Prompt, n: int, on_activity: Callable[[Activity], None], on_notice: Callable[[str], None]
    ) -> AsyncGenerator[Reply, None]:
        """Exactly n replies, the lost ones last; or a Refusal, if there were none and the user has to act."""
        arrivals: asyncio.Queue[Reply | None] = asyncio.Queue()

        async def draw(model: str | None, share: int) -> list[tuple[str | None, Fault]]:
            order = Order(model, prompt, share, arrivals.put_nowait, on_activity, on_notice)
            try:
                faults = await self._provider().draw(order)
            except Fault as fault:
                faults = [fault] * share
            finally:
                arrivals.put_nowait(None)
            return [(model, fault) for fault in faults]

        shares = Counter[str | None](islice(cycle(model_names(self.settings) or (None,)), n))
        # Not a task group: one that spans a `yield` would cancel whichever task happens to be reading.
        tasks = [asyncio.create_task(draw(model, share)) for model, share in shares.items()]
        try:
            had, told = 0, set[str]()
            for _ in tasks:
                while reply := await arrivals.get():
                    if (had := had + 1) == n:  # let the tasks end, so that none is cancelled if the caller stops here
                        await asyncio.wait(tasks)
                    for notice in _without_effect(self.settings, reply):
                        if notice not in told:
                            told.add(notice)
                            on_notice(notice)
                    yield reply
            lost = [pair for task in tasks for pair in await task]
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        finals = [fault for _, fault in lost if isinstance(fault, Final)]
        if finals and not had:
            raise finals[0].as_refusal()
        for message in dict.fromkeys(map(str, finals)):
            on_notice(message)
        for model, fault in lost:
            yield Reply(model=model and catalogue.public_name(model), error=str(fault))

    async def close(self) -> None:
        opened, self._opened = self._opened, None
        if opened:
            await opened.close()

    def _provider(self) -> Provider:
        self._opened = self._opened or _open(self.settings, self._keep_loaded)
        return self._opened


def _open(settings: Settings, keep_loaded: float) -> Provider:
    """Only the chosen provider is imported, since httpx alone would slow down every start."""
    if settings.provider == "command":
        from audition.sampling.command import Command

        return Command(settings)
    if settings.provider == "embedded":
        from audition.sampling.embedded.host import Embedded

        return Embedded(settings, keep_loaded)
    from audition.sampling.remote import Remote

    return Remote(settings)


def _without_effect(settings: Settings, reply: Reply) -> Iterator[str]:
    """A notice for each choice of the user's that did not reach the model."""
    not_for_a_command = ("model", "max_tokens") if settings.provider == "command" else ()
    for name in ("temperature", "effort", *not_for_a_command):
        if (value := getattr(settings, name)) != getattr(Settings(), name) and name not in reply.sent:
            yield f"The setting `{name}` had no effect: {reply.model} does not take the value {value}."


def describe(settings: Settings) -> str:
    """Which model would be used, and whether it is ready. Nothing goes over the network."""
    names = model_names(settings)
    if settings.provider == "embedded":
        return "embedded: " + "; ".join(map(catalogue.status, names or (None,)))
    if settings.provider == "command":
        return f"command: {program_name(settings)}, which was found but not run"
    try:
        endpoint = remote_endpoint(settings)
    except Refusal:
        return f"{settings.provider}: its address or key cannot be used"
    key = "with a key" if endpoint.key else "with no key"
    return f"{settings.provider}: {', '.join(names) or 'the only model'} at {endpoint}, {key}"


async def diagnose(settings: Settings) -> str | None:
    """What would keep sampling from working, as far as that shows without a sample or a download."""
    try:
        async with Sampler(settings) as sampler:
            await sampler._provider().check()
    except Final as fault:
        return str(fault.as_refusal())
    except (Fault, Refusal) as problem:
        return str(problem)
    return None
