import json

import pytest

from audition.evaluation.staging import staged
from audition.evaluation.task import Stage, share_of
from fake_model import INPUT_TOKENS, OUTPUT_TOKENS, FakeModel
from projects import RIGHT, RIGHT_BODY, SOLVED, TARGET, TESTS, WRONG, reply

pytestmark = pytest.mark.slow

NAMES = ("test_half", "test_nothing_off", "test_never_negative")
SEED = next(seed for seed in range(99) if share_of(NAMES, 0.3, f"{seed} {TARGET}") == {"test_never_negative"})
OTHERS = "\n\ndef untested():\n    return 1\n\n\ndef tested_once():\n    return 2\n"
MORE_TESTS = """

def test_once():
    from prices import tested_once

    assert tested_once() == 2


def test_broken_already():
    assert discount(1, 1) == 7
"""


def test_two_procedures_see_neither_the_body_nor_the_held_out_tests(make):
    project = make({"prices.py": SOLVED + OTHERS, "tests/test_prices.py": TESTS + MORE_TESTS})
    before, first_round = project.state(), iter([WRONG, RIGHT])

    def script(request):
        if request["model"] == "hasty":
            return next(first_round)
        return RIGHT if len(request["messages"]) > 1 else reply("return 0")

    with FakeModel(script) as model:
        project.env |= model.variables | {"AUDITION_CONCURRENCY": "1"}
        tasks = ("--seed", SEED, "--hold-out", "0.3", "--context", "tests/test_prices.py")
        answer = project.audition("eval", *tasks, "-n", 2, "--model", "hasty", "--versus", "model=careful")

    sent = json.dumps(model.requests)
    assert "test_half" in sent
    assert RIGHT_BODY not in json.dumps([request["messages"][0] for request in model.requests])
    assert "test_never_negative" not in sent and "150" not in sent
    hasty, careful = (values(each["figures"]) for each in answer["procedures"])
    assert (hasty["selected"], hasty["selected_wrong"], hasty["best_possible"], hasty["needed_repair"]) == (0, 1, 1, 0)
    assert (careful["selected"], careful["needed_repair"], careful["repaired"]) == (1, 1, 1)
    assert careful["successes_per_million_tokens"] == 1e6 / (4 * (INPUT_TOKENS + OUTPUT_TOKENS))
    assert [each["figures"]["pass_at_k"]["1"]["value"] for each in answer["procedures"]] == [0.5, 0]
    assert answer["comparison"]["differs"] == {"model": ["hasty", "careful"]}
    assert answer["left_out"] == [
        {"task": "prices.py::tested_once", "why": "it has too few test functions to hold any out"}
    ]
    assert project.state() == before
    assert "no runs yet" in project.audition("show").refusal


def values(figures):
    return {name: figure.get("value") for name, figure in figures.items() if figure}


async def test_a_held_out_test_is_cut_from_the_class_that_others_inherit_it_from(make):
    project = make({"tests/base.py": "class Cases:\n    @mark(41)\n    def test_secret(self):\n        assert 42\n"})
    checkout = await staged(str(project.root), Stage({}, hidden=("test_secret",)))
    assert checkout.text("tests/base.py") == "class Cases:\n    pass\n"
    assert "test_secret" in project.read("tests/base.py")


def test_a_folder_with_nothing_to_evaluate_is_refused(make):
    assert "No test names a function" in make().audition("eval").refusal
