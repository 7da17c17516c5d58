"""A model that is slow, fails or refuses, and runs that come to nothing."""

import json
import re
import socket

import pytest

from fake_model import KEY, NAME, FakeModel, Raw, failure
from lsp.client import EXTENSION
from projects import RIGHT, WRONG, eventually, reply

pytestmark = pytest.mark.slow

SILENCE = Raw("", hang=True)
WORSE = reply("return 0")
ASKED = "window/showMessageRequest"


def scripted(*steps, then=SILENCE):
    steps = list(steps)
    return FakeModel(lambda _: steps.pop(0) if steps else then)


def test_earlier_runs_stay_within_reach_and_a_cancelled_one_can_be_used(make, edit):
    model = scripted(WORSE, WRONG, RIGHT, WRONG, SILENCE, RIGHT)
    buffer = edit(make(), model=model, options={"samples": 2, "repair": 0})
    buffer.choose("Generate and verify")
    buffer.lens("Refine c2…")
    assert buffer.titles()[:3] == ["0/2 pass", "1 fails test_half", "Refine c2…"]
    buffer.choose("Refine c2…", instruction="clamp at zero")
    buffer.lens("Revision c3 passes")

    buffer.click("Generate and verify")
    buffer.lens("0 passed so far")
    assert re.fullmatch(
        r"Waiting for the model: 1 sample to come \(\d+ s\)",
        buffer.lens("Waiting for the model: 1 sample to come (")["title"],
    )
    buffer.click("Cancel")
    buffer.lens("Accept c3")

    buffer.choose(next(action["title"] for action in buffer.actions() if "0/1 pass, 1 cancelled" in action["title"]))
    buffer.lens("Back to the run in which c3 passed")
    buffer.choose("Refine c1…", instruction="clamp at zero")
    buffer.lens("Revision c2 passes")
    assert "pass@" not in buffer.hover() and "Revision c3 passes" in buffer.hover()


def test_a_failed_refinement_says_why_and_keeps_the_words(make, edit):
    model = scripted(WRONG, failure(401, "Incorrect API key"), WORSE, RIGHT)
    buffer = edit(make(), model=model, options={"repair": 0}, capabilities=EXTENSION)
    client = buffer.client
    client.answers["audition/ask"] = lambda asked: asked["value"] or "clamp at zero"
    buffer.choose("Generate and verify")
    buffer.click("Refine c1…")
    assert client.told("key", by=ASKED) == "The API key was not accepted."
    assert "clamp at zero" in buffer.hover() and "0/1 pass" in buffer.titles()

    buffer.click("Try again")
    assert "test_half" in client.told("c2, the revision of c1, does not pass", by=ASKED)
    buffer.lens("0/1 pass, revision c2 fails")
    buffer.click("Refine c1…")
    buffer.lens("Accept c3")
    assert [asked["value"] for asked in client.heard["audition/ask"]] == ["", "clamp at zero"]
    assert all("clamp at zero" in json.dumps(request) for request in model.requests[1:])


def test_a_server_that_is_down_leads_to_its_address_and_then_tries_again(make, edit):
    project, model = make(), FakeModel([RIGHT])
    project.env["AUDITION_BASE_URL"] = ""
    buffer = edit(project, model=model, capabilities=EXTENSION)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        client, settings = buffer.client, {"base_url": (down := f"http://127.0.0.1:{reserved.getsockname()[1]}/v1")}
        client.answers["workspace/configuration"] = lambda _: [settings]
        client.answers[ASKED] = lambda asked: asked["actions"][0]
        client.answers["audition/configure"] = lambda _: settings.update(base_url=model.url) or True
        buffer.choose("Generate and verify")
        buffer.lens("Accept c1")
    (toast,), (asked,) = client.heard[ASKED], client.heard["audition/configure"]
    assert (toast["message"], toast["actions"][0]["title"]) == (f"Cannot reach {down}.", "Change the address")
    assert asked == {"setting": "base_url", "baseUrl": down, "model": NAME}


def test_a_command_that_is_not_found_leads_to_its_setting(make, edit):
    project = make()
    project.env["AUDITION_PROVIDER"] = "command"
    buffer = edit(project, capabilities=EXTENSION)
    client, settings = buffer.client, {"command": "no-such-tool 'a b'"}
    client.answers["workspace/configuration"] = lambda _: [settings]
    client.answers[ASKED] = lambda asked: asked["actions"][0]
    client.answers["audition/configure"] = lambda _: settings.update(command=["echo", RIGHT]) or True
    buffer.choose("Generate and verify")
    buffer.lens("Accept c1")
    assert client.heard["audition/configure"] == [{"setting": "command", "command": "no-such-tool 'a b'"}]


@pytest.mark.parametrize("is_in_a_variable", [False, True])
def test_in_any_editor_a_wrong_key_leads_to_where_it_is_set(make, edit, is_in_a_variable):
    project = make()
    project.env["AUDITION_API_KEY"] = KEY * is_in_a_variable
    buffer = edit(project, failure(401, "Incorrect API key"))
    buffer.choose("Generate and verify")
    assert len(buffer.client.told("API key")) < 40
    buffer.choose("Change the key")
    if is_in_a_variable:
        buffer.client.told("AUDITION_API_KEY was set when this editor started")
    else:
        assert buffer.client.shown() == project.home / ".config/audition/config.toml"


def test_failed_requests_are_retried_in_sight_and_counted_apart(make, edit):
    model = scripted(RIGHT, RIGHT, then=failure(500, "boom"))
    buffer = edit(make(), model=model, options={"samples": 8})
    buffer.choose("Generate and verify")
    buffer.lens("The model's server failed with 500. Retrying (")
    buffer.lens("2/2 pass, 6 requests failed")
    hover = buffer.hover()
    assert hover.count("boom") == 1 and "Pass rate 100% of the 2 of 8 samples that arrived" in hover
    eventually(lambda: "Accept c1" in buffer.titles())
