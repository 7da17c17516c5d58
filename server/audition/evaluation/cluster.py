"""Run trials on a Dask cluster. Workers sample with their own key, so none crosses the network."""

import asyncio
import concurrent.futures
import functools
import importlib.metadata
import logging
import secrets
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from audition import __version__, settings
from audition.errors import Refusal, how_to_install
from audition.evaluation.journal import Journal
from audition.evaluation.replay import Drawn, Replay
from audition.evaluation.results import TaskResult
from audition.evaluation.scoring import run_trial
from audition.evaluation.task import LeftOut
from audition.evaluation.trial import Trial
from audition.platform.tasks import together
from audition.sampling.sampler import Sampler

_CONNECTING_SECONDS = 10


async def run_on_cluster(
    address: str,
    trials: Sequence[Trial],
    journal: Journal,
    finish: Callable[[Trial, TaskResult | LeftOut], None],
    on_notice: Callable[[str], None],
) -> None:
    try:
        import distributed
    except ImportError:
        raise Refusal(f"--scheduler needs Dask. {how_to_install('cluster')}.") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # what matters comes back as an exception
    connect: Any = distributed.Client
    session = secrets.token_hex(4)

    async def submit(client: Any, trial: Trial) -> None:
        # A worker logs each reply as an event on the scheduler. This process writes those to the journal, and if the
        # worker dies, the one that takes over its trial reads them instead of sampling again.
        topic = f"audition-{session}-{trial.key[:16]}"
        client.subscribe_topic(topic, functools.partial(_journal_event, journal, trial.key))
        work = functools.partial(_work, __version__, trial, tuple(journal.drawn[trial.key]), topic)
        try:
            finish(trial, await client.submit(work, key=topic))
        except (distributed.KilledWorker, concurrent.futures.CancelledError) as error:
            raise Refusal(f"The cluster lost {trial.task.id}: {error} Run the command again to go on.") from None

    try:
        client = await connect(address, asynchronous=True, timeout=_CONNECTING_SECONDS)
    except (OSError, ValueError) as error:
        raise Refusal(f"No Dask scheduler answers at {address}: {error}. Check the address.") from None
    try:
        async with client, together() as group:
            await client.run_on_scheduler(importlib.metadata.version, "audition")  # the scheduler needs Audition too
            if not await client.nthreads():
                on_notice(f"Waiting for workers. Start them with `dask worker {address}`.")
            for trial in trials:
                group.create_task(submit(client, trial))
    except ImportError as error:
        raise Refusal(
            f"The cluster cannot run Audition: {error}. Install it on the scheduler and every worker."
        ) from None


def _journal_event(journal: Journal, trial: str, event: tuple[float, str]) -> None:
    journal.note_reply(trial, msgspec.json.decode(event[1], type=Drawn))


def _work(version: str, trial: Trial, earlier: Sequence[Drawn], topic: str) -> TaskResult | LeftOut:
    """This runs on a worker, in one of its threads."""
    import distributed

    if version != __version__:
        raise Refusal(f"A worker has Audition {__version__}, and this is {version}. Install the same one everywhere.")
    worker: Any = distributed.get_worker()
    client: Any = distributed.get_client()
    logged = [msgspec.json.decode(text, type=Drawn) for _, text in client.get_events(topic)]
    trial = replace(trial, settings=replace(trial.settings, jobs=1))

    def log(drawn: Drawn) -> None:
        worker.log_event(topic, msgspec.json.encode(drawn).decode())

    async def work() -> TaskResult | LeftOut:
        async with Sampler(replace(trial.settings, api_key=settings.load(None)[0].api_key)) as sampler:
            return await run_trial(trial, Replay(sampler, (*earlier, *logged), log), lambda run: None)

    return asyncio.run(work())
