"""An evaluation that the first release left unfinished is taken up again. That release wrote both journals here."""

import json

import pytest
from msgspec.structs import replace

from audition.evaluation.journal import Journal
from audition.evaluation.trial import Trial
from audition.model.code import Scope
from audition.model.run import Request
from audition.settings import Settings
from formats.stored import HERE, as_json, holds

WITH_RESULT = (HERE / "evaluation-journal-v1.jsonl").read_bytes()
WITH_REPLIES = (HERE / "evaluation-journal-v1-replies.jsonl").read_bytes()


def entries(journal):
    return [json.loads(line) for line in journal.split(b"\n") if line]


@pytest.fixture
def trial(desk):
    task = desk.read_task(desk.task(task_id="first"))
    settings = Settings("openai", "http://127.0.0.1:40261/v1", "fake-model", samples=2)
    return Trial(0, task, settings, Request(), "agreement", None)


def test_a_journal_opens_whole(tmp_path):
    (file := tmp_path / "journal").write_bytes(WITH_REPLIES)
    with file.open("a+b") as stream:
        journal = Journal(stream)
    replies = [{"trial": key, "drawn": as_json(drawn)} for key, own in journal.drawn.items() for drawn in own]
    results = [{"trial": key, "result": as_json(result)} for key, result in journal.results.items()]
    for opened, part in ((replies, "drawn"), (results, "result")):
        stored = [{"trial": entry["trial"], part: entry[part]} for entry in entries(WITH_REPLIES) if entry[part]]
        assert stored and holds(opened, stored)


def test_a_trial_and_its_task_keep_their_released_digests(trial):
    (finished,) = (entry for entry in entries(WITH_REPLIES) if entry["result"])
    assert (trial.key, trial.task.digest) == (finished["trial"], finished["result"]["digest"])


def test_a_later_option_changes_the_key_only_if_it_can_change_the_result(trial):
    assert replace(trial, settings=replace(trial.settings, confirm_seconds=5, jobs=3)).key == trial.key
    assert replace(trial, settings=replace(trial.settings, scope=Scope.FILE)).key != trial.key
    assert replace(trial, settings=replace(trial.settings, test_command=("pytest",))).key != trial.key
    assert replace(trial, are_whole=True).key != trial.key
    assert replace(trial, request=Request(must_pass=("test_it.py",))).key != trial.key


@pytest.mark.slow
def test_the_same_command_resumes_it(desk):
    slow = "    import time\n    time.sleep(0.2)\n    return x + x\n"
    flags = desk.recorded({"first": ["    return 2 * x\n", "    return x\n"], "second": [slow] * 2})
    desk.write({desk.home / ".cache/audition/evaluations/9eb5d734dd060c79.jsonl": WITH_RESULT})
    del desk.env["AUDITION_COMPARE_SECONDS"]  # with another setting, it is another evaluation
    answer = desk.audition(*flags)
    assert "Resuming with 1 of 2 done" in answer.text
    assert holds(answer["procedures"][0]["results"][0], entries(WITH_RESULT)[0]["result"])
    assert (answer["pass_at_k"]["1"], desk.journals) == (0.75, [])
