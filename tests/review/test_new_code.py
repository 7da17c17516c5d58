"""New code has no earlier version to differ from. It is tried by itself, and its tests are tried with mutants."""

import json
import textwrap

import pytest

from projects import RIGHT

slow = pytest.mark.slow
FEE = """
def fee(amount):
    if amount >= 50:
        return 5
    return 0
"""
OFF_THE_EDGE = "def test_fee():\n    assert (fee(90), fee(10)) == (5, 0)\n"
ON_THE_EDGE = "def test_fee():\n    assert (fee(50), fee(49), fee(51)) == (5, 0, 5)\n"
MEAN = "def mean(numbers):\n    return sum(numbers) / len(numbers)\n"


@pytest.fixture
def adding(make):
    def adding(code, tests, files=None, seconds="20"):
        old = {"shop.py": "RATE = 1\n", "tests/test_shop.py": "import pytest\nfrom shop import *\n"}
        project = make(old | (files or {}))
        project.write(
            {
                path: f"{project.read(path)}\n\n{textwrap.dedent(new)}"
                for path, new in zip(old, (code, tests), strict=True)
            }
        )
        project.env |= {"AUDITION_COMPARE_SECONDS": seconds, "AUDITION_MUTANTS": "100"}
        return project

    return adding


def only(review):
    assert not any("fault" in hint or "ended early" in hint for hint in review["hints"]), review["hints"]
    return review["candidates"][0]


def test_a_mistake_that_would_pass_comes_with_its_test(adding):
    project = adding(FEE, OFF_THE_EDGE)
    review = project.audition("review")
    (found,) = only(review)["functions"][0]["unnoticed"]
    assert (found["mutant"], found["call"], found["result"], found["mutant_result"]) == (
        "if amount > 50:",
        "fee(50)",
        "5",
        "0",
    )
    assert review.code == 0 and only(review)["mutants"]["missed"] == 2  # the other has 51 for 50
    screen = project.audition("show", as_json=False).text
    assert "with `amount > 50` for `amount >= 50`, the tests still pass; `fee(50)` would give `0`, not `5`" in screen
    assert "1 test is missing" in screen

    child = project.audition("answer", "after", "--difference", found["id"])
    assert "assert fee(50) == 5" in project.read("tests/test_shop.py")
    assert child.verdicts == ["passed"] and only(child)["unnoticed"] == []


@slow
def test_a_flaw_stops_a_strict_review_until_it_is_waived_and_stays_in_the_record(adding):
    project = adding(MEAN, "def test_mean():\n    assert mean([1, 2, 6]) == 3\n")
    review = project.audition("review", "--strict")
    (crash,) = only(review)["crashes"]
    assert (review.code, crash["call"], crash["line"]) == (1, "mean([])", 5) and "ZeroDivisionError" in crash["result"]
    assert "`any` if it does not matter" in project.audition("answer", "after", "--difference", crash["id"]).refusal
    assert project.audition("answer", "any", "--difference", crash["id"]).code == 0
    assert "waived" in (again := project.audition("review", "--strict", as_json=False)).text and again.code == 0
    project.audition("accept")
    strength = project.audition("record")["records"][0]["predicate"]["strength"]
    assert strength["noticed"] == strength["tried"] > 0 and [flaw["waived"] for flaw in strength["flaws"]] == [True]


@slow
@pytest.mark.parametrize(
    ("code", "tests"),
    [
        (FEE, ON_THE_EDGE),
        (
            MEAN.replace(":\n", ':\n    """Raises ArithmeticError if there are none."""\n', 1),
            "def test_mean():\n    assert mean([1, 2, 6]) == 3\n",
        ),
        (
            "def cents(text):\n    return {'a': 100}[text[:1]]\n",
            "def test_it():\n    assert cents('ab') == cents('a') == 100\n",
        ),
        # What crashes is the function that it is given.
        ("def twice(f):\n    return f() + f()\n", "def test_it():\n    assert twice(lambda: [3][0]) == 6\n"),
        # Its mutants pass, and behave the same.
        (
            "def larger(a, b):\n    if a > b:\n        return a\n    return b\n",
            "def test_it():\n    assert larger(1, 2) == larger(2, 1) == 2\n",
        ),
        (
            "import random\ndef token():\n    return random.SystemRandom().random() + 1\n",
            "def test_it():\n    assert token() >= 1\n",
        ),
    ],
    ids=["strong tests", "a documented error", "a refusal", "a callback", "equivalent", "noise"],
)
def test_sound_code_is_left_in_peace(adding, code, tests):
    review = adding(code, tests).audition("review", "--strict")
    assert (review.code, only(review)["crashes"], only(review)["unnoticed"]) == (0, [], []), review.text
    assert only(review)["mutants"]["tried"] > 0


