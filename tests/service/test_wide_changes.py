"""Changes to several functions and files: what they face, what is committed, and what the record says of it."""

import pytest

from plain_pytest import in_a_clone, record, red, stopped
from projects import FILES, RIGHT, RIGHT_BODY, SOLVED, STUB, TARGET, TESTS, WEAK_TESTS, WRONG, fenced, reply

slow = pytest.mark.slow

TAX = "\n\ndef tax(price):\n    return price / 5\n"


def states(project):
    return {entry["target"]: entry["state"] for entry in project.audition("status")["functions"]}


@slow
def test_targets_in_several_files_of_which_no_test_runs_one(make):
    till = "from prices import discount\n\n\ndef total(prices):\n    ...\n\n\ndef receipt(prices):\n    ...\n"
    test = "from till import total\n\n\ndef test_total():\n    assert total([80, 20]) == 50\n"
    project = make({"till.py": till, "tests/test_till.py": test})
    filled = "def total(prices):\n    return discount(sum(prices), 50)\n\n\ndef receipt(prices):\n    return 1 / 0"
    both = f"prices.py\n{RIGHT}\ntill.py\n{fenced(filled)}"
    run = project.audition("run", TARGET, "till.py", "--candidates", project.candidates(both, RIGHT), as_json=False)
    assert run.code == 0 and "receipt" in run.stdout.partition("c1")[2], run.text
    assert "c2" in project.audition("accept", "c2").refusal

    accepted = project.audition("accept", as_json=False)
    assert accepted.code == 0 and not red(in_a_clone(project))
    functions = record(project)["predicate"]["functions"]
    assert {f["name"]: f["tested"] for f in functions} == {"discount": True, "total": True, "receipt": False}
    assert states(project) == {TARGET: "current", "till.py::total": "current"}
    assert "receipt" in accepted.text


@slow
def test_retry_keeps_what_was_dropped_and_then_faces_its_tests(make):
    test = "from prices import tax\n\n\ndef test_tax():\n    assert tax(10) == 2\n"
    project = make({"prices.py": STUB + TAX, "tests/test_tax.py": test})
    run = project.run(
        *(reply(RIGHT_BODY, above=f"def tax(price):\n    return {t}\n\n\n") for t in ("1", "price * 0.2"))
    )
    assert run.verdicts == ["passed", "passed"] and any("audition retry" in hint for hint in run["hints"])
    wider = project.audition("retry")
    assert (wider["scope"], wider.verdicts) == ("file", ["failed", "passed"])
    assert "test_tax" in wider["candidates"][0]["reason"] and not any(c["dropped"] for c in wider["candidates"])


@slow
def test_a_changed_constant_or_signature_faces_the_tests_of_its_users_elsewhere(make):
    till = "import prices\n\nFEE = prices.FEE\n\n\ndef total(price):\n    return prices.tax(price=price) + FEE\n"
    test = "from till import total\n\n\ndef test_total():\n    assert total(10) == 3\n"
    project = make({"prices.py": "FEE = 1\n\n\n" + STUB + TAX, "till.py": till, "tests/test_till.py": test})
    changes = ("FEE = 2\n\n\n", "def tax(amount):\n    return amount / 5\n\n\n", "FEE = 2 - 1\n\n\n")
    run = project.run(*(reply(RIGHT_BODY, above=change) for change in changes), flags=("--scope", "file"))
    assert run.verdicts == ["failed", "failed", "passed"]


@slow
def test_must_pass_holds_through_retry_accept_and_recheck(make):
    goal = "import prices\n\n\nclass TestGoal:\n    def test_vat(self):\n        assert prices.VAT == 20\n"
    project = make({"prices.py": "VAT = 19\n\n\n" + STUB, "tests/test_goal.py": goal})
    flags = ("--must-pass", "tests/test_goal.py::TestGoal")
    assert project.run(RIGHT, reply(RIGHT_BODY, above="VAT = 20\n\n\n"), flags=flags).verdicts == ["failed", "failed"]
    assert project.audition("retry").verdicts == ["failed", "passed"]
    assert project.audition("accept").code == 0 and not red(in_a_clone(project))
    project.commit({"prices.py": project.read("prices.py").replace("VAT = 20", "VAT = 21")})
    rechecked = project.audition("recheck", "--all")
    assert rechecked.code == 1 and "test_vat" in rechecked.text


@slow
def test_a_must_pass_test_that_skips_is_no_pass(make):
    project = make({"tests/test_goal.py": "import pytest\n\n\n@pytest.mark.skip\ndef test_goal():\n    pass\n"})
    assert project.run(RIGHT, flags=("--must-pass", "tests/test_goal.py")).code != 0


@slow
def test_a_new_module_that_hides_one_of_pythons_own(make):
    other = "import colorsys\n\n\ndef test_grey():\n    assert colorsys.rgb_to_hsv(0, 0, 0) == (0, 0, 0)\n"
    project = make({"tests/test_colours.py": other})
    uses = reply(f"{RIGHT_BODY} + ZERO", above="from colorsys import ZERO\n\n\n")
    text = f"colorsys.py\n{fenced('ZERO = 0')}\nprices.py\n{uses}"
    assert "test_grey" in stopped(project, text, flags=("--scope", "project"))


