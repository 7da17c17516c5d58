"""Wait after collection, and run each batch of trials that Audition sends. They run in forks, which may die."""

from __future__ import annotations

import atexit
import gc
import json
import os
from pathlib import Path

from .. import channel, reads
from ..messages import ANSWER
from ..session import Session
from . import effects
from .forks import Forks
from .messages import Batch
from .project import Project


def run(session: Session, modules: list[Path]) -> None:
    requests, replies = channel.pipes
    reads.stop()  # nothing is kept on the strength of what a trial reads
    project = Project(session, modules, channel.read("given"))
    effects.listen()  # here, since it walks the whole heap, which each fork would then copy
    # A trial that stands alone must not find any test's set-up in place, so it gets other processes.
    by_in_test = {False: Forks(project), True: Forks(project)}
    answer, is_last = json.dumps(project.ready), False
    gc.freeze()  # or a collection in a fork would copy every page
    while True:
        Path(channel.FOLDER, "answer").write_text(answer)
        if is_last:  # Audition ends this process once it has the answer, so the runner must finish first
            atexit.register(os.write, replies, b"done\n")
            return
        os.write(replies, b"done\n")
        if os.read(requests, 1) != ANSWER:
            for forks in by_in_test.values():
                forks.abandon()
            os._exit(0)
        batch: Batch = channel.read("given")
        answer, is_last = "\n".join(_run_batch(batch, by_in_test)), batch["tears_down"]


def _run_batch(batch: Batch, by_in_test: dict[bool, Forks]) -> list[str]:
    """One line for each attempt."""
    lines = {}
    for in_test, forks in by_in_test.items():
        attempts = [attempt for attempt in batch["attempts"] if attempt["in_test"] == in_test]
        lines[in_test] = iter(forks.run({**batch, "attempts": attempts}))
        if batch["tears_down"]:
            forks.close()
    return [next(lines[attempt["in_test"]]) for attempt in batch["attempts"]]
