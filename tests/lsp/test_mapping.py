"""What a run had no time to map is mapped while the editor is idle."""

import contextlib
from pathlib import Path

import pytest

from audition.platform.sandbox import STRONGEST, Sandbox, why_unusable
from lsp.processes import processes_in
from projects import RIGHT, eventually, reply

FAILS = reply("return -1")  # with no candidate to recommend, the suite is not run ahead of an accept
BRIEFLY = {"probe_seconds": 0.2}
# The first test outlasts a run's time for probing, so the run tries only the one that was next in line.
SUITE = {
    "tests/test_prices.py": "import time\nfrom prices import discount\n\n"
    "def test_half():\n    try:\n        assert discount(80, 50) == 40\n    finally:\n        time.sleep(0.2)\n",
    "tests/test_rest.py": "import time\ndef test_next(): pass\ndef test_slow(): time.sleep(0.2)\ndef test_fails(): 1 / 0\n",
}
HANGS = {"tests/test_waits.py": "import subprocess\n\ndef test_hangs():\n    subprocess.run(['sleep', '600'])\n"}
needs_a_sandbox = pytest.mark.skipif(
    all(map(why_unusable, (STRONGEST, Sandbox.LANDLOCK))), reason="this machine has no sandbox"
)


def hanging_in(project):
    found = set()
    for folder in processes_in(project):
        with contextlib.suppress(OSError):  # it has just ended
            found |= {folder} if Path(folder.decode()).with_name("comm").read_text() == "sleep\n" else set()
    return found


def log_of(buffer):
    return [entry["message"] for entry in buffer.client.heard["window/logMessage"]]


@pytest.mark.slow
@needs_a_sandbox
def test_the_rest_is_mapped_after_the_suite_in_the_background_and_kept(make, edit):
    project = make(SUITE)
    before, buffer = project.state(), edit(project, RIGHT, options=BRIEFLY)
    buffer.choose("Generate and verify")
    eventually(lambda: sum("Mapped 2 of 4 tests" in line for line in log_of(buffer)) == 2)  # one fails, and stays
    assert [line.split()[0] for line in log_of(buffer)[-3:]] == ["Confirmed", "Mapped", "Mapped"]
    assert processes_in(project)  # those that wait for the next run
    assert project.audition("show")["selection"]["unprobed"] == 2
    project.env["AUDITION_PROBE_SECONDS"] = "0.2"
    assert project.run(RIGHT)["selection"]["unprobed"] == 0
    assert project.state() == before


@pytest.mark.slow
@needs_a_sandbox
def test_it_gives_way_to_a_run_goes_on_afterwards_and_ends_with_the_server(make, edit):
    project = make(SUITE | HANGS)
    buffer = edit(project, FAILS, options=BRIEFLY)
    buffer.choose("Generate and verify")
    first = eventually(lambda: hanging_in(project))
    buffer.choose("Generate and verify")
    eventually(lambda: hanging_in(project) - first)
    assert not hanging_in(project) & first and sum("0/1 pass" in line for line in log_of(buffer)) == 2
    buffer.client.request("shutdown")
    eventually(lambda: not processes_in(project))
    assert not buffer.client.heard["window/showMessage"]


@needs_a_sandbox
def test_it_follows_a_run_that_found_no_test_in_time(make, edit):
    slow = {"tests/test_prices.py": "import time\n\ndef test_slow():\n    time.sleep(0.2)\n"}
    buffer = edit(make(SUITE | slow), options=BRIEFLY)
    buffer.choose("Generate and verify")
    assert buffer.client.logged("Mapped 3 of 4 tests")


USES_A_PORT = """
import contextlib, socket, pytest

@pytest.fixture(autouse=True)
def port():
    with contextlib.suppress(OSError), socket.socket() as own:
        own.bind(("127.0.0.1", 47113))
"""


@pytest.mark.parametrize(
    ("files", "options", "reason"),
    [
        ({}, {"sandbox": "none"}, "no sandbox"),
        pytest.param({}, {"network": True}, "share a service", marks=needs_a_sandbox),
        pytest.param({"tests/conftest.py": USES_A_PORT}, {}, "share a service", marks=needs_a_sandbox),
    ],
)
def test_it_never_runs_tests_that_could_reach_what_is_the_users(make, edit, files, options, reason):
    project = make(SUITE | HANGS | files)
    buffer = edit(project, FAILS, options=BRIEFLY | options)
    buffer.choose("Generate and verify")
    assert reason in buffer.client.logged("Stopped mapping")
    assert not hanging_in(project)
