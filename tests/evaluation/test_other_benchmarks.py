"""Files in the shapes that other benchmarks and harnesses write. The tasks in them are made up."""

import gzip
import json

import pytest

from audition.errors import Refusal
from audition.evaluation.benchmarks.tasks import read_exercises
from audition.guest.audition_guest import further_inputs

PROMPT = 'import math\n\n\ndef double(x):\n    """Twice x."""\n'
BODY = "    return 2 * x\n"
PROGRAM = PROMPT + BODY
CHECK = "def check(candidate):\n    assert candidate(2) == 4\n"
HUMANEVAL = {"task_id": "HumanEval/7", "prompt": PROMPT, "entry_point": "double", "test": CHECK}
OTHER = HUMANEVAL | {"task_id": "HumanEval/6", "prompt": PROMPT.replace("Twice", "Double")}
PLUS = HUMANEVAL | {"canonical_solution": BODY, "base_input": [[2]], "plus_input": [[0], [31337]], "atol": 0}
MBPP = {
    "task_id": 11,
    "text": "Write a function for the weight of a box.",
    "code": "import math\r\nclass Box:\r\n\tsize = 2\r\ndef secret(n):\r\n\treturn n\r\ndef test_weight(box, n):\r\n\treturn secret(box.size * n)",
    "test_setup_code": "box = Box()",
    "test_list": ["assert test_weight(box, 1) == 2 ", "assert test_weight(Box(), 3) == 6"],
    "challenge_test_list": [],
}
MBPP_PLUS = {
    "task_id": "Mbpp/12",
    "prompt": '"""\nWrite a function to add 0 to a tuple.\nassert padded((1,)) == (1, 0)\n"""\n',
    "entry_point": "padded",
    "canonical_solution": "\ndef padded(items):\n  return items + (0,)\n",
    "assertion": "\nassert padded((1,)) == (1, 0)\n",
    "base_input": [[[1]]],
    "plus_input": [[[]], [[4, 5]]],
    "atol": 0,
}
MBPP_SCRIPT = {
    "task_id": 13,
    "prompt": "Write a function for a circle's area.",
    "code": "def area(r):\n  return 3.14159 * r * r",
    "test_imports": ["from math import *"],
    "test_list": ["assert isclose(area(1), pi, rel_tol=0.01)"],
    "test": "for r, wanted in [(2, 13)]:\n    assert round(area(r)) == wanted\n",
}
MULTIPL_E = {
    "name": "HumanEval_7_double",
    "language": "py",
    "prompt": PROMPT,
    "tests": CHECK + "\ndef test_check():\n    check(double)\n\ntest_check()\n",
    "completions": [BODY],
}


def test_whole_programs_are_scored_on_each_kind_of_task_and_on_its_further_inputs(desk):
    box = "class Box:\n    size = 2\n"
    endings = {
        "HumanEval/7": {
            "double = lambda x: x + x": None,
            PROMPT + "    return x * x\n": "tests",
            PROMPT + "    while x > 2:\n        pass\n    return 2 * x\n": "timeout",
            "def twice(x):\n    return 2 * x\n": "tests",
            "def double(x:\n": "no usable function",
        },
        "Mbpp/11": {f"{box}def test_weight(b, n):\n    return 2 * n\n": None, f"{box}test_weight = max\n": "tests"},
        "Mbpp/12": {"def padded(t):\n    return t + (0,)\n": None, "def padded(t):\n    return 1, 0\n": "tests"},
        "Mbpp/13": {MBPP_SCRIPT["code"]: None, "def area(r):\n    return 3.14 * r\n": "tests"},
        "HumanEval_7_double": {PROGRAM: None},
    }
    tasks = desk.lines("tasks.jsonl", [PLUS, MBPP, MBPP_PLUS, MBPP_SCRIPT, MULTIPL_E])
    rows = [{"task_id": task, "solution": text} for task, texts in endings.items() for text in texts]
    desk.env["AUDITION_TEST_COMMAND"] = "python manage.py test"

    answer = desk.audition("eval", "--tasks", tasks, "--samples", desk.lines("samples.jsonl", rows), "--timeout", 0.2)

    assert answer.code == 0, answer.text
    results = answer["procedures"][0]["results"]
    assert [[attempt["rejected_by"] for attempt in result["attempts"]] for result in results] == [
        [*own.values()] for own in endings.values()
    ]
    assert "double(31337) gave 982007569, not 62674" in results[0]["attempts"][1]["reason"]


def test_inputs_get_back_the_types_that_json_lacks():
    example = [(1,), {"a": (1,)}, [{1}], [1]]
    restored = further_inputs._arguments([[2], {"b": [2]}, [[2]], [[2]]], [example], "")
    assert repr(restored) == "[(2,), {'b': (2,)}, [{2}], [[2]]]"
    assert further_inputs._arguments([[[[1]]]], [], "tuples") == [(((1,),),)]
    assert further_inputs._arguments(["0", "(1+2j)"], [], "complex numbers") == [0, 1 + 2j]


def test_further_inputs_are_what_is_held_out(desk):
    task = desk.read_task(PLUS, 0.5)
    shown, whole = (stage.files["test_solution.py"] for stage in (task.shown, task.whole))
    assert b"candidate(2) == 4" in shown and b"plus_input" not in shown and b"plus_input" in whole


def test_an_mbpp_stub_keeps_only_what_the_tests_need(desk):
    stub = desk.read_task(MBPP).shown.files["solution.py"].decode()
    assert stub == (
        "class Box:\n    size = 2\n\n\ndef test_weight(box, n):\n"
        f'    """{MBPP["text"]}"""\n    raise NotImplementedError\n'
    )


