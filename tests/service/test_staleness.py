"""Evidence goes stale when something that its tests used has changed, and at no other time."""

import pytest

from plain_pytest import record
from projects import RIGHT, RIGHT_BODY, STUB, TARGET, TESTS, WEAK_TESTS, reply

slow = pytest.mark.slow

RULES = """\
import functools


class Rules:
    LEAST = 0

    @property
    def least(self):
        return self.LEAST

    def unused(self):
        return 'unused'


def at_import():
    return 'at import'


def in_a_thread():
    return 'in a thread'


def in_a_child():
    return 'in a child'


@functools.cache
def cached():
    return 'cached'


NAME = at_import()
"""
USES = """\
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import rules
from prices import discount


def test_uses():
    assert discount(1, 0) == len(Path('tests/one.txt').read_text())
    assert rules.NAME and rules.cached() and ThreadPoolExecutor().submit(rules.in_a_thread).result()
    subprocess.run([sys.executable, '-c', 'import rules, only_in_a_child; assert rules.in_a_child()'], check=True)
"""
TAX = "\n\ndef tax(price):\n    return price / 5\n"
TAX_TEST = "from prices import tax\n\n\ndef test_tax():\n    assert tax(10) == 2\n"


def states(project):
    return {entry["target"]: entry["state"] for entry in project.audition("status")["functions"]}


def statuses(project, *words):
    return [commit["status"] for commit in project.audition("verify", *words)["commits"]]


def accept_both(make):
    """A commit of two functions, whose record is of version 2."""
    project = make({"prices.py": STUB + TAX, "tests/test_tax.py": TAX_TEST})
    both = reply(RIGHT_BODY, above="def tax(price):\n    return price * 0.2\n\n\n")
    assert project.run(both, flags=("--scope", "file")).code == 0 and project.audition("accept").code == 0
    assert record(project)["predicateType"] == "urn:audition:record:v2"
    return project


@slow
def test_each_route_by_which_the_tests_used_something(make):
    files = {"rules.py": RULES, "only_in_a_child.py": "X = 1\n", "tests/test_uses.py": USES, "tests/one.txt": "1"}
    project = make({**files, "prices.py": "from rules import Rules\n\n\n" + STUB, "README": "Prices\n"})
    assert project.accept(reply(RIGHT_BODY.replace("max(0", "max(Rules().least"))).code == 0

    def state_with(path, old, new):
        text = project.read(path) if old else None
        project.write({path: text.replace(old, new) if old else new})
        state = states(project)[TARGET]
        project.write({path: text})
        return state

    matter = {
        "a class attribute": ("rules.py", "LEAST = 0", "LEAST = 1"),
        "a function that ran at import": ("rules.py", "'at import'", "None"),
        "a function that ran in a thread": ("rules.py", "'in a thread'", "None"),
        "a function that ran in a child": ("rules.py", "'in a child'", "None"),
        "a module that only a child loads": ("only_in_a_child.py", "1", "1 / 0"),
        "a new special method": ("rules.py", "def unused(self)", "def __getattribute__(self, name)"),
        "a new name that hides a builtin": ("prices.py", "def discount", "max = min\n\n\ndef discount"),
        "a data file": ("tests/one.txt", "1", "22"),
        "a new conftest.py": ("tests/conftest.py", "", "import prices\n\nprices.discount = None\n"),
    }
    do_not = {
        "a method that never ran": ("rules.py", "'unused'", "None"),
        "formatting": ("tests/test_uses.py", "discount(1, 0)", "discount(\n        1, 0,  # one\n    )"),
    }
    found = {what: state_with(*edit) for what, edit in (matter | do_not).items()}
    assert found == dict.fromkeys(matter, "stale") | dict.fromkeys(do_not, "current")


@slow
def test_a_wide_record_outlives_an_amend_and_a_squash(make):
    project = accept_both(make)
    project.write({"README": "Prices\n"})
    project.git("add", "README")
    project.git("commit", "--amend", "--no-edit")
    assert statuses(project) == ["rebased"]

    project.commit({"README": "Prices and taxes\n"})
    message = project.git("log", "-2", "--format=%B")
    project.git("reset", "--soft", "HEAD~2")
    project.git("commit", "--message", f"Squashed\n\n{message}")
    assert statuses(project, "--rerun") == ["rebased"]

    project.write({"prices.py": project.read("prices.py").replace("0.2", "0.3")})
    project.git("commit", "--all", "--amend", "--no-edit")
    assert statuses(project) == ["changed"]
    assert states(project) == {TARGET: "stale", "prices.py::tax": "edited"}


@slow
def test_recheck_all_follows_moved_functions_and_goes_on_past_one_that_fails(make):
    project = accept_both(make)
    source = project.read("prices.py")
    project.commit(
        {
            "prices.py": None,
            "shop/offers.py": source.partition("\n\ndef tax")[0].replace("max(0", "min(0"),
            "shop/taxes.py": "def tax" + source.partition("def tax")[2],
            "tests/test_prices.py": TESTS.replace("from prices", "from shop.offers"),
            "tests/test_tax.py": TAX_TEST.replace("from prices", "from shop.taxes"),
        }
    )
    assert states(project) == {"shop/offers.py::discount": "edited", "shop/taxes.py::tax": "stale"}
    assert project.audition("recheck", "--all").code == 1
    assert states(project) == {"shop/offers.py::discount": "failing", "shop/taxes.py::tax": "current"}


@slow
def test_a_rerun_does_not_vouch_for_a_test_that_now_skips_or_was_never_committed(make):
    keyed = "import os\n\nimport pytest\n\nfrom prices import discount\n\n\n@pytest.mark.skipif('TILL' not in os.environ, reason='no till')\ndef test_till():\n    assert discount(1, 0) == 1\n"
    project = make({"tests/test_prices.py": WEAK_TESTS, "tests/test_till.py": keyed})
    project.env["TILL"] = "1"
    project.write({"tests/test_prices.py": TESTS})
    accepted = project.accept(RIGHT)
    assert accepted["uncommitted_tests"] == ["tests/test_prices.py"]
    rerun = project.audition("verify", "--rerun")
    assert rerun.code == 1 and "tests/test_prices.py" in rerun.text

    project.commit()
    assert statuses(project, accepted["commit"], "--rerun") == ["verified"]
    del project.env["TILL"]
    rerun = project.audition("verify", accepted["commit"], "--rerun")
    assert rerun.code == 1 and "test_till" in rerun.text
