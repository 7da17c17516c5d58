"""How often the project's runner is started and its tests are run, which is what a request's time is made of."""

import pytest

from projects import RIGHT, SOLVED, reply

COUNTING = """\
def note(letter):
    with open({log!r}, "a") as log:
        log.write(letter)

note("s")

def pytest_runtest_setup(item):
    if item.name == "test_half":
        note("t")
"""
FAITHFUL = [reply(f"unused = {number}", "return max(0, price - price * percent / 100)") for number in range(8)]


@pytest.fixture
def counted(make, tmp_path):
    """The project, and a function that gives the starts and the runs of one test since it was last called."""
    log = tmp_path / "log"
    other = "def other():\n    return 1\n"
    project = make(
        {
            "prices.py": SOLVED,
            "other.py": other,
            "tests/test_other.py": "from other import other\n\n\ndef test_other():\n    assert other()\n",
            "tests/conftest.py": COUNTING.format(log=str(log)),
        }
    )
    project.env |= {"AUDITION_SANDBOX": "none", "AUDITION_JOBS": "2"}  # with no sandbox, the log can be written

    def counts():
        letters = log.read_text()
        log.unlink()
        return letters.count("s"), letters.count("t")

    return project, counts


def test_a_run_starts_one_process_for_each_core_and_runs_each_candidates_tests_once(counted):
    project, counts = counted
    run = project.run(*FAITHFUL)
    assert run.verdicts == ["passed"] * 8 and run["agreement"]["calls"] == 3
    starts, runs = counts()
    assert starts <= 2 and runs <= 8 + 3  # the control, and the current code with and without watching


def test_the_search_of_a_review_starts_no_further_process(counted):
    project, counts = counted
    project.write({"prices.py": SOLVED.replace("price * percent", "percent * price")})
    project.env |= {"AUDITION_COMPARE_SECONDS": "1", "AUDITION_INVENTED_INPUTS": "anywhere"}
    review = project.audition("review")
    (function,) = review["candidates"][0]["functions"]
    assert function["inputs"] > 3, review.text
    assert counts()[0] <= 2 + (function["behaviour"] == "differs")  # a witness is confirmed in a new process


def test_a_candidate_that_cannot_be_swapped_in_costs_one_start(counted):
    project, counts = counted
    with_import = reply("return max(0, math.fsum([price, -price * percent / 100]))", above="import math\n")
    assert project.run(RIGHT, with_import).verdicts == ["passed", "passed"]
    assert counts()[0] <= 2 + 1 + 1  # the last imports every test file that names its module


@pytest.mark.slow
def test_a_wrong_candidate_costs_one_start_where_the_function_runs_at_import(counted):
    project, counts = counted
    project.write({"prices.py": SOLVED + "\n\nHALF = discount(2, 50)\n"})
    wrong = [reply(f"return price + {number}") for number in range(4)]
    project.run(RIGHT)
    counts()
    assert project.run(*wrong).verdicts == ["failed"] * 4
    assert counts()[0] <= 4 + 1  # and the current code, watched


@pytest.mark.parametrize(
    ("test", "passing", "failing"),
    [
        (
            "assert inspect.isgenerator(discount(8, 50))",
            ["return (part for part in [price])"],
            ["return iter([price])"],
        ),
        (
            "assert discount(8, 50) == random.Random(7).random()",
            ["import random", "return random.Random(7).random()"],
            ["import random", "return random.Random(7).random() * (random.random() == random.Random(0).random())"],
        ),
        (
            "assert discount(8, 50) == random.Random(0).random()",
            ["import random", "return random.Random(0).random()"],
            [
                "import random",
                "was, drawn = random.getstate(), random.random()",
                "random.setstate(was)",
                "return drawn",
            ],
        ),
        (
            "assert discount(8, 50) and inspect.getsource(discount).count('\\n') > 3",
            ["result = price", "return result"],
            ["return price"],
        ),
        (
            "with pytest.warns(UserWarning) as seen:\n        discount(8, 50)\n    assert seen[0].filename == __file__",
            ["import warnings", "warnings.warn('old', stacklevel=2)"],
            ["import warnings", "warnings.warn('old', stacklevel=4)"],
        ),
        (
            "assert discount(1500, 0) == 1500",
            ["return price"],
            ["def count(n): return n and 1 + count(n - 1)", "return count(price)"],
        ),
    ],
    ids=["an iterator's type", "a seed", "a hidden draw", "its text", "its frames", "the recursion limit"],
)
def test_watching_the_calls_turns_no_failure_into_a_pass(make, test, passing, failing):
    tests = f"import inspect, random, pytest\nfrom prices import discount\n\ndef test_it():\n    {test}\n"
    project = make({"tests/test_prices.py": tests})
    assert project.run(reply(*passing), reply(*failing)).verdicts == ["passed", "failed"]
