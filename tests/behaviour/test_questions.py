"""Questions, answers, examples and refining, through the command."""

import json

import pytest

from fake_model import FakeModel
from projects import ALSO_RIGHT, RIGHT, SOLVED, TARGET, WEAK_TESTS, WRONG, fenced, reply

TESTS = "tests/test_prices.py"
OVER_ALL = "--try", "discount(1, 200)"


def groups(run):
    return [candidate["group"] for candidate in run["candidates"]]


@pytest.fixture
def weak(make):
    return make({TESTS: WEAK_TESTS})


def test_an_answer_becomes_a_test_and_reaches_the_record(weak):
    first = weak.run(WRONG, WRONG, RIGHT, flags=OVER_ALL)
    assert groups(first) == ["A", "A", "B"] and first["recommended"] == "c1"
    assert "Which is right?\n    discount(" in weak.audition("show", as_json=False).text

    child = weak.audition("answer", "b")
    assert child.verdicts == ["failed", "failed", "passed"] and child["parent"] == first["run"]
    assert weak.read(TESTS).startswith(WEAK_TESTS) and first["disagreements"][0]["call"] in weak.read(TESTS)
    assert weak.audition("show", first["run"])["stats"] == first["stats"]

    assert weak.audition("accept").code == 0
    person = json.loads(weak.git("notes", "--ref=audition", "show", "HEAD"))["predicate"]["person"]
    assert "answered a question" in [action["did"] for action in person]


@pytest.mark.slow
def test_the_other_answers_and_refusals(weak):
    first, before = weak.run(WRONG, RIGHT, flags=OVER_ALL)["run"], weak.state()
    assert "no group C" in weak.audition("answer", "C").refusal
    assert "not a Python expression" in weak.audition("answer", "neither", "--expected", "1\nimport os").refusal
    waived = weak.audition("answer", "any")
    assert groups(waived) == ["A", "B"] and not waived["disagreements"] and weak.state() == before

    assert weak.audition("answer", first, "neither").verdicts == ["failed", "failed"]
    weak.write({TESTS: WEAK_TESTS})
    assert weak.audition("answer", first, "neither", "--expected", "raises ValueError").code == 1
    assert "with pytest.raises(ValueError):" in weak.read(TESTS)

    weak.write({"prices.py": SOLVED})
    before = weak.state()
    assert "out of date" in weak.audition("answer", first, "A").refusal and weak.state() == before


def test_a_rewrite_is_held_against_the_current_function(make):
    project = make({TESTS: WEAK_TESTS, "prices.py": SOLVED})
    run = project.run(WRONG, WRONG, RIGHT, ALSO_RIGHT, flags=OVER_ALL)
    assert [bool(c["differs_from_current"]) for c in run["candidates"]] == [True, True, False, False]
    assert run["recommended"] == "c4"


def test_an_example_asserts_what_the_call_changes(small):
    source = "class Cart:\n    def __init__(self):\n        self._items = []\n    def count(self):\n        return len(self._items)\n    def add(self, item):\n        ..."
    project, bodies = small(source, "pass").project, iter(["self._items.append(item)", "self._items += [item] * 2"])

    def answer(request):
        wants_inputs = "different calls" in request["messages"][-1]["content"]
        return fenced("Cart().add('tea')" if wants_inputs else f"def add(self, item):\n    {next(bodies)}")

    with FakeModel(answer) as model:
        project.env.update(model.variables)
        proposed = project.audition("examples", "m.py::Cart.add", "-n", "2")["examples"]
    number = next(row["number"] for row in proposed if row["result"] == "None, leaving cart.count() as 1")
    assert sorted(project.audition("examples", "m.py::Cart.add", "--approve", number).verdicts) == ["failed", "passed"]
    assert "assert cart.count() == 1" in project.read("tests/test_m.py") and "None" not in project.read(
        "tests/test_m.py"
    )


def test_a_refinement_is_checked_and_stays_out_of_the_estimates(make):
    project = make()
    first = project.run(WRONG, WRONG)
    with FakeModel([RIGHT]) as model:
        project.env.update(model.variables)
        child = project.audition("refine", "c2", "Never go below zero.")
    assert "Never go below zero." in model.requests[0]["messages"][-1]["content"]
    assert child.verdicts == ["failed", "failed", "passed"] and child["candidates"][2]["parent"] == "c2"
    assert child["stats"] == first["stats"] and child["recommended"] == "c3"


@pytest.mark.slow
def test_only_approved_examples_become_tests(make):
    project = make({TESTS: None})
    assert "audition examples" in project.run(RIGHT).refusal
    before, candidates = (
        project.state(),
        iter([RIGHT, WRONG, RIGHT, reply("return absent.it", above="import absent\n")]),
    )

    def answer(request):
        wants_inputs = "different calls" in request["messages"][-1]["content"]
        return fenced("discount(10, 50)\ndiscount(10, 200) == 7\ndiscount(oops)") if wants_inputs else next(candidates)

    with FakeModel(answer) as model:
        project.env.update(model.variables)
        proposed = project.audition("examples", TARGET, "-n", "4")["examples"]
    assert [(row["result"], row["candidates"]) for row in proposed] == [("5.0", 3), ("0", 2), ("-10.0", 1)]
    assert "only one result" in project.audition("examples", TARGET, "--approve", "2,3").refusal
    assert project.state() == before

    run = project.audition("examples", TARGET, "--approve", "2")
    assert sorted(run.verdicts) == ["failed", "failed", "passed", "passed"] and run["tests"] == [
        "test_prices.py::test_discount_of_10_and_200_is_0"
    ]


@pytest.mark.slow
def test_an_instruction_in_a_comment_frees_the_ranking_and_reaches_the_record(make):
    project = make({"prices.py": f"# audition: allow a refund\n{SOLVED}", "tests/test_prices.py": WEAK_TESTS})
    assert project.run(ALSO_RIGHT, WRONG, WRONG, flags=OVER_ALL)["recommended"] == "c2"
    assert project.audition("accept").code == 0
    assert project.audition("record")["records"][0]["predicate"]["generation"]["instruction"] == "allow a refund"


@pytest.mark.slow
def test_a_test_that_the_chosen_group_would_fail_is_not_added(small):
    project = small("SEEN = []\ndef f(n):\n    ...", "f(2)\nassert SEEN")
    project.compare("f", "SEEN.append(n)", "SEEN.append(0)")
    before = project.project.state()
    assert "itself fails" in project.project.audition("answer", "A").refusal and project.project.state() == before


@pytest.mark.slow
def test_an_answer_about_an_inherited_test_goes_into_the_class_that_runs_it(small):
    shared = "class Shared:\n    def test_runs(self):\n        self.subject(2)\n\n    def test_too(self):\n        assert self.subject(1)\n"
    project = small("def f(n):\n    ...", "pass", **{"tests/shared.py": shared})
    own = "from m import f\nfrom tests.shared import Shared\n\nclass TestF(Shared):\n    subject = staticmethod(f)\n"
    project.project.commit({"tests/test_m.py": own})
    run = project.compare("f", "return n", "return 1")
    assert project.answer(run, 0) == [True, False]
    assert "Accept with its 1 new test" in project.project.audition("show", as_json=False).stdout
