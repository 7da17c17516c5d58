"""Kill an accept before each thing that it does to the repository."""

import itertools
import shutil
import signal
import subprocess
import sys

import pytest

from projects import RIGHT, SOLVED, STUB

pytestmark = pytest.mark.slow

# Prepares once, then commits in a fork that dies before its nth write, rename, removal or git command.
KILLER = """
import asyncio, dataclasses, os, signal, sys
from pathlib import Path
from audition.settings import Settings
from audition.repo import hooks, transaction
from audition.service.commits.accept import choose
from audition.service.commits.prepare import Acceptance, prepare
from audition.service.commits.working import up_to_date, working_edits
from audition.service.checkout import Checkout

def die_before(step):
    def audit(event, arguments):
        nonlocal step
        writes = event == "open" and isinstance(arguments[0], (str, Path)) and arguments[2] & os.O_WRONLY
        if writes or event in ("os.rename", "os.remove", "os.link", "subprocess.Popen"):
            if (step := step - 1) < 0:
                os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(audit)

checkout = asyncio.run(Checkout.open(Path.cwd()))
run = checkout.store.load(None)
candidate = choose(run, None)
working = up_to_date(checkout, run, working_edits(run, candidate))
prepared = asyncio.run(prepare(checkout, Acceptance(run, candidate), working, Settings(jobs=1)))
ready = dataclasses.replace(prepared.transaction, edits=tuple(own.edit for own in prepared.working))
print("ready", flush=True)
for line in sys.stdin:
    if os.fork() == 0:
        if line.strip() == "start":
            asyncio.run(Checkout.open(Path.cwd()))
        else:
            die_before(int(line))
            asyncio.run(transaction.commit(checkout.repo, ready))
            asyncio.run(hooks.post_commit(checkout.repo))
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.fixture
def scene(make):
    project = make()
    project.write({"prices.py": f"STAGED = 1\n{STUB}"})
    project.git("add", "prices.py")
    project.write({"prices.py": f"STAGED = 1\n{STUB}UNSTAGED = 1\n"})
    project.run(RIGHT)
    project.env |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2026-01-01T00:00:00Z")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-P", "-c", KILLER], cwd=project.root, env=project.env, **pipes) as killer:
        assert killer.stdout.readline() == "ready\n"
        shutil.copytree(project.root / ".git", project.home / "git")

        def order(step):
            print(step, file=killer.stdin, flush=True)
            return int(killer.stdout.readline())

        def reset():
            shutil.rmtree(project.root / ".git")
            shutil.copytree(project.home / "git", project.root / ".git")
            project.write({"prices.py": f"STAGED = 1\n{STUB}UNSTAGED = 1\n"})

        yield project, order, reset


def test_the_next_start_finishes_or_undoes_it(scene):
    project, order, reset = scene
    before, parent = project.state(), project.head
    assert order(1000) == 0
    after, commit, seen = project.state(), project.head, set()
    assert project.git("show", ":prices.py") == f"STAGED = 1\n{SOLVED}"
    for step in itertools.count():
        reset()
        if order(step) != -signal.SIGKILL:
            break
        has_note = bool(project.git("notes", "--ref=audition", "list"))
        assert (project.head, has_note) in ((parent, False), (commit, True))
        project.git("fsck", "--strict")
        assert order("start") == 0
        assert project.state() == (after if has_note else before), step
        assert not list((project.root / ".git").rglob("*.lock"))
        seen.add(has_note)
    assert seen == {False, True}


def test_recovery_leaves_alone_what_the_user_has_done_since(scene):
    project, order, reset = scene
    for step in itertools.count():
        reset()
        order(step)
        if SOLVED in project.read("prices.py"):
            break
    project.write({"prices.py": "precious = 1\n"})
    assert "may still be in prices.py" in project.audition("status").text
    assert project.read("prices.py") == "precious = 1\n"
    assert not (project.root / ".git/index.lock").exists()
