"""One budget for a request's whole search, which ends sooner where inputs reach nothing new."""

import pytest

from audition.service.comparing.limits import Gap

slow = pytest.mark.slow
OLD = "def f(n):\n    return n + n\n"
FAITHFUL = "def f(n):\n    return n + n if True else None\n"
TEST = "from m import f\n\ndef test_f():\n    assert f(2) == 4\n"


@pytest.fixture
def reviewed(make):
    """Gives each function of `m.py` by name. Only the budget could end the search by the clock."""

    def review(old, new, tests, *flags):
        project = make({"m.py": old, "tests/test_m.py": tests})
        project.env["AUDITION_COMPARE_SECONDS"] = "600"
        project.write({"m.py": new})
        found = project.audition("review", *flags)["candidates"][0]["functions"]
        return {function["target"].removeprefix("m.py::"): function for function in found}

    return review


def test_the_search_stops_once_inputs_reach_nothing_new(reviewed):
    found = reviewed(OLD, FAITHFUL, TEST)["f"]
    assert (found["behaviour"], found["gaps"]) == ("same", []) and 100 < found["inputs"] < 3_000


@slow
def test_an_unreached_change_and_a_chosen_budget_each_make_it_go_on(reviewed):
    old, tests = "def f(text):\n    return [text]\n", "from m import f\n\ndef test_f():\n    assert f('ab cd')\n"
    new = old.replace("[text]", "[text] + []")
    unreached = old.replace("    return", "    if not f:\n        return 0\n    return")
    usual = reviewed(old, new, tests)["f"]["inputs"]
    assert reviewed(old, unreached, tests)["f"]["inputs"] > usual + 300
    assert reviewed(old, new, tests, "--budget", 600)["f"]["inputs"] > 5 * usual


@slow
def test_a_wide_change_is_searched_riskiest_first_and_what_the_budget_left_is_not_the_same(reviewed):
    def module(term):
        return "".join(f"def f{n}(x):\n    return x{term}\n" for n in range(20))

    tests = "import m\n" + "".join(f"def test_{n}():\n    assert m.f{n}(1) == 1\n" for n in range(20))
    new = module(" if True else None").replace("f19(x):\n", "f19(x):\n    if x == 7:\n        print(end='')\n")
    found = reviewed(module(""), new, tests, "--budget", 0.005)
    assert {function["behaviour"] for function in found.values()} == {"partly compared"}
    assert (found["f19"]["gaps"], found["f18"]["gaps"]) == ([Gap.CUT_SHORT], [Gap.OUT_OF_TIME])
    assert all(function["inputs"] for function in found.values())


def test_a_budget_of_nothing_means_no_search(reviewed):
    found = reviewed(OLD, FAITHFUL, TEST, "--budget", 0)["f"]
    assert (found["behaviour"], found["inputs"], found["gaps"]) == ("partly compared", 1, [Gap.NO_BUDGET])


@slow
def test_failing_tests_end_the_search_unless_more_is_asked_for(reviewed):
    old, tests = OLD + "def g():\n    return 1\n", TEST + "def test_g():\n    import m\n    assert m.g() == 1\n"
    new = old.replace("n + n", "n * n").replace("return 1", "return 2")
    found = reviewed(old, new, tests)
    assert (found["f"]["behaviour"], found["f"]["gaps"]) == ("partly compared", [Gap.TESTS_FAIL])
    assert found["g"]["behaviour"] == "differs"
    assert reviewed(old, new, tests, "--budget", 3)["f"]["behaviour"] == "differs"


@slow
def test_among_many_functions_each_difference_still_gets_its_own_line(make):
    names = [f"f{number}" for number in range(12)]
    old = "".join(f"def {name}(n):\n    twice = n + n\n    return min(twice, 90)\n" for name in names)
    tests = "from m import *\n" + "".join(f"def test_{name}():\n    assert {name}(50)\n" for name in names)
    project = make({"m.py": old, "tests/test_m.py": tests})
    project.env["AUDITION_COMPARE_SECONDS"] = "0.1"
    project.write({"m.py": old.replace("n + n", "2 * n").replace("90", "95", 2)})
    found = project.audition("review")["candidates"][0]["differs_from_current"]
    assert sorted(difference["cause"] for difference in found) == ["m.py:3", "m.py:6"]


@slow
def test_a_difference_that_was_seen_is_judged_though_the_budget_has_run_out(make):
    def module(*results):
        branches = "".join(f"    if len(word) == {n}:\n        return {to}\n" for n, to in enumerate(results, 1))
        return f"def f(word):\n{branches}def g():\n    return {results[0]} > 0\n"

    loose = "from m import *\ndef test_loose():\n    assert f('abcd') and g()\n"
    project = make({"m.py": module(1, 2, 3, 4), "tests/test_m.py": loose})
    meant = "".join(f"def test_{n}():\n    assert f('{'a' * n}') == {n}0\n" for n in (1, 2, 3))
    project.write({"m.py": module(10, 20, 30, 40), "tests/test_m.py": loose + meant})
    found = project.audition("review", "--budget", 1e-9)["candidates"][0]["differs_from_current"]
    assert [(each["current"], each["candidate"]) for each in found if each["open"]] == [("4", "40")]
