"""A quick verdict waits no longer than it must, by what the current code has shown."""

import pytest

from projects import RIGHT, RIGHT_BODY, SOLVED, reply

pytestmark = pytest.mark.slow
MANY = "import unittest\nfrom prices import discount\n\nclass Many(unittest.TestCase):\n" + "".join(
    f"    def test_{number}(self):\n        self.assertEqual(discount(80, 50), 40)\n" for number in range(6)
)
SLOWLY_WRONG = reply("import time", "time.sleep(0.6)", "return price")


@pytest.mark.parametrize("command", [{}, {"AUDITION_TEST_COMMAND": "python -m unittest tests/test_prices.py"}])
def test_a_candidate_that_breaks_a_test_is_not_given_all_the_others(make, command):
    project = make({"prices.py": SOLVED, "tests/test_prices.py": MANY})
    project.env |= command
    right, wrong = project.run(RIGHT, SLOWLY_WRONG)["candidates"]
    assert (right["verdict"], right["total"]) == ("passed", 6)
    assert wrong["verdict"] == "failed" and wrong["breaks"] == wrong["total"] <= 3


def test_nor_is_a_slow_test_waited_for_after_that(make):
    project = make({"prices.py": SOLVED})
    fails_then_stalls = reply("import time", "time.sleep(20 if percent == 0 else 0)", "return -1")
    (wrong,) = project.run(fails_then_stalls, flags=["--timeout", "60"])["candidates"]
    assert (wrong["verdict"], wrong["total"]) == ("failed", 2)


def test_it_is_given_them_all_while_the_current_code_fails_some(make):
    project = make(
        {"prices.py": SOLVED, "tests/test_prices.py": MANY + "\ndef test_red():\n    assert discount(8, 50) == 8\n"}
    )
    (wrong,) = project.run(SLOWLY_WRONG)["candidates"]
    assert (wrong["verdict"], wrong["fixes"], wrong["breaks"]) == ("failed", 1, 6)


def test_a_test_that_was_quick_is_not_waited_for(make):
    stalls = reply("import time", "time.sleep(28 if percent > 100 else 0)", RIGHT_BODY)
    (candidate,) = make({"prices.py": SOLVED}).run(stalls)["candidates"]
    assert candidate["verdict"] == "timeout" and "test_never_negative" in candidate["reason"]
