"""A review leaves tests out only for an edit that plainly cannot break them through state."""

import pytest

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
