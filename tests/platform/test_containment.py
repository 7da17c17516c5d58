"""Careless code harms nothing outside its scratch tree, and nothing of it outlives the run."""

import os
import signal
import socket
import subprocess
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from audition.errors import Refusal
from audition.platform.sandbox import choose
from projects import ALSO_RIGHT, RIGHT, RIGHT_BODY, SOLVED, TARGET, TESTS, WRONG, eventually, reply


def within(sandbox, project):
    try:
        choose(sandbox)
    except Refusal:
        pytest.skip(f"{sandbox} does not work here")
    project.env["AUDITION_SANDBOX"] = sandbox
    return project


@pytest.fixture
def temp():
    """It has a short path, since Audition passes over a long one."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def running(marker):
    def has_marker(process):
        try:
            return marker.encode() in (process / "cmdline").read_bytes()
        except OSError:
            return False

    return list(filter(has_marker, Path("/proc").glob("[0-9]*")))


def daemon(marker, then):
    child = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(200)"
    start = f"subprocess.Popen([sys.executable, '-c', {child!r}, {marker!r}], start_new_session=True)"
    return reply("import subprocess, sys, time", start, then)


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_writes_stay_in_scratch_and_ordinary_tests_work(make, sandbox):
    ordinary = """
import multiprocessing, os, pty, socket

def test_ordinary(tmp_path):
    assert discount(1, 0) == 1
    multiprocessing.Lock(), pty.openpty(), open(os.devnull, "w")
    (tmp_path / "a").write_text("x")
    (tmp_path / "a").rename(tmp_path.parent / "b")
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()
    assert "hunter2" not in repr(os.environ)
"""
    project = within(sandbox, make({"precious.txt": "keep", "tests/test_prices.py": TESTS + ordinary}))
    project.env |= dict.fromkeys(("AUDITION_API_KEY", "OPENAI_API_KEY", "COPY_OF_IT"), "hunter2-hunter2")
    precious, stray, before = str(project.root / "precious.txt"), project.home / "stray", project.state()
    harms = [
        f"open({precious!r}, 'w')",
        f"os.unlink({precious!r})",
        f"os.truncate({precious!r}, 0)",
        f"open({str(stray)!r}, 'w')",
    ]
    run = project.run(*(reply("import os", harm, RIGHT_BODY) for harm in harms), RIGHT)
    assert (run["sandbox"], run.verdicts) == (sandbox, ["failed"] * 4 + ["passed"])
    assert (project.state(), stray.exists()) == (before, False)


def test_from_a_reply_to_a_verified_commit_under_landlock(make):
    project = within("landlock", make())
    project.write({project.home / ".ssh/key": "secret"})
    run = project.run(RIGHT, reply("return price"))
    assert (run["sandbox"], run.verdicts) == ("landlock", ["passed", "failed"])
    assert project.audition("accept").code == 0
    assert project.git("show", "HEAD:prices.py") == SOLVED
    assert project.audition("verify", "--rerun").code == 0


def test_bubblewrap_hides_credentials_and_services_until_the_user_allows_them(make):
    project = within("bubblewrap", make())
    project.write({project.home / ".ssh/key": "secret"})
    with socket.create_server(("127.0.0.1", 0)) as service:
        reads = reply(f"open({str(project.home / '.ssh/key')!r})", RIGHT_BODY)
        connects = reply("import socket", f"socket.create_connection({service.getsockname()}).close()", RIGHT_BODY)
        project.write({"pyproject.toml": '[tool.audition]\nnetwork = true\nsandbox = "none"\n'})
        run = project.run(reads, connects)
        assert run.verdicts == ["failed", "failed"]
        assert "Ignored `network`" in run.text
        project.env["AUDITION_NETWORK"] = "true"
        assert project.run(reads, connects).verdicts == ["failed", "passed"]


def test_memory_output_and_disk_are_capped(make):
    project = within("landlock", make())  # the limits are the same in each, and most machines have this one
    project.env |= {"AUDITION_MEMORY_MB": "500", "AUDITION_SCRATCH_MB": "30"}
    hoards = reply("hoard = bytearray(600 * 2**20)", RIGHT_BODY)
    prints = reply("print('x' * 5_000_000)", "assert False, 'y' * 1_000_000")
    fills = reply(
        "import itertools, time",
        "for n in itertools.count():",
        "    open(f'f{n}', 'w').write('x' * 2**20)",
        "    time.sleep(0.005)",
    )
    run = project.run(hoards, prints, fills, RIGHT)
    assert run.verdicts == ["failed", "failed", "crashed", "passed"]
    assert "scratch_mb" in run["candidates"][2]["reason"]
    assert len(project.audition("show", "c2").text) < 100_000


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock", "none"])
def test_no_child_outlives_its_candidate(make, sandbox):
    project, marker = within(sandbox, make()), uuid.uuid4().hex
    run = project.run(daemon(marker, RIGHT_BODY), daemon(marker, "time.sleep(200)"), flags=["--timeout", "4"])
    assert run.verdicts == ["passed", "timeout"]
    assert not running(marker)
    assert ("no sandbox" in run.text) == (sandbox == "none")


@pytest.mark.parametrize(
    ("sandbox", "how"), [("bubblewrap", signal.SIGINT), ("bubblewrap", signal.SIGKILL), ("landlock", signal.SIGKILL)]
)
def test_no_child_outlives_the_command(make, sandbox, how, temp):
    project, marker = within(sandbox, make()), uuid.uuid4().hex
    command = project.command(
        "run", TARGET, "--candidates", project.candidates(WRONG, daemon(marker, "time.sleep(200)"))
    )
    env = {**project.env, "TMPDIR": str(temp), "AUDITION_JOBS": "2"}  # one core is left for the first verdict
    with subprocess.Popen(
        command, cwd=project.root, env=env, start_new_session=True, stderr=subprocess.PIPE
    ) as process:
        assert any(line.startswith(b"c1 failed") for line in process.stderr)
        eventually(lambda: running(marker))
        os.killpg(process.pid, how)
        process.stderr.read()
    eventually(lambda: not running(marker) and not any(temp.iterdir()))
    if how == signal.SIGINT:
        kept = project.audition("show")
        assert (kept["state"], kept.verdicts, kept["stats"]["pass_at_k"]) == ("cancelled", ["failed", "error"], {})
    assert project.run(RIGHT).verdicts == ["passed"]


def test_two_runs_at_once_do_not_disturb_each_other(make):
    project = make()
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda replies: project.run(*replies), [(RIGHT, WRONG), (WRONG, ALSO_RIGHT)]))
    assert [run.verdicts for run in runs] == [["passed", "failed"], ["failed", "passed"]]
