"""Which tests count."""

import pytest

from projects import ALSO_RIGHT, HEADER, RIGHT, RIGHT_BODY, SOLVED, STUB, TESTS, WEAK_TESTS, WRONG, fenced, reply

INDIRECT = {
    "shop.py": """
import functools, prices

@functools.cache
def forgiving(percent):
    try:
        return prices.discount(8, percent)
    except Exception:
        return None
""",
    "table.py": "from prices import discount\nFLOOR = discount(8, 150)\n",
    "tests/test_routes.py": """
import subprocess, sys, threading, uuid, pytest, prices, shop

def test_child():
    subprocess.run([sys.executable, "-c", "import prices; assert prices.discount(8, 150) == 0"], check=True)

@pytest.fixture(scope="session")
def floor():
    return prices.discount(8, 150)

def test_fixture_first(floor): pass
def test_fixture_second(floor): assert floor == 0
def test_fills_cache(): shop.forgiving(150)
def test_uses_cache(): assert shop.forgiving(150) == 0
def test_dynamic_name(): assert getattr(prices, "dis" + "count")(8, 150) == 0

@pytest.mark.parametrize("percent", [150, None], ids=[f"a::[{uuid.uuid4()}" + "x" * 500, "unrelated"])
def test_changing_id(percent):
    assert percent is None or prices.discount(8, percent) == 0

def test_green(): pass
def test_red(): assert False
""",
    "tests/test_broken.py": "import not_installed\n",
    "tests/test_table.py": "import table\n\ndef test_import_time():\n    assert table.FLOOR == 0\n",
}
STRICT = {"child", "fixture_second", "uses_cache", "dynamic_name", "changing_id", "import_time"}


def short(test):
    return test.split("::")[1].partition("[")[0].removeprefix("test_")


@pytest.mark.parametrize("source", [STUB, SOLVED], ids=["stub", "solved"])
def test_every_route_to_the_function_is_found_and_no_other_test(make, source):
    project = make({"prices.py": source, "tests/test_prices.py": WEAK_TESTS, **INDIRECT})
    project.env["AUDITION_JOBS"] = "2"
    run = project.run(WRONG, ALSO_RIGHT)
    assert run.verdicts == ["failed", "passed"]
    assert set(map(short, run["tests"])) == STRICT | {"half", "nothing_off", "fixture_first", "fills_cache"}
    assert run["candidates"][0]["total"] - run["candidates"][0]["passed"] == len(STRICT)
    assert set(run["selection"]["set_aside"]) == {"tests/test_routes.py::test_red", "tests/test_broken.py"}


def test_a_conftest_that_calls_the_function_makes_every_test_count(make):
    tests = "import conftest, pytest\n\ndef test_floor():\n    assert conftest.FLOOR == 0\n\n@pytest.mark.skip\ndef test_off(): ...\n"
    project = make({"conftest.py": INDIRECT["table.py"], "tests/test_prices.py": tests})
    assert project.run(WRONG, reply("return 1 / 0"), RIGHT).verdicts == ["failed", "failed", "passed"]


def test_an_error_swallowed_at_import_hides_no_test(make):
    table = "from prices import discount\ntry:\n    FLOOR = discount(8, 150)\nexcept Exception:\n    FLOOR = 0\n"
    project = make(
        {"tests/test_prices.py": WEAK_TESTS, "table.py": table, "tests/test_table.py": INDIRECT["tests/test_table.py"]}
    )
    assert project.run(WRONG, RIGHT).verdicts == ["failed", "passed"]


def test_a_test_that_dies_under_the_control_does_not_hide_later_ones(make):
    dies = "import os\nfrom prices import discount\n\ndef test_dies():\n    try:\n        discount(1, 1)\n    except Exception:\n        os._exit(1)\n"
    run = make({"tests/test_a.py": dies}).run(WRONG, RIGHT)
    assert (run.verdicts, len(run["tests"])) == (["failed", "passed"], 4)


def test_a_test_that_needs_an_earlier_one_gets_it(make):
    ordered = "\nCART = []\n\ndef test_fill():\n    CART.append(8)\n\ndef test_pay():\n    assert discount(CART[0], 50) == 4\n"
    run = make({"tests/test_prices.py": TESTS + ordered}).run(RIGHT)
    assert (run.verdicts, run["candidates"][0]["total"]) == (["passed"], 4)


