"""A pytest plugin that names the collected tests and keeps those that the job asks for."""

from __future__ import annotations

import hashlib
import importlib
import os
from collections.abc import Generator
from pathlib import Path

import pytest

from . import channel, own_tests, probing
from .budget import Schedule
from .messages import Collected, Job, lies_in

_MAX_NAME = 300
# These options stop at the first failure, or choose tests by what an earlier run or git's status says.
_PARTIAL_RUNS = ("stepwise", "stepwise_skip", "stepwise_reset", "lf", "testmon", "picked")


class Selector:
    __name__ = "audition-selector"  # pytest registers a plugin under this, and a task finds it so

    def __init__(self, job: Job, scratch: Path) -> None:
        self._scratch = scratch
        self._ids: dict[str, str] = {}  # by node id
        self._take(job)
        files = {scratch / name.partition("::")[0] for name in (*self._tests, *job.files)}
        self._passed_over = set(map(_member_of, self._known)) - set(map(_member_of, self._tests))
        self._on_the_way = {folder for file in files for folder in (file, *file.parents)}

    def _take(self, job: Job) -> None:
        self.job = job
        self._collects_all = job.tests is None or job.collect_all
        self.schedule = Schedule(job.budget, self.id_of) if job.budget else None
        self._tests, self._known = set(job.tests or ()), set(job.known)
        self._functions = {_function_of(name) for name in self._tests}

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        for option in _PARTIAL_RUNS:
            if hasattr(config.option, option):
                setattr(config.option, option, False)

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        if hasattr(config, "cache"):  # keep it out of the tree, so that the next candidate finds that clean
            config.cache._cachedir = Path(os.environ["TMPDIR"], "pytest-cache")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config, args: list[str]) -> Generator[None]:
        options = early_config.known_args_namespace
        if hasattr(options, "no_cov") and not self.schedule:  # for an accept, a coverage threshold holds too
            options.no_cov = True
            args.append("--no-cov")
        if hasattr(options, "numprocesses"):
            args.append("-n0")
        yield

    @pytest.hookimpl(tryfirst=True)  # otherwise, a conftest.py that answers False gets every file imported
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if self._collects_all or collection_path in self._on_the_way or collection_path.name == "__init__.py":
            return None
        return None if self._in_whole_file(self.relative(collection_path)) else True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        """Making a large file's tests takes longer than running the few that are wanted."""
        if self._collects_all or not isinstance(collector, pytest.Module):
            return None
        file = self.relative(collector.path)
        return [] if (file, name) in self._passed_over and not self._in_whole_file(file) else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        session.items += own_tests.make(session, self._scratch, self.job)  # last, so that they disturb no other test
        self._name(session.items)
        self.narrow(session, self.job)

    def narrow(self, session: pytest.Session, job: Job) -> None:
        self._take(job)
        done = set(job.done)
        items = [item for item in session.items if self._wants(self.id_of(item)) and self.id_of(item) not in done]
        if job.probe:  # whole files move, since the tests within one may depend on their order
            ranks = {file: rank for rank, file in enumerate(job.probe.likely)}
            session.items[:] = sorted(items, key=lambda item: ranks.get(self._file_of(item), len(ranks)))
        else:
            session.items[:] = items = self.schedule.ordered(items) if self.schedule else items
        channel.emit(Collected(tuple(map(self.id_of, items))))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if self.job.probe:
            probing.run(session, self.job.probe, self._file_of)
        elif self.schedule:
            self.schedule.run(session)
        elif self.job.task:
            task = importlib.import_module(f"{__package__}.{self.job.task}")
            return bool(task.run(session, [self._scratch / path for path in self.job.modules]))
        else:
            return None
        return True

    @property
    def is_probing(self) -> bool:
        return self.job.probe is not None

    def id_of(self, item: pytest.Item) -> str:
        return self._ids.get(item.nodeid, item.nodeid)

    def _file_of(self, item: pytest.Item) -> str:
        return self.id_of(item).partition("::")[0]

    def relative(self, path: Path) -> str:
        return f"{path}/".removeprefix(f"{self._scratch}/").rstrip("/")

    def _name(self, items: list[pytest.Item]) -> None:
        """An id that differs on every run, say by holding a uuid, takes the name that an earlier run gave its place."""
        names = [self._plain_name(item) for item in items]
        present = set(names)
        unclaimed: dict[str, list[str]] = {}
        for name in reversed(self.job.known):
            if name not in present:
                unclaimed.setdefault(_function_of(name), []).append(name)
        for item, name in zip(items, names):
            earlier = [] if name in self._known else unclaimed.get(_function_of(name))
            self._ids[item.nodeid] = earlier.pop() if earlier else name

    def _plain_name(self, item: pytest.Item) -> str:
        if isinstance(item, own_tests.OwnTest):
            return item.name
        name = "::".join((self.relative(item.path), *item.nodeid.split("::", 1)[1:]))
        name = name.replace(str(self._scratch), ".").encode("utf-8", "replace").decode()
        if len(name) <= _MAX_NAME or "[" not in name[:_MAX_NAME]:
            return name
        return f"{name[:_MAX_NAME]}...{hashlib.sha256(name.encode()).hexdigest()[:8]}]"

    def _wants(self, name: str) -> bool:
        if self.job.tests is None or name in self._tests:
            return True
        is_new = name not in self._known
        return is_new and (_function_of(name) in self._functions or lies_in(name, self.job.files))

    def _in_whole_file(self, path: str) -> bool:
        return lies_in(path, (place.partition("::")[0] for place in self.job.files))


def _function_of(name: str) -> str:
    file, _, rest = name.partition("::")
    return name if file == "example" else f"{file}::{rest.partition('[')[0]}"


def _member_of(name: str) -> tuple[str, ...]:
    """The file, and the class or function at its top level."""
    return tuple(name.partition("[")[0].split("::")[:2])