@slow
def test_a_hang_an_idle_parameter_and_a_mutant_that_hangs(adding):
    code = "def halvings(n, base=2):\n    count = 0\n    while n != 1:\n        n //= 2\n        count += 1\n    return count\n"
    found = only(
        adding(code, "def test_it():\n    assert [halvings(n) for n in (1, 2, 9)] == [0, 1, 3]\n").audition("review")
    )
    assert [(each["call"], each["result"]) for each in found["crashes"]] == [("halvings(0)", "does not end")]
    assert [each["code"] for each in found["idle_parameters"]] == ["base"]
    assert found["mutants"]["noticed"] == found["mutants"]["made"]


@slow
def test_a_function_that_always_raises_under_a_test_that_hides_it(adding):
    hiding = "def test_total():\n    try:\n        assert total(3) == 4\n    except Exception:\n        pass\n"
    review = adding("def total(n):\n    return n + '1'\n", hiding).audition("review")
    assert review.code == 1 and [each["test"] for each in only(review)["idle_tests"]] == [
        "tests/test_shop.py::test_total"
    ]
    assert ["TypeError" in each["result"] for each in only(review)["crashes"]] == [True]


@slow
def test_a_mutant_is_shown_only_if_its_own_text_passes(adding):
    """The switch is off during import, and the second test never runs the function."""
    code = f"{FEE}\nAT_THE_EDGE = fee(50)\n"
    found = only(adding(code, f"{OFF_THE_EDGE}\n\ndef test_edge():\n    assert AT_THE_EDGE == 5\n").audition("review"))
    assert found["unnoticed"] == [] and found["mutants"]["missed"] == 0


@slow
def test_no_mutant_runs_where_it_could_reach_a_real_service(adding):
    project = adding(FEE, OFF_THE_EDGE)
    project.env |= {"AUDITION_NETWORK": "true", "AUDITION_INVENTED_INPUTS": "anywhere"}
    review = project.audition("review", "--strict")
    assert review.code == 1 and only(review)["mutants"]["made"] == 0 and "no mutant was run" in review["hints"][-1]


@slow
def test_a_test_that_needs_an_earlier_one_notices_nothing(adding):
    tests = (
        "seen = []\ndef test_first():\n    seen.append(1)\ndef test_fee():\n    assert seen and fee(90) is not None\n"
    )
    assert only(adding(FEE, tests).audition("review"))["mutants"]["noticed"] == 0


@slow
@pytest.mark.parametrize("runner", ["cold", "unittest", "a thread"])
def test_mutants_are_tried_however_the_tests_run(adding, runner):
    tests = "import unittest\nclass T(unittest.TestCase):\n    def test_fee(self):\n        self.assertEqual((fee(90), fee(10)), (5, 0))\n"
    thread = "import threading, time\nthreading.Thread(target=time.sleep, args=(999,), daemon=True).start()\n"
    project = adding(FEE, tests, {"tests/conftest.py": thread} if runner == "a thread" else {"tests/__init__.py": ""})
    project.env |= {
        "cold": {"AUDITION_RUNNER": "cold"},
        "unittest": {"AUDITION_TEST_COMMAND": "python -m unittest tests.test_shop"},
    }.get(runner, {})
    found = only(project.audition("review"))
    assert [each["call"] for each in found["unnoticed"]] == ["fee(50)"] and found["mutants"]["noticed"] == 4


def test_code_to_try_shows_what_a_new_function_gives(adding):
    project = adding(FEE, ON_THE_EDGE, seconds="0")
    review = project.audition("review", "--try", "fee(70)")
    assert only(review)["tried"] == [{"call": "fee(70)", "current": None, "candidate": "5", "not_compared": None}]
    assert review["agreement"]["limits"] == [] and only(review)["mutants"]["made"] == 0
    assert only(project.audition("try", "fee(7)"))["tried"][1]["candidate"] == "0"


@slow
def test_a_run_leads_with_tests_that_are_too_weak_to_judge(make):
    weak = "from prices import discount\n\n\ndef test_it():\n    assert discount(80, 0) == 80\n"
    project = make({"tests/test_prices.py": weak})
    project.env |= {"AUDITION_COMPARE_SECONDS": "20", "AUDITION_MUTANTS": "100"}
    assert project.run(RIGHT)["candidates"][0]["unnoticed"]
    screen = project.audition("show", as_json=False).text
    assert "Weak tests miss" in screen and "too weak to judge" in screen


@slow
def test_the_hook_tells_the_user_once_and_sends_no_agent_back_for_it(adding):
    project = adding(FEE, OFF_THE_EDGE)
    event = json.dumps({"hook_event_name": "Stop", "session_id": "one", "cwd": str(project.root)}).encode()
    said = json.loads(project.audition("hook", as_json=False, stdin=event).stdout)
    assert "decision" not in said and "fee(50)" in said["systemMessage"]
