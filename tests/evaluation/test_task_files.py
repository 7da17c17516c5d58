import gzip
import json

import pytest

from audition.errors import Refusal
from audition.evaluation.benchmarks.tasks import read_exercises
from audition.evaluation.task import LeftOut

RIGHT = "    return 2 * x\n"


@pytest.mark.slow
def test_recorded_samples_are_scored_as_written_and_every_fault_is_a_failed_trial(desk):
    endings = {
        RIGHT: None,
        "    return twice(x)\n\ndef twice(x):\n    return 2 * x\n": None,
        "    return twice(x)\n\ndef twice(x):\n    return x\n": "tests",
        "    return math.floor(2 * x)\n": "tests",  # a run would add the import
        "    return (\n": "no usable function",
        "    while True:\n        pass\n": "timeout",
        "    import os\n    os._exit(0)\n": "crash",
        "    return x + x": None,
    }
    broken = desk.task(
        "broken", test="def check(candidate):\n    assert candidate(2) == 4\n    assert candidate(1) == 3\n"
    )
    idle = desk.task("idle", test="def check(candidate):\n    assert True\n")
    tasks = [desk.task(), broken, idle, desk.task("unsampled")]
    flags = desk.recorded({"double": endings, "broken": [RIGHT, "    return x + x\n"], "idle": [RIGHT]}, tasks)

    answer = desk.audition(*flags, "--timeout", "0.5", "--fail-under", "18.8")

    assert [attempt["rejected_by"] for attempt in answer["procedures"][0]["results"][0]["attempts"]] == [
        *endings.values()
    ]
    assert (answer["format"], answer["tasks"]) == (1, 2)
    assert answer["pass_at_k"] == pytest.approx({"1": 3 / 16, "2": (1 - 10 / 28) / 2})
    assert answer["pass_hat_k"] == pytest.approx({"1": 3 / 16, "2": 3 / 28 / 2})
    assert answer["procedures"][0]["figures"]["selected"] is None
    assert answer["suspects"] == [{"task": "broken", "test": "assert candidate(1) == 3", "failed": 2, "tested": 2}]
    assert {unfit["task"] for unfit in answer["left_out"]} == {"idle", "unsampled"}
    assert answer.code == 1
    assert "18.75% of the time, which is under 18.8%" in answer.text


@pytest.mark.slow
def test_held_out_assertions_judge_the_selection_against_a_saved_evaluation(desk):
    desk.env["AUDITION_COMPARE_SECONDS"] = "1"
    (held,) = {2, 3} - {x for x in (2, 3) if f"candidate({x})" in shown_test(desk)}
    overfit = f"    return 0 if x == {held} else 2 * x\n"
    flags = (*desk.recorded({"double": [overfit, RIGHT, "    return x + x\n"]}), "--hold-out", "0.5")

    first = desk.audition(*flags, "--select", "first", "--output", "saved.json", as_json=False)
    answer = desk.audition(*flags, "--baseline", "saved.json", "--fail-under", "100")

    assert (first.code, answer.code) == (0, 0), answer.text
    assert "held-out tests" in first.stdout
    assert [each["figures"]["selected"]["value"] for each in answer["procedures"]] == [1, 0]
    figures = answer["procedures"][0]["figures"]
    assert (figures["same_text"]["value"], figures["same_behaviour"]["value"]) == (0, pytest.approx(1 / 3))
    assert answer["comparison"]["differs"] == {"select": ["agreement", "first"]}
    assert answer["comparison"]["selected"]["verdict"] == "too close to call"


def shown_test(desk):
    return desk.read_task(desk.task(), 0.5).shown.files["test_solution.py"].decode()


def test_a_task_with_one_assertion_cannot_hold_any_out(desk):
    row = desk.task(test="def check(f):\n    assert f(1) == 2\n    assert True\n")
    assert isinstance(desk.read_task(row, 0.5), LeftOut)


@pytest.mark.parametrize("prompt", ["def double(x):\n", 'def double(x):\n    import math\n    """Twice x."""\n'])
def test_a_prompt_needs_no_docstring_and_keeps_a_misplaced_one(desk, prompt):
    task = desk.read_task(desk.task(prompt=prompt))
    assert task.opening == prompt
    assert (b"Twice x." in task.shown.files["solution.py"]) == ("Twice x." in prompt)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: ("\n" + text.replace("\n", "\n \n")).replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps([*map(json.loads, text.splitlines())], indent=2).encode("utf-8-sig"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_other_ways_of_saving_a_file_read_the_same(desk, save):
    file = desk.lines("tasks.jsonl", [desk.task(), desk.task("other")])
    expected = [exercise.as_task(0, 0) for exercise in read_exercises(file)]
    file.write_bytes(save(file.read_text()))
    assert [exercise.as_task(0, 0) for exercise in read_exercises(file)] == expected


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"task_id": "double"}, "repeats the task double"),
        ({"prompt": None}, r"Expected `str`, got `null` - at `\$.prompt`"),
        ({"prompt": "def other(:\n"}, "syntax error in its `prompt`"),
        ({"entry_point": "nothing"}, "does not end with the function `nothing`"),
        ({"test": "assert ("}, "syntax error in its `test`"),
        ({"test": "assert other(1)"}, "does not define `check"),
    ],
)
def test_a_malformed_task_names_its_line_and_the_cause(desk, fields, cause):
    with pytest.raises(Refusal, match=f"Line 2 of .*tasks.jsonl .*{cause}"):
        read_exercises(desk.lines("tasks.jsonl", [desk.task(), desk.task("other", **fields)]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n\n{nope", "Line 3 .* is not JSON"),
        (b'\n{"task_id": "double"}', "Line 2 .* missing required field `completion`"),
        (json.dumps({"task_id": "other", "completion": RIGHT}).encode(), "Line 1 .* other, which the task file lacks"),
        (b'\n{"task_id": "caf\xe9"}', "Line 2 .* is not UTF-8"),
        (gzip.compress(b"{}" * 99, mtime=0)[:-9], "damaged gzip"),
        (b" \n", "is empty"),
    ],
)
def test_a_malformed_sample_file_names_its_line_and_the_cause(desk, content, cause):
    desk.write({"samples.jsonl": content})
    with pytest.raises(Refusal, match=cause):
        desk.read_samples("samples.jsonl", [desk.task()])
