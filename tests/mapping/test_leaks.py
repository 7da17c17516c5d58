"""A review runs the tests that an edit can break through state, without being called by them."""

import asyncio

import pytest
from msgspec.structs import replace

from audition.service.checkout import Checkout
from audition.service.workspace import open_workspace
from audition.settings import Settings

SOURCE = """\
import functools, itertools, os

_ids = itertools.count(1)
DEFAULTS = {"retries": 3}


def next_id():
    return next(_ids)


@functools.cache
def separator():
    return os.environ.get("SEPARATOR", "-")


def options(name):
    if name == "never":
        return {"id": next_id(), "separator": separator()}
    return dict(DEFAULTS)
"""
USES = "from m import options\n\n\ndef test_options():\n    found = options('a')\n    found['retries'] = 5\n"
LATER = """\
import time, m

def test_first_id():
    assert m.next_id() == 1

def test_separator(monkeypatch):
    monkeypatch.setenv("SEPARATOR", "_")
    assert m.separator() == "_"

def test_defaults():
    time.sleep(0.3)
    assert m.DEFAULTS["retries"] == 3
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("return dict(DEFAULTS)", "return dict(DEFAULTS, id=next_id())", "test_first_id"),
        ("return dict(DEFAULTS)", "return dict(DEFAULTS, separator=separator())", "test_separator"),
        ('name == "never"', 'name != "never"', "test_first_id"),
        ("return dict(DEFAULTS)", "return DEFAULTS", "test_defaults"),
        ("return dict(DEFAULTS)", "return dict(DEFAULTS) and DEFAULTS", "test_defaults"),
    ],
    ids=["a counter", "a cache", "a call that is newly reached", "a copy that is dropped", "a copy that is bypassed"],
)
def test_a_later_test_that_the_edit_breaks_without_being_called_is_run(make, old, new, broken):
    project = make({"tests/test_prices.py": None, "m.py": SOURCE, "tests/test_a.py": USES, "tests/test_b.py": LATER})
    project.write({"m.py": SOURCE.replace('name == "never"', '"never" == name')})
    assert project.audition("review").verdicts == ["passed"]  # which makes the map
    project.write({"m.py": SOURCE.replace(old, new)})
    assert broken in project.audition("review")["candidates"][0]["reason"]


BUILDS = """\
def size():
    return 1 + 1


def built(folder):
    file = folder / "size"
    if not file.exists():
        file.write_text(str(size()))
    return file.read_text()
"""
FOLDER = "import pytest\n\n@pytest.fixture(scope='session')\ndef folder(tmp_path_factory):\n    return tmp_path_factory.mktemp('built')\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("m.built(folder)", "m.built(folder) == '2'"),
        ("m.size() and inspect.getsource(m)", "'1 + 2' not in inspect.getsource(m.size)"),
    ],
    ids=["a file that a caller wrote", "its text, which Python has kept"],
)
def test_a_later_test_that_meets_the_edit_at_second_hand_is_run(make, first, later):
    test = "import inspect, time, m\n\ndef test_{}(folder):\n    time.sleep(0.2)\n    assert {}\n"
    tests = {"tests/test_a.py": test.format("first", first), "tests/test_b.py": test.format("later", later)}
    project = make({"tests/test_prices.py": None, "m.py": BUILDS, "tests/conftest.py": FOLDER, **tests})
    project.write({"m.py": BUILDS.replace("1 + 1", "2")})
    assert project.audition("review").verdicts == ["passed"]  # which makes the map
    project.write({"m.py": BUILDS.replace("1 + 1", "1 + 2")})
    assert "test_later" in project.audition("review")["candidates"][0]["reason"]


READS = """\
import os

LOUD = False


def be_loud():
    global LOUD
    LOUD = True