def test_a_test_that_failed_under_the_control_by_chance_does_not_count(make):
    # Only the first, full run collects both tests, so this one fails exactly once.
    flaky = "def test_other(): pass\n\ndef test_flaky(request):\n    assert 'test_other' not in str(request.session.items)\n"
    run = make({"tests/test_z.py": flaky}).run(RIGHT)
    assert "now and then" in run["selection"]["set_aside"]["tests/test_z.py::test_flaky"]


@pytest.mark.parametrize(
    ("tests", "why"),
    [
        (None, "has no tests"),
        (
            "import prices\n\ndef test_mock(monkeypatch):\n    monkeypatch.setattr(prices, 'discount', max)\n",
            "none of the 1",
        ),
        (
            "import prices, contextlib\n\ndef test_x():\n    with contextlib.suppress(Exception):\n        prices.discount(1, 1)\n",
            "passes even",
        ),
        ("import pytest\npytestmark = pytest.mark.xfail\n" + TESTS, "expected failure"),
        (
            "import socket, prices\n\ndef test_db():\n    socket.socket(socket.AF_UNIX).connect('pytest.ini')\n    prices.discount(1, 1)\n",
            "`network = true`",
        ),
    ],
    ids=["none", "mocked", "swallowed", "xfail", "service down"],
)
def test_where_no_test_can_judge_there_is_no_verdict(make, tests, why):
    assert why in make({"prices.py": SOLVED, "tests/test_prices.py": tests}).run(ALSO_RIGHT).refusal


def test_a_failure_of_the_surroundings_is_not_blamed_on_the_candidate(make):
    stores = "\nimport socket\n\ndef test_store():\n    discount(1, 1)\n    socket.socket(socket.AF_UNIX).connect('pytest.ini')\n"
    run = make({"tests/test_prices.py": TESTS + stores}).run(RIGHT, WRONG)
    assert run.verdicts == ["error", "failed"]
    assert "cannot work here" in run["candidates"][0]["reason"]


def test_xfails_and_skips_are_set_aside_and_c0_shows_what_changes(make):
    more = """
import pytest

@pytest.mark.xfail(strict=True)
def test_known(): assert discount(1, 1) == 7

def test_calls_then_skips():
    discount(1, 1)
    pytest.skip()
"""
    buggy = SOLVED.replace("max(0, price - price * percent / 100)", "price - price * percent / 100")
    run = make({"prices.py": buggy, "tests/test_prices.py": TESTS + more}).run(RIGHT, reply("return 0"))
    assert (run["current"]["passed"], run["current"]["total"], len(run["selection"]["set_aside"])) == (2, 3, 2)
    assert [(c["verdict"], c["fixes"], c["breaks"]) for c in run["candidates"]] == [("passed", 1, 0), ("failed", 1, 2)]


@pytest.mark.slow
def test_a_test_that_everything_fails_is_named_and_can_be_excluded(make):
    project = make({"tests/test_prices.py": TESTS + "\n\ndef test_mistaken():\n    assert discount(1, 1) == 7\n"})
    run = project.run(RIGHT, ALSO_RIGHT)
    assert run.code == 1
    assert any("--exclude-test tests/test_prices.py::test_mistaken" in hint for hint in run["hints"])
    assert "Did you mean" in project.run(RIGHT, flags=["--exclude-test", "test_prices.py::test_mistook"]).refusal
    assert project.run(RIGHT, flags=["--exclude-test", "test_prices.py::test_mistaken"]).verdicts == ["passed"]
    assert project.audition("accept").code == 0
    assert "Audition-Checks: 3/3 tests, 1 excluded;" in project.git("log", "-1")


def test_doctests_and_examples_count_without_any_set_up(make):
    source = STUB.replace('zero."""', 'zero.\n\n    >>> discount(8, 150)\n    0\n    """')
    project = make({"prices.py": source, "tests/test_prices.py": None, "pytest.ini": None})
    cheat = fenced(source.replace("    0\n", "    1\n").replace("raise NotImplementedError", "return 1"))
    run = project.run(cheat, reply("return 0"), RIGHT, flags=["--example", "discount(8, 50) == 4"])
    assert [(c["passed"], c["total"]) for c in run["candidates"]] == [(0, 2), (1, 2), (2, 2)]
    assert "discount(8, 50) gave 0" in run["candidates"][1]["reason"]
    assert "never calls" in project.run(RIGHT, flags=["--example", "1 == 1"]).refusal


