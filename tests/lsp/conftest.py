import contextlib

import pytest

from fake_model import FakeModel
from lsp.client import Client
from projects import RIGHT


@pytest.fixture
def edit():
    """Open a project's file in an editor whose model gives these replies, one sample for each."""
    with contextlib.ExitStack() as stack:

        def edit(project, *replies, model=None, file="prices.py", text=None, options=None, capabilities=None):
            model = stack.enter_context(model or FakeModel(replies or [RIGHT]))
            options = {"samples": len(replies) or 1, "concurrency": 1, **(options or {})}
            client = Client(project.command("serve"), model.variables | project.env, options, capabilities)
            stack.callback(print, client.heard["window/logMessage"])  # pytest shows it if the test fails
            return stack.enter_context(client).open(project.root / file, text)

        yield edit