@slow
def test_a_reply_cannot_rewrite_a_test_that_the_project_names_in_its_own_way(make):
    options = FILES["pytest.ini"] + "python_files = check_*.py\n"
    project = make({"pytest.ini": options, "tests/test_prices.py": None, "check_prices.py": TESTS})
    weakened = fenced("def test_never_negative():\n    assert discount(80, 150) <= 0")
    assert stopped(project, f"prices.py\n{WRONG}\ncheck_prices.py\n{weakened}", flags=("--scope", "project"))


@slow
def test_a_reply_cannot_drop_or_bend_a_doctest_that_the_project_collects(make):
    def function(header, example, body):
        return f'def {header}:\n    """\n    {example}\n    """\n    {body}\n\n\n'

    floor, fifth = ">>> discount(80, 150)\n    0", ">>> tax(10)\n    2.0"
    source = function("discount(price, percent)", floor, RIGHT_BODY) + function("tax(price)", fifth, "return price / 5")
    options = FILES["pytest.ini"] + "addopts = --doctest-modules\n"
    project = make({"pytest.ini": options, "prices.py": source, "tests/test_prices.py": WEAK_TESTS})
    replies = (
        fenced(function("discount(price, percent)", floor[:-1] + "-40.0", "return price - price * percent / 100")),
        reply(RIGHT_BODY, above=function("tax(price)", "Nothing, from now on.", "return 0")),
    )
    run = project.run(*replies, flags=("--scope", "file"))
    committed = [
        c["id"] for c in run["candidates"] if not c["reason"] and project.audition("accept", c["id"]).code == 0
    ]
    assert not committed


class TestWithTests:
    def test_it_takes_the_fixtures_and_helpers_that_the_tests_need_and_no_others(self, make):
        old = "import pytest\n\n\n@pytest.fixture\ndef old():\n    return 1\n"
        project = make({"tests/test_prices.py": WEAK_TESTS, "tests/conftest.py": old})
        fixtures = (
            "\n\n@pytest.fixture\ndef price():\n    return EIGHTY\n"
            "\n\n@pytest.fixture\ndef offer(price):\n    return price, 150\n"
            "\n\n@pytest.fixture\ndef unfinished():\n    raise NotImplementedError\n"
        )
        project.write(
            {
                "tests/conftest.py": old.replace("pytest\n", "pytest\nfrom amounts import EIGHTY\n", 1) + fixtures,
                "tests/amounts.py": "from digits import EIGHT\n\nEIGHTY = EIGHT * 10\n",
                "tests/digits.py": "EIGHT = 8\n",
                "tests/scribbles.py": "UNUSED = 1\n",
                "tests/test_prices.py": WEAK_TESTS + "\n\ndef test_floor(offer):\n    assert discount(*offer) == 0\n",
            }
        )
        mine = project.read("tests/conftest.py")
        accepted = project.accept(RIGHT, flags=("--with-tests",))
        assert accepted.code == 0 and not accepted["uncommitted_tests"], accepted.text
        endings = in_a_clone(project)
        assert endings["tests/test_prices.py::test_floor"] == "PASSED" and not red(endings)
        assert project.git("status", "--porcelain") == " M tests/conftest.py\n?? tests/scribbles.py\n"
        assert "unfinished" not in project.git("show", "HEAD") and project.read("tests/conftest.py") == mine

    @slow
    def test_a_new_case_in_a_data_file_is_an_uncommitted_test(self, make):
        test = (
            "import json\nfrom pathlib import Path\n\nimport pytest\n\nfrom prices import discount\n\n\n"
            "@pytest.mark.parametrize('percent, left', json.loads(Path('tests/cases.json').read_text()))\n"
            "def test_case(percent, left):\n    assert discount(80, percent) == left\n"
        )
        project = make({"tests/test_prices.py": test, "tests/cases.json": "[[50, 40]]"})
        project.write({"tests/cases.json": "[[50, 40], [150, 0]]"})
        accepted = project.accept(RIGHT, flags=("--with-tests",))
        if accepted.code:
            assert "--with tests/cases.json" in accepted.refusal
            assert project.audition("accept", "--with", "tests/cases.json").code == 0
        assert in_a_clone(project)["tests/test_prices.py::test_case[150-0]"] == "PASSED"

    @slow
    def test_a_test_that_was_renamed_and_corrected_replaces_its_old_self(self, make):
        old = WEAK_TESTS + "\n\ndef test_goes_negative():\n    assert discount(80, 150) == -40\n"
        project = make({"prices.py": SOLVED.replace("max(0, ", "("), "tests/test_prices.py": old})
        project.write({"tests/test_prices.py": TESTS})
        accepted = project.accept(RIGHT, flags=("--with-tests",))
        if accepted.code:  # the candidate is right, so the way forward must be named
            assert "--with tests/test_prices.py" in accepted.refusal
            assert project.audition("accept", "--with", "tests/test_prices.py").code == 0
        assert not red(in_a_clone(project))
