"""Settings, folders, positions, broken source, and ways to end."""

import subprocess
import sys

import pytest

from fake_model import FakeModel
from lsp.client import Client
from lsp.processes import processes_in
from projects import RIGHT, SOLVED, STUB, TESTS, eventually

EMPTY_ON_PURPOSE = """
class Shape(typing.Protocol[T]):
    def area(self): ...

@overload
def parse(text: str): ...
"""


def test_lenses_stay_out_of_the_way_and_outlast_half_typed_source(make, edit):
    buffer = edit(make(), text=(text := f"{STUB}def full(): return 1\n{EMPTY_ON_PURPOSE}def last(): ...\n"))
    assert [lens["line"] for lens in buffer.lenses()] == [0, 10]
    for half in ("def full(:\n", "def full(:\n\n"):
        buffer.type(text.replace("def full(): return 1\n", half))
    assert [lens["line"] for lens in buffer.lenses()] == [0, 11]
    buffer.choose("Generate and verify")
    buffer.client.told("syntax error at line 4")

    buffer.type(text)
    for setting, count in (("all", 5), ("results", 0)):
        buffer.client.notify("workspace/didChangeConfiguration", settings={"audition": {"lenses": setting}})
        assert len(buffer.lenses()) == count
    buffer.client.execute("audition.generate", {"uri": buffer.uri, "line": 4})
    buffer.client.told("inside a function")
    buffer.client.execute("audition.accept", "nonsense")
    buffer.client.told("takes one object")


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", 10), ("utf-16", 7)])
def test_columns_are_in_the_editors_units_and_the_bar_cancels(make, edit, encoding, end):
    model = FakeModel([RIGHT], delay=600)
    capabilities = {"general": {"positionEncodings": [encoding]}}
    buffer = edit(make(), model=model, text=f"{SOLVED}def é\U00020000(): ...\n", capabilities=capabilities)
    buffer.client.execute("audition.generate", {"uri": buffer.uri, "line": 3, "endLine": 9})
    published = eventually(lambda: buffer.client.heard["textDocument/publishDiagnostics"])
    assert published[0]["diagnostics"][0]["range"]["end"] == {"line": 3, "character": end}
    progress = eventually(lambda: buffer.client.heard["$/progress"])
    buffer.client.notify("window/workDoneProgress/cancel", token=progress[0]["token"])
    eventually(lambda: buffer.titles() == ["Generate and verify"] and published[-1]["diagnostics"] == [])


def test_each_folder_has_its_own_settings_but_not_its_own_endpoint(make):
    projects = make(), make()
    with FakeModel([RIGHT]) as mine, FakeModel([RIGHT]) as theirs:
        options = {"provider": "openai", "base_url": mine.url}
        with Client(projects[0].command("serve"), projects[0].env, options) as client:
            buffers = [client.open(project.root / "prices.py") for project in projects]
            samples = {buffer.uri: place + 1 for place, buffer in enumerate(buffers)}
            client.answers["workspace/configuration"] = lambda asked: [
                {"samples": samples[asked["items"][0]["scopeUri"]], "base_url": theirs.url}
                | {"provider": "command", "command": "false"}
            ]
            for buffer in buffers:
                buffer.choose("Generate and verify")
            assert buffers[0].lens("1/1 pass") and buffers[1].lens("2/2 pass")
            client.told("Ignored `base_url`")
    assert not theirs.requests


@pytest.mark.parametrize("how", ["shutdown", "hang up", "terminate"])
def test_ending_in_mid_run_leaves_no_process(make, edit, how):
    project = make({"tests/conftest.py": "import time\ntime.sleep(600)\n"})
    client = (buffer := edit(project)).client

    buffer.choose("Generate and verify")
    eventually(lambda: processes_in(project))
    if how == "shutdown":
        client.request("shutdown")
        client.notify("exit")
    elif how == "hang up":
        client.process.stdin.close()
    else:
        client.process.terminate()
    assert client.process.wait(60) == (130 if how == "terminate" else 0)
    eventually(lambda: not processes_in(project))


@pytest.mark.slow
def test_a_second_run_finds_its_processes_warm_and_still_sees_each_edit(make, edit):
    late = "\ndef test_late():\n    from late import PRICE\n    assert discount(PRICE, 0) == 1\n"
    project = make({"late.py": "PRICE = 1\n", "tests/test_prices.py": TESTS + late})
    buffer = edit(project)

    def generate(count):
        earlier = project.audition("show").get("run")
        buffer.choose("Generate and verify")
        eventually(lambda: project.audition("show").get("run") != earlier)
        buffer.lens(count)
        if count == "1/1 pass":  # the suite in the background has processes of its own
            buffer.client.logged(f"Confirmed ahead of an accept: c1 of {project.audition('show')['run']}")
        return processes_in(project)

    warm = generate("1/1 pass")
    assert warm and generate("1/1 pass") == warm
    project.write({"late.py": "PRICE = 2\n"})
    assert generate("0/1 pass") >= warm
    project.write({"late.py": "PRICE = 1\n"})
    generate("1/1 pass")
    project.write({"tests/test_prices.py": TESTS + late.replace("== 1", "== 2")})
    generate("0/1 pass")


def test_slow_tests_are_counted_as_they_end(make, edit):
    waits = "import time\n\ndef test_slow():\n    discount(1, 1)\n    time.sleep(600)\n"
    buffer = edit(make({"tests/test_prices.py": TESTS + waits}))
    buffer.choose("Generate and verify")
    buffer.lens("Checking 0/1 (c1: 3/3…)")


def test_the_greeting_does_not_wait_for_the_workflows():
    code = "import sys, audition.lsp.server; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"audition.service", "msgspec", "httpx"} & set(loaded)
