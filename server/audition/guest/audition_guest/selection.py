"""Which of the collected tests a job asks for, and in what way they are run."""

from __future__ import annotations

import hashlib
import importlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import TypeVar

from . import channel, probing
from .budget import Schedule
from .messages import Collected, Job, file_of, lies_in
from .secret_values import hidden
from .session import Session

Item = TypeVar("Item")
_MAX_NAME = 300


class Selection:
    def __init__(self, job: Job, scratch: Path) -> None:
        self.scratch = scratch
        self.take(job)

    def take(self, job: Job) -> None:
        """A warm process collects for one job, and each of its forks then takes another."""
        self.job = job
        self.schedule = Schedule(job.budget) if job.budget and not job.may_be_parallel else None
        self._tests, self._known = set(job.tests or ()), set(job.known)
        self._functions = {_function_of(name) for name in self._tests}
        self._files = job.files_to_collect
        self._on_the_way = {str(folder) for file in self._files or () for folder in PurePosixPath(file).parents}

    def collects(self, path: str) -> bool:
        """Whether the job needs this folder, file or class to be collected."""
        file = file_of(path)
        is_on_the_way = not file or file in self._on_the_way or file.endswith("__init__.py")
        return self._files is None or is_on_the_way or lies_in(file, self._files)

    def relative(self, path: Path | str) -> str:
        return f"{path}/".removeprefix(f"{self.scratch}/").rstrip("/")

    def ids(self, names: list[str]) -> list[str]:
        """For `tidied` names. One that differs on every run takes the id that an earlier run gave its place."""
        present = set(names)
        unclaimed: dict[str, list[str]] = {}
        for name in reversed(self.job.known):
            if name not in present:
                unclaimed.setdefault(_function_of(name), []).append(name)
        ids = []
        for name in names:
            earlier = [] if name in self._known else unclaimed.get(_function_of(name))
            ids.append(earlier.pop() if earlier else name)
        return ids

    def chosen(self, items: list[Item], id_of: Callable[[Item], str]) -> list[Item]:
        """The tests that the job wants, in the order in which they are to run. Audition is told of them."""
        done = set(self.job.done)
        items = [item for item in items if self._wants(id_of(item)) and id_of(item) not in done]
        if schedule := self.schedule:
            items.sort(key=lambda item: schedule.can_wait(id_of(item)))
        channel.emit(Collected(tuple(map(id_of, items))))
        if self.job.probe:  # whole files move, since the tests within one may depend on their order
            ranks = {file: rank for rank, file in enumerate(self.job.probe.likely)}
            items.sort(key=lambda item: ranks.get(file_of(id_of(item)), len(ranks)))
        return items

    def run_specially(self, session: Session) -> bool:
        """False if the job only asks for each test to run, which is left to the runner."""
        if self.job.probe:
            probing.run(session, self.job.probe)
        elif self.schedule:
            self.schedule.run(session)
        elif self.job.task:
            task = importlib.import_module(f"{__package__}.{self.job.task}")
            task.run(session, [self.scratch / path for path in self.job.modules])
        else:
            return False
        return True

    def tidied(self, name: str) -> str:
        name = name.replace(str(self.scratch), ".").encode("utf-8", "replace").decode()
        function, bracket, parameters = name.partition("[")
        name = function + bracket + hidden(parameters)  # one may be a variable's value, and ids go into records
        if len(name) <= _MAX_NAME or "[" not in name[:_MAX_NAME]:
            return name
        return f"{name[:_MAX_NAME]}...{hashlib.sha256(name.encode()).hexdigest()[:8]}]"

    def _wants(self, name: str) -> bool:
        if self.job.tests is None or name in self._tests:
            return True
        is_new = name not in self._known
        return is_new and (_function_of(name) in self._functions or lies_in(name, self.job.files))


def _function_of(name: str) -> str:
    file, _, rest = name.partition("::")
    return name if file == "example" else f"{file}::{rest.partition('[')[0]}"
