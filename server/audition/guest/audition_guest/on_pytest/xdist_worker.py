"""A pytest plugin that has each of xdist's workers report its own tests, as one process otherwise does."""

from __future__ import annotations

import os
from pathlib import Path

import pytest

from .. import channel, children
from ..reporting import Reporter
from ..selection import Selection
from . import plugins_for


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """No other hook is called before the project's conftest.py files are loaded."""
    if "PYTEST_XDIST_WORKER" not in os.environ:
        return
    children.keep_redirected()
    place = channel.place()
    selection = Selection(channel.job(), Path(place["scratch"]))
    for plugin in plugins_for(selection, Reporter(selection), is_warm=False)[1]:
        pluginmanager.register(plugin)