def greet():
    if LOUD:
        return "hi"
    return "hi"
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("earlier", "old", "new"),
    [
        ("os.environ['NAME'] = '!'", '\n    return "hi"', '\n    return "hi" + os.environ.get("NAME", "")'),
        ("m.LOUD = True", '        return "hi"', '        return "HI"'),
        ("m.be_loud()", '        return "hi"', '        return "HI"'),
    ],
    ids=["a variable of the environment", "a flag that a test sets", "a flag that a function sets"],
)
def test_what_an_earlier_test_leaves_for_the_edit_is_there(make, earlier, old, new):
    tests = {
        "tests/test_a.py": f"import os, time, m\n\ndef test_earlier():\n    time.sleep(0.3)\n    {earlier}\n",
        "tests/test_b.py": "import m\n\ndef test_greet():\n    assert m.greet() == 'hi'\n",
    }
    project = make({"tests/test_prices.py": None, "m.py": READS, **tests})
    project.write({"m.py": READS.replace("if LOUD:", "if not not LOUD:")})
    assert project.audition("review").verdicts == ["passed"]  # which makes the map
    project.write({"m.py": READS.replace(old, new)})
    assert "test_greet" in project.audition("review")["candidates"][0]["reason"]


@pytest.mark.slow
def test_a_call_that_only_an_earlier_test_brings_about_is_made(make):
    source = "def sign(number):\n    return number > 0\n"
    tests = {
        "tests/test_a.py": "import os, time\n\ndef test_earlier():\n    time.sleep(0.5)\n    os.environ['DEEP'] = '1'\n",
        "tests/test_b.py": "import m\n\ndef test_always():\n    assert m.sign(1)\n",
        "tests/test_c.py": "import os, m\n\ndef test_deep():\n    assert 'DEEP' not in os.environ or not m.sign(0)\n",
    }
    project = make({"tests/test_prices.py": None, "m.py": source, **tests})
    project.write({"m.py": source.replace("number > 0", "0 < number")})
    assert project.audition("review").verdicts == ["passed"]  # which makes the map
    project.write({"m.py": source.replace("number > 0", "number >= 0")})
    assert "test_deep" in project.audition("review")["candidates"][0]["reason"]


KINDS = """\
import functools, math, os, re

TABLE, LIMIT, WORD = {{"a": 1}}, 10, re.compile("a+")


class Box:
    count, shelf = 0, []

    def __init__(self, items):
        self.items = items


def helper(value):
    return value


@functools.cache
def cached(value):
    return value


def edited(given):
    {}
    return 1
"""
GIVES = """\
import pytest, m{number} as m

SHARED = [1]

@pytest.mark.parametrize("row", [([1],)])
def test_it(row):
    assert m.edited{number}({})
"""
WAITS = "import time\n\ndef test_waits():\n    time.sleep(0.5)\n"
KEEPS_TO_ITSELF = {
    "values of its own": ("found = [WORD.sub('', 'a'), math.floor(LIMIT), helper(given)]", "1"),
    "a list that ends with the test": ("given.append(1)", "[2]"),
    "an object that does": ("given.items += Box([1]).items", "m.Box([])"),
    "an iterator that does": ("sum(item for item in given)", "iter([1, 2])"),
}
MAY_SHARE = {
    "an iterator over a shared list": ("sum(given)", "iter(SHARED)"),
    "a shared list deep in an argument": ("pass", "{'a': m.Box((SHARED,))}"),
    "a list among the parameters": ("pass", "row"),
    "a module's table": ("TABLE.get(1)", "1"),
    "a table through a callback": ("given()", "lambda: SHARED.sort()"),
    "a list on a class": ("given.shelf.sort()", "m.Box([])"),
    "a class's attribute": ("type(given).count = 0", "m.Box([])"),
    "a function's attribute": ("helper.calls = 1", "1"),
    "an attribute that is not named": ("getattr(given, 'SHELF'.lower()).sort()", "m.Box([])"),
    "a cache": ("cached(1)", "1"),
    "a library": ("os.getcwd()", "1"),
    "an import": ("import random", "1"),
    "a file": ("open('pytest.ini').close()", "1"),
}


