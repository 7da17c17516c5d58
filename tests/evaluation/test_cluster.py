import contextlib
import json
import subprocess
import sys

import pytest

from fake_model import FakeModel, Raw
from projects import eventually, fenced

pytestmark = pytest.mark.slow
NAMES = ("one", "two", "three")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextlib.contextmanager
def running(desk, *command, stdout=subprocess.DEVNULL):
    with subprocess.Popen(command, cwd=desk.root, env=desk.env, stdout=stdout) as process:
        try:
            yield process
        finally:
            process.kill()


class Script:
    """For each task, a wrong reply and then a right one. With `stall`, the fourth request is never answered."""

    def __init__(self, stall):
        self.stall, self.answered = stall, []

    def __call__(self, request):
        name = next(name for name in NAMES if f"`{name}`" in request["messages"][0]["content"])
        if self.stall and len(self.answered) == 3:
            self.stall = False
            return Raw("", hang=True)
        self.answered.append(name)
        return fenced(f"def {name}(x):\n    return x * {self.answered.count(name)}")


def outcomes(answer):
    return [{**result, "seconds": None} for result in answer["procedures"][0]["results"]]


def test_a_worker_killed_midway_changes_no_result_and_repeats_no_sample(desk):
    flags = ("eval", "--tasks", desk.lines("tasks.jsonl", map(desk.task, NAMES)), "-n", 2)
    desk.env["AUDITION_CONCURRENCY"] = "1"
    with FakeModel(Script(stall=False)) as model:
        desk.env |= model.variables
        alone = desk.audition(*flags)

    file, script = desk.root / "scheduler.json", Script(stall=True)
    dask = (sys.executable, "-m", "dask")
    with FakeModel(script) as model, contextlib.ExitStack() as held:
        desk.env |= model.variables
        held.enter_context(running(desk, *dask, "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", file))
        address = json.loads(eventually(lambda: file.exists() and file.read_text()))["address"]
        worker = (*dask, "worker", address, *LOOPBACK, "--nthreads", "1", "--no-nanny")
        doomed = held.enter_context(running(desk, *worker))
        command = desk.command(*flags, "--scheduler", address, "--json")
        evaluation = held.enter_context(running(desk, *command, stdout=subprocess.PIPE))
        eventually(lambda: desk.journalled_replies == 3)
        eventually(lambda: not script.stall)
        doomed.kill()
        held.enter_context(running(desk, *worker))
        held.enter_context(running(desk, *worker))
        shared = json.loads(evaluation.communicate(timeout=240)[0])

    assert outcomes(shared) == outcomes(alone)
    assert shared["pass_at_k"] == {"1": 0.5, "2": 1}
    assert sorted(script.answered) == sorted(NAMES * 2)
