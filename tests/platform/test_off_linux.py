"""What macOS lacks is switched off here: /proc, the subreaper, inotify, fork servers, mounts and the memory limit."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from audition.platform import launch, system, watchdog
from audition.platform.watchdog import Process
from projects import RIGHT, RIGHT_BODY, SOLVED, TARGET, WEAK_TESTS, Answer, eventually, reply

AS_ON_MACOS = """\
import resource, sys

def audit(event, arguments):
    if event in ("open", "os.listdir", "os.scandir") and str(arguments[0]).startswith("/proc"):
        raise FileNotFoundError(arguments[0])
    if event == "resource.setrlimit" and arguments[0] == resource.RLIMIT_DATA:
        raise ValueError("current limit exceeds maximum limit")

sys.addaudithook(audit)
"""
MAIN = "from audition.platform import system; system.IS_LINUX = False; from audition.main import main; main()"


@pytest.fixture(autouse=True)
def off_linux(monkeypatch):
    monkeypatch.setattr(system, "IS_LINUX", False)


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state[:1] in ("", "Z")


def test_only_descendants_are_found():
    supervisor, command = Process(10, 5, 10, 0, "t"), Process(11, 10, 11, 0, "t")
    in_the_group, seen_before = Process(12, 1, 11, 0, "t"), Process(13, 1, 13, 0, "t")
    own = {command, in_the_group, seen_before, Process(14, 12, 14, 0, "t"), Process(15, 14, 15, 0, "t")}
    reused_number = Process(16, 1, 16, 0, "later")
    others = {supervisor, reused_number, Process(0, 0, 0, 0, "t"), Process(1, 0, 1, 0, "t"), Process(5, 1, 5, 0, "t")}
    others |= {Process(17, 5, 17, 0, "t"), Process(18, 16, 16, 0, "t")}
    assert watchdog.descendants(own | others, 10, 11, {(13, "t"), (16, "t")}) == own


async def test_a_process_over_the_memory_limit_is_ended(confined):
    hoards = "import time; hoard = b'x' * 80 * 2**20; time.sleep(30)"
    assert (await confined(hoards, memory_mb=50)).limit is launch.Limit.MEMORY
    starts = (
        f"import subprocess, sys; print(subprocess.call([sys.executable, '-c', {hoards!r}], start_new_session=True))"
    )
    survivor = await confined(starts, memory_mb=50)
    assert (survivor.code, survivor.limit) == (0, None) and "-9" in survivor.output and "memory_mb" in survivor.output


@pytest.mark.parametrize("is_late", [False, True], ids=["an orphan in the group", "a child that left the group"])
async def test_children_end_with_the_command_and_strangers_do_not(confined, tmp_path, is_late):
    code = f"""
import os, subprocess, time
print(subprocess.Popen(["sleep", "30"], start_new_session={is_late}).pid, flush=True)
open("started", "w")
time.sleep({30 * is_late})
"""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        ended = await confined(code, overdue=lambda: is_late and (tmp_path / "tree/started").exists())
        eventually(lambda: has_ended(int(ended.output)), 20)
        assert not has_ended(stranger.pid)


def test_an_orphan_that_left_the_group_is_ended_if_it_was_seen():
    script = """
import subprocess, sys
from audition.platform.watchdog import Watchdog
starts = "import subprocess; print(subprocess.Popen(['sleep', '30'], start_new_session=True).pid, flush=True); input()"
command = subprocess.Popen([sys.executable, "-c", starts], stdin=-1, stdout=-1, text=True, start_new_session=True)
print(command.stdout.readline())
watchdog = Watchdog(command.pid, 0)
watchdog.look()
print(file=command.stdin, flush=True), command.wait()
watchdog.end_all()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as supervisor:
        orphan = int(supervisor.stdout.readline())
        assert supervisor.wait() == 0
    assert eventually(lambda: has_ended(orphan), 20)


async def test_sockets_fit_under_a_long_temp_folder(confined, tmp_path, monkeypatch):
    (long := tmp_path / "private/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    ended = await confined("import multiprocessing\nwith multiprocessing.Manager() as manager: print(manager.address)")
    assert ended.code == 0 and len(os.fsencode(f"/private{ended.output.strip()}")) <= 103
    assert not Path(ended.output).parents[1].exists()


def test_from_replies_to_a_commit(make):
    project = make({"tests/test_prices.py": WEAK_TESTS})
    (project.site / "as_on_macos.py").write_text(AS_ON_MACOS)
    (project.site / "as_on_macos.pth").write_text("import as_on_macos\n")
    project.env |= {"AUDITION_SANDBOX": "none", "AUDITION_INVENTED_INPUTS": "anywhere", "AUDITION_MEMORY_MB": "150"}

    def audition(*words):
        command = [sys.executable, "-P", "-c", AS_ON_MACOS + MAIN, *map(str, words), "--json"]
        return Answer(subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True))

    hoards = reply("import time", "hoard = b'x' * 200 * 2**20", "time.sleep(30)")
    # With no inotify, only git can find what this leaves behind for the next candidate.
    litters = reply("open('tests/conftest.py', 'w').write('raise SystemExit')", "return price")
    # As Objective-C does in a fork. The inputs on which it happens must not count as agreement.
    aborts = reply("import os", "percent > 100 and os.abort()", RIGHT_BODY)
    replies = project.candidates(hoards, litters, RIGHT, aborts)
    run = audition("run", TARGET, "--candidates", replies, "--try", "discount(80, 150)")
    assert run.verdicts == ["crashed", "failed", "passed", "passed"]
    assert "memory_mb" in run["candidates"][0]["reason"]
    assert "`discount(80, 150)` was not compared: it crashed" in run["agreement"]["limits"][0]
    assert audition("accept", "c3").code == 0
    assert project.git("show", "HEAD:prices.py") == SOLVED


def test_a_ps_that_cannot_start_is_reported_once(monkeypatch, capsys):
    monkeypatch.setattr(watchdog, "_PS", ("/no/ps",))
    blind = watchdog.Watchdog(os.getpid(), 0)
    blind.look()
    blind.look()
    assert capsys.readouterr().err.count("Memory is not capped") == 1