@pytest.mark.slow
def test_tests_are_left_out_only_if_the_edited_function_touches_nothing_that_lasts(make):
    """Each kind has a module and a test file of its own, so that one map serves them all."""
    kinds, files = KEEPS_TO_ITSELF | MAY_SHARE, {"tests/test_prices.py": None, "tests/test_waits.py": WAITS}
    for number, (statement, given) in enumerate(kinds.values()):
        files[f"m{number}.py"] = KINDS.format(statement).replace("edited", f"edited{number}")
        files[f"tests/test_{number}.py"] = GIVES.format(given, number=number)
    project, narrowed = make(files), []
    for number, kind in [(0, "with no map"), *enumerate(kinds)]:
        project.git("checkout", "--", ".")
        project.write({f"m{number}.py": files[f"m{number}.py"].replace("return 1", "return 0 + 1")})
        if project.audition("review")["candidates"][0]["total"] <= len(kinds):
            narrowed.append(kind)
    assert narrowed == list(KEEPS_TO_ITSELF)


@pytest.mark.slow
def test_a_failure_among_the_edits_own_tests_does_not_wait_for_a_slow_suite_but_a_pass_does(make):
    source = KINDS.format("os.getcwd()").replace("edited", "edited0")
    tests = {"tests/test_0.py": GIVES.format(1, number=0), "tests/test_waits.py": WAITS.replace("0.5", "2.5")}
    project, found = make({"tests/test_prices.py": None, "m0.py": source, **tests}), []
    for result in ("0 + 1", "0", "1 + 0"):
        project.write({"m0.py": source.replace("return 1", f"return {result}")})
        found += ((candidate["verdict"], candidate["total"]) for candidate in project.audition("review")["candidates"])
    assert found == [("passed", 2), ("failed", 1), ("passed", 2)]


FIRST = "def first(items):\n    for item in items:\n        return item\n"
FEED = "import pytest\n\n@pytest.fixture(scope='session', name='feed')\ndef make_feed():\n    return iter(range(5))\n"
FEEDING = {
    "tests/test_prices.py": None,
    "m.py": FIRST + "\n\ndef other():\n    return 1\n",
    "tests/conftest.py": FEED,
    "tests/test_a.py": "import m\n\ndef test_first(feed):\n    assert m.first(feed) == 0\n\ndef test_beside():\n    pass\n",
    "tests/test_b.py": "import time\n\ndef test_rest(feed):\n    time.sleep(0.2)\n    assert next(feed) == 1\n",
    "tests/test_c.py": "import m\n\ndef test_same_module():\n    assert m.other()\n",
    "tests/test_d.py": "def test_quick():\n    pass\n\ndef test_slow():\n    pass\n",
}


def let_tests_seem_slow(project, monkeypatch):
    """The map then says that each test but `test_quick` takes a minute."""
    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(project.home))

    async def lengthen():
        async with open_workspace(await Checkout.open(project.root), "m.py", Settings(jobs=1)) as workspace:
            known = workspace.maps.load()
            known.tests |= {
                test: replace(entry, seconds=60) for test, entry in known.tests.items() if "quick" not in test
            }
            await workspace.maps.save(known)

    asyncio.run(lengthen())


@pytest.mark.parametrize(("is_long", "total"), [(False, 6), pytest.param(True, 5, marks=pytest.mark.slow)])
def test_an_edit_that_drains_a_wide_fixture_fails_the_test_that_comes_to_it_later(make, monkeypatch, is_long, total):
    project = make(FEEDING)
    project.write({"m.py": FEEDING["m.py"].replace("item in items", "item in iter(items)")})
    assert project.audition("review").verdicts == ["passed"]  # which makes the map
    if is_long:
        let_tests_seem_slow(project, monkeypatch)
    project.write({"m.py": FEEDING["m.py"].replace("item in items", "item in tuple(items)")})
    (candidate,) = project.audition("review")["candidates"]
    assert "test_rest" in candidate["reason"] and candidate["total"] == total
