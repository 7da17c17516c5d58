"""A pytest plugin that sets aside the options which would spoil a job, and the files that it does not need."""

from __future__ import annotations

import os
from collections.abc import Generator
from pathlib import Path

import pytest

from ..selection import Selection

# These options stop at the first failure, or choose tests by what an earlier run or git's status says.
_PARTIAL_RUNS = ("stepwise", "stepwise_skip", "stepwise_reset", "lf", "testmon", "picked")


class Options:
    def __init__(self, selection: Selection, is_warm: bool) -> None:
        self._selection, self._is_warm = selection, is_warm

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
        is_for_an_accept = job.budget and not self._is_warm  # where a coverage threshold holds too
        if hasattr(options, "no_cov") and not is_for_an_accept:
            options.no_cov = True
            args.append("--no-cov")
        if hasattr(options, "numprocesses") and not job.may_be_parallel:
            args.append("-n0")
        yield

    @pytest.hookimpl(tryfirst=True)  # otherwise, a conftest.py that answers False gets every file imported
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_outside = not collection_path.is_relative_to(self._selection.scratch)
        return None if is_outside or self._selection.collects(self._selection.relative(collection_path)) else True
