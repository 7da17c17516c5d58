import json
import subprocess

import pytest

from fake_model import FakeModel, Raw, failure
from projects import eventually, fenced

pytestmark = pytest.mark.slow

RIGHT = fenced("def double(x):\n    return 2 * x")


def test_a_killed_evaluation_samples_and_counts_nothing_twice(desk):
    tasks = desk.lines("tasks.jsonl", [desk.task(task_id="first"), desk.task(task_id="second")])
    flags = ("eval", "--tasks", tasks, "-n", 2, "--hold-out", 0)
    steps = [RIGHT, RIGHT, fenced("def double(x):\n    return x"), Raw("", hang=True), RIGHT]
    with FakeModel(steps) as model:
        desk.env |= model.variables | {"AUDITION_JOBS": "1", "AUDITION_CONCURRENCY": "1"}
        with subprocess.Popen(desk.command(*flags), cwd=desk.root, env=desk.env, stderr=subprocess.DEVNULL) as process:
            try:
                eventually(lambda: len(model.requests) == 4)
                eventually(lambda: desk.journalled_replies == 3)
                assert "already running" in desk.audition(*flags).refusal
            finally:
                process.kill()
        with desk.journals[0].open("a") as stream:
            stream.write(json.dumps({"format": 1, "trial": "cut short"})[:-5])

        answer = desk.audition(*flags)

    assert "Resuming with 1 of 2 done" in answer.text
    assert len(model.requests) == 5
    assert [len(result["attempts"]) for result in answer["procedures"][0]["results"]] == [2, 2]
    assert answer["pass_at_k"]["1"] == 0.75
    assert not desk.journals


def test_lost_samples_are_failed_trials_but_a_bad_key_stops_the_evaluation(desk):
    flags = ("eval", "--tasks", desk.lines("tasks.jsonl", [desk.task()]), "-n", 1, "--repair", 0)
    with FakeModel([failure(401, "Bad key")]) as model:
        desk.env |= model.variables
        assert "key" in desk.audition(*flags).refusal
    with FakeModel([failure(500, "Out of order", {"x-should-retry": "false"})]) as model:
        desk.env |= model.variables
        answer = desk.audition(*flags)
    assert answer["pass_at_k"] == {"1": 0}
    assert any("1 of 1 samples were lost" in warning for warning in answer["warnings"])