@pytest.mark.parametrize(
    ("task", "reference", "sample", "atol", "is_right"),
    [
        ("T/0", "0.3", "0.1 + 0.2", 0, True),
        ("T/0", "[0.3]", "[0.31]", 0, False),
        ("T/0", "[0.3]", "[0.31]", 0.1, True),
        ("T/0", "[0.3]", "[0.3, 0.3]", 0.1, False),
        ("T/0", "float('inf')", "1.0", 0.1, False),
        ("T/0", "10**9", "10**9 + 1", 0, False),
        ("T/0", "None", "False", 0, False),
        ("T/0", "[1, 2]", "[2, 1]", 0, False),
        ("Mbpp/2", "[1, 2]", "[2, 1]", 0, True),
        ("Mbpp/737", "None", "False", 0, True),
        ("T/0", "x.pop()", "x.pop()", 0, True),
        ("T/0", "1 / 0", "1", 0, False),
    ],
)
def test_what_counts_as_the_same_result(desk, monkeypatch, task, reference, sample, atol, is_right):
    row = PLUS | {"task_id": task, "canonical_solution": f"    return {reference}\n", "plus_input": [[[1, 2]]]}
    desk.write(desk.read_task(row | {"atol": atol}).shown.files)
    solution = type(json)("solution")
    solution.__file__, solution.double = desk.root / "solution.py", eval(f"lambda x: {sample}")
    monkeypatch.setenv("CPU_SECONDS", "0")
    monkeypatch.setattr(further_inputs, "_limit", lambda seconds: None)  # it would end this process
    if is_right:
        assert further_inputs.compare(solution, "plus_input") is None
    else:
        with pytest.raises(AssertionError, match=r"gave .*, not|own solution fails"):
            further_inputs.compare(solution, "plus_input")


@pytest.mark.parametrize(
    "files",
    [
        {"samples": json.dumps({"task_id": "HumanEval/7", "solution": PROGRAM, "completion": "ignored"})},
        {"samples": json.dumps({"eval": {"HumanEval/7": [{"task_id": "HumanEval/7", "solution": PROGRAM}]}}, indent=1)},
        {"samples/HumanEval_7/0.py": PROGRAM.encode("utf-8-sig")},
        {"samples": json.dumps([[PROGRAM]])},
        {"samples": json.dumps([[PROGRAM], []])},
        {"samples": json.dumps({"doc": HUMANEVAL, "resps": [["ignored"]], "filtered_resps": [[PROGRAM]]})},
        {"samples": json.dumps({"doc": HUMANEVAL, "filtered_resps": [PROGRAM]})},
    ],
    ids=["EvalPlus", "its results", "its folder", "bigcode", "in another order", "lm-eval", "with no filter"],
)
def test_each_harnesss_samples_find_their_task(desk, files):
    desk.write(files)
    recording = desk.read_samples("samples", [OTHER, HUMANEVAL])
    assert (recording.completions, recording.are_whole) == ({"HumanEval/7": [PROGRAM]}, True)


def test_completions_among_whole_programs_get_their_prompt(desk):
    desk.lines("samples", [{"task_id": "HumanEval/7"} | own for own in ({"completion": BODY}, {"solution": PROGRAM})])
    assert desk.read_samples("samples", [HUMANEVAL]).completions == {"HumanEval/7": [PROGRAM] * 2}


def test_a_harnesss_output_can_be_the_tasks_too(desk):
    packed = gzip.compress(json.dumps(MULTIPL_E).encode())
    desk.write({"out/HumanEval_7_double.json.gz": packed, "out/HumanEval_7_double.results.json.gz": packed})
    assert [exercise.function for exercise in read_exercises(desk.root / "out")] == ["double"]
    assert desk.read_samples("out", [MULTIPL_E]).completions == {"HumanEval_7_double": [PROGRAM]}
    assert desk.read_task({"doc_id": 0, "doc": MBPP}) == desk.read_task(MBPP)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", '{"question": "?"}', "(?s)Line 1 .*missing required field.*HumanEval.*MBPP.*MultiPL-E"),
        ("a.csv", "task_id,prompt\n", "(?s)is not JSON.*HumanEval.*MBPP"),
        ("a.parquet", b"PAR1\xff", "(?s)Export it as JSON Lines.*HumanEval.*MBPP"),
        ("a.json", json.dumps([MBPP, MBPP | {"test_list": ["assert 1"]}]), "Entry 2 .*no assertion that calls"),
        ("a.json", json.dumps(MBPP | {"text": ""}), "does not describe its task"),
        ("a.json", json.dumps(PLUS | {"atol": float("inf")}), "atol"),
        ("a.json", json.dumps(MULTIPL_E | {"language": "rs"}), "in the language `rs`"),
    ],
)
def test_tasks_that_cannot_be_read_say_why(desk, name, content, cause):
    desk.write({name: content})
    with pytest.raises(Refusal, match=cause):
        read_exercises(desk.root / name)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"id": 1, "output": ""}], "(?s)Line 1 .*EvalPlus.*bigcode.*lm-evaluation-harness.*MultiPL-E"),
        ([[["pass"]]], "Entry 1 .*another number of tasks"),
        ([[[]]], "holds no sample"),
        ([{"doc": HUMANEVAL, "filtered_resps": [""], "filter": name} for name in "ab"], "Line 2 .*another `filter`"),
    ],
)
def test_samples_that_cannot_be_read_say_why(desk, rows, cause):
    desk.lines("samples", rows)
    with pytest.raises(Refusal, match=cause):
        desk.read_samples("samples", [OTHER, HUMANEVAL])
