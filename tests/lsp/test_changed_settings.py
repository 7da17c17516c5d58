"""The model's settings change while a failure is still shown, or while a run is still going on."""

import asyncio

from audition.lsp.client import Client
from audition.lsp.documents import Document
from audition.lsp.session import Session
from audition.settings import Settings
from fake_model import FakeModel, failure
from lsp.client import EXTENSION
from projects import RIGHT


def test_a_setting_that_the_new_provider_lacks_is_not_asked_for(make, edit):
    project, settings = make(), {"provider": "openai"}
    project.env |= {"AUDITION_PROVIDER": "", "AUDITION_BASE_URL": "", "AUDITION_MODEL": ""}
    with FakeModel([failure(404, "No such model")]) as model:
        buffer = edit(project, capabilities=EXTENSION)
        settings |= {"base_url": model.url, "model": "missing"}
        buffer.client.answers["workspace/configuration"] = lambda _: [settings]
        buffer.choose("Generate and verify")
        buffer.lens("Change the model")
    settings = {"provider": "command", "command": ["echo", RIGHT]}
    buffer.click("Change the model")
    buffer.lens("Accept c1")
    assert not buffer.client.heard["audition/configure"]


async def test_a_sampler_is_kept_while_another_function_may_be_using_it(tmp_path):
    session = Session(Client(), lambda: None, lambda *_: None)
    document = Document("file:///a.py", tmp_path / "a.py", "", 0)
    busy, idle = (session.editor_state.of(document, name) for name in ("busy", "idle"))
    session.work(busy, lambda: asyncio.sleep(600))
    in_use = await session.sampler(Settings(model="one"), busy)
    await session.sampler(Settings(model="two"), idle)
    assert await session.sampler(Settings(model="one"), busy) is in_use

    await session.sampler(Settings(model="three"), busy)
    assert await session.sampler(Settings(model="one"), busy) is not in_use
    await session.close()