def test_a_doctest_that_the_working_function_fails_too_is_set_aside(make):
    source = SOLVED.replace('zero."""', 'zero.\n\n    >>> discount(8, 150)\n    nothing\n    """')
    run = make({"prices.py": source}).run(ALSO_RIGHT)
    assert (run.verdicts, list(run["selection"]["set_aside"])) == (["passed"], ["prices.py::discount (doctest)"])


def test_an_async_stub_may_turn_out_to_be_a_generator(make):
    tests = "import asyncio, feed\n\ndef test_it():\n    async def read():\n        return [x async for x in feed.rows()]\n    assert asyncio.run(read()) == [1]\n"
    project = make({"feed.py": "async def rows(): ...\n", "tests/test_feed.py": tests})
    assert project.run(fenced("yield 1"), fenced("yield 2"), target="feed.py::rows").verdicts == ["passed", "failed"]


def test_what_a_candidate_adds_outside_its_body_faces_the_modules_other_tests(make):
    other = "import prices\n\ndef test_surface():\n    assert [name for name in dir(prices) if name[0] != '_'] == ['discount']\n"
    public, private = (
        reply(f"return {name}(price, percent)", above=f"def {name}(price, percent):\n    {RIGHT_BODY}\n")
        for name in ("cut", "_cut")
    )
    run = make({"tests/test_surface.py": other}).run(public, private)
    assert run.verdicts == ["failed", "passed"]
    assert "test_surface" in run["candidates"][0]["reason"]


@pytest.mark.slow
def test_tests_left_unprobed_are_counted(make):
    slow = "import pytest, time\n\n@pytest.mark.parametrize('n', range(30))\ndef test_slow(n):\n    time.sleep(1)\n"
    project = make({"tests/test_a_slow.py": slow, "pyproject.toml": "[tool.audition]\nprobe_seconds = 2\n"})
    run = project.run(RIGHT)
    assert (run.verdicts, len(run["tests"]), run["selection"]["collected"]) == (["passed"], 3, 33)
    assert run["selection"]["unprobed"] > 0
    assert any("unprobed" in hint for hint in run["hints"])


def test_checks_reject_only_what_is_newly_broken(make):
    project = make(
        {
            "prices.py": f"{HEADER}    pass\n\n\nprint('old problem')\n",
            "lint.sh": "! grep -Hn 'print(' prices.py\n",
            "pyproject.toml": '[tool.audition]\nchecks = ["sh lint.sh", "test -f prices.py"]\n',
        }
    )
    run = project.run(reply("print(price)", RIGHT_BODY), ALSO_RIGHT)
    assert run.verdicts == ["failed", "passed"]
    assert run["candidates"][0]["reason"] == "`sh lint.sh` failed: prices.py:3:    print(price)"
    project.write({"pyproject.toml": '[tool.audition]\nchecks = ["no-such-linter ."]\n'})
    assert "`no-such-linter .` cannot run" in project.run(RIGHT).refusal


def test_a_cold_candidate_meets_only_the_files_that_hold_its_tests(make):
    # The candidate fails on purpose, to report the test files that its process imported.
    imported = "' '.join(name for name in sys.modules if name.startswith('test_'))"
    project = make(
        {
            "tests/conftest.py": "def pytest_ignore_collect():\n    return False\n",
            "tests/test_other.py": "def test_other(): pass\n",
        }
    )
    project.env["AUDITION_RUNNER"] = "cold"
    run = project.run(reply("import sys", f"raise ValueError({imported})"), RIGHT)
    assert run.verdicts == ["failed", "passed"]
    assert run["candidates"][0]["reason"].endswith("ValueError: test_prices")


def test_a_coroutine_under_the_projects_own_contextmanager_stays_a_coroutine(make):
    source = "def contextmanager(function):\n    return function\n\n\n@contextmanager\nasync def one():\n    return 1\n"
    tests = "import asyncio, m\n\n\ndef test_one():\n    assert asyncio.run(m.one()) == 1\n"
    project = make({"m.py": source, "tests/test_prices.py": tests})
    replies = (fenced(f"async def one():\n    return {value}") for value in ("2", "2 - 1"))
    assert project.run(*replies, target="m.py::one").verdicts == ["failed", "passed"]
