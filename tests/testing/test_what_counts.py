"""Tests that never get as far as the function, and still have something to say about it."""

import pytest

from projects import ALSO_RIGHT, FILES, RIGHT, RIGHT_BODY, SOLVED, TESTS, WEAK_TESTS, fenced


@pytest.mark.slow
def test_a_class_that_cannot_be_collected_does_not_fail_its_file(make):
    odd = "\n\nclass TestHelper:\n    def __init__(self): ...\n"
    ini = FILES["pytest.ini"] + "filterwarnings = error\n"
    project = make({"prices.py": SOLVED, "pytest.ini": ini, "tests/test_prices.py": TESTS + odd})
    run = project.run(ALSO_RIGHT)
    assert (run.verdicts, list(run["selection"]["set_aside"])) == (["passed"], ["tests/test_prices.py::TestHelper"])
    assert project.audition("accept")["suite"]["already_failing"] == ["tests/test_prices.py::TestHelper"]


@pytest.mark.slow
def test_a_test_of_a_new_parameter_counts_where_the_scope_allows_one(make):
    wants = "\n\ndef test_floor():\n    assert discount(8, 150, floor=1) == 1\n"
    project = make({"tests/test_prices.py": TESTS + wants})
    wider = fenced("def discount(price, percent, floor=0):\n    return max(floor, price - price * percent / 100)")
    assert project.run(RIGHT, wider, flags=["--scope", "function"]).verdicts == ["failed", "passed"]
    assert list(project.run(RIGHT)["selection"]["set_aside"]) == ["tests/test_prices.py::test_floor"]


@pytest.mark.slow
def test_a_file_that_imports_a_new_name_counts_where_the_scope_allows_one(make):
    project = make({"tests/test_prices.py": "from prices import FLOOR\n" + TESTS})
    wider = fenced(f"FLOOR = 0\n\ndef discount(price, percent):\n    {RIGHT_BODY}")
    assert project.run(RIGHT, wider, flags=["--scope", "file"]).verdicts == ["failed", "passed"]
    assert project.audition("accept").code == 0


def test_a_test_that_skips_for_want_of_a_secret_is_named_with_the_remedy(make):
    skips = "\nimport os, pytest\n\n@pytest.mark.skipif(not os.path.exists('.env'), reason='no key')\ndef test_live(): ...\n"
    files = {".gitignore": FILES[".gitignore"] + ".env\n", ".env": "KEY=1", "tests/test_prices.py": WEAK_TESTS + skips}
    run = make(files).run(RIGHT)
    assert "no key" in run["selection"]["set_aside"]["tests/test_prices.py::test_live"]
    assert any("`.env`" in hint and "`copy`" in hint for hint in run["hints"])


def test_a_wide_candidate_that_keeps_pytest_from_starting_fails_alone(make):
    project = make({"rates.py": "RATE = 1\n", "conftest.py": "import rates\n"})
    breaks = f"rates.py\n{fenced('RATE = 1 / 0')}\nprices.py\n{RIGHT}"
    run = project.run(breaks, RIGHT, flags=["--scope", "project"])
    assert run.verdicts == ["failed", "passed"]
    assert "ZeroDivisionError" in run["candidates"][0]["reason"]
