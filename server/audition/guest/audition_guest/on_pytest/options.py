"""A pytest plugin that sets aside the options which would spoil a job, and the files that it does not need."""

from __future__ import annotations

import os
from collections.abc import Generator
from pathlib import Path

import pytest

from ..messages import file_of, lies_in
from ..selection import Selection

# These options stop at the first failure, or choose tests by what an earlier run or git's status says.
_PARTIAL_RUNS = ("stepwise", "stepwise_skip", "stepwise_reset", "lf", "testmon", "picked")


class Options:
    def __init__(self, selection: Selection) -> None:
        self._selection, job = selection, selection.job
        self._collects_all = job.tests is None or job.collect_all
        self._passed_over = set(map(_member_of, job.known)) - set(map(_member_of, job.tests or ()))
        files = {selection.scratch / file_of(name) for name in (*(job.tests or ()), *job.files)}
        self._on_the_way = {folder for file in files for folder in (file, *file.parents)}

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
        options, job = early_config.known_args_namespace, self._selection.job
        if hasattr(options, "no_cov") and not job.budget:  # for an accept, a coverage threshold holds too
            options.no_cov = True
            args.append("--no-cov")
        if hasattr(options, "numprocesses") and not job.may_be_parallel:
            args.append("-n0")
        yield

    @pytest.hookimpl(tryfirst=True)  # otherwise, a conftest.py that answers False gets every file imported
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if self._collects_all or collection_path in self._on_the_way or collection_path.name == "__init__.py":
            return None
        return None if self._in_whole_file(self._selection.relative(collection_path)) else True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        """Making a large file's tests takes longer than running the few that are wanted."""
        if self._collects_all or not isinstance(collector, pytest.Module):
            return None
        file = self._selection.relative(collector.path)
        return [] if (file, name) in self._passed_over and not self._in_whole_file(file) else None

    def _in_whole_file(self, path: str) -> bool:
        return lies_in(path, map(file_of, self._selection.job.files))


def _member_of(name: str) -> tuple[str, ...]:
    """The file, and the class or function at its top level."""
    return tuple(name.partition("[")[0].split("::")[:2])
