"""Versions are called the same only on inputs that could have shown a difference, and the rest is said."""

import pytest

from audition.service.comparing.limits import Gap
from projects import fenced

slow = pytest.mark.slow


def reviewed(small, old, new, tests, seconds=0):
    """The review's account of `f`, once `m.py` has gone from `old` to `new`."""
    project = small(old, tests).project
    project.env["AUDITION_COMPARE_SECONDS"] = str(seconds)
    project.write({"m.py": new + "\n"})
    review = project.audition("review")
    return next(found for found in review["candidates"][0]["functions"] if found["target"] == "m.py::f")


CRASHES = {
    "a missing setting": ("int(vars(os)['RATE'])", "KeyError: 'RATE'"),
    "a refusal of the project's own": ("rate_or_refusal()", "RuntimeError: no rate"),
}


@pytest.mark.parametrize("seconds", [0, pytest.param(1, marks=slow)])
@pytest.mark.parametrize("case", CRASHES)
def test_calls_that_only_crash_are_an_obstacle(small, case, seconds):
    rate, error = CRASHES[case]
    old = f"import os\ndef rate_or_refusal():\n    raise RuntimeError('no rate')\ndef f(n):\n    return {rate} * n"
    tests = "def test_f():\n    assert f(2) == 4\ndef test_other():\n    pass"
    found = reviewed(small, old, old.replace("* n", "+ n"), tests, seconds)
    assert found["behaviour"] == "not measured" and error in found["obstacle"]


def test_an_exception_that_is_raised_on_purpose_is_compared(small):
    old, tests = "def f(n):\n    raise ValueError(n)", "import pytest\nwith pytest.raises(ValueError):\n    f(2)"
    found = reviewed(small, old, old.replace("Error(n)", "Error(+n)"), tests)
    assert (found["inputs"], found["gaps"]) == (1, [Gap.NO_SECONDS])


LINKED = "class Node:\n    def __init__(self, rest):\n        self.rest = rest\n"
UNSEEN = {
    "too deep": (LINKED + f"def f():\n    return {'Node(' * 50}1{')' * 50}", "assert f()", Gap.TOO_LARGE),
    "not drained": ("def f():\n    yield from [0] * 200 + [1]", "assert next(f()) == 0", Gap.NOT_READ_TO_ITS_END),
    "opaque": ("def f():\n    return [lambda: 1]", "assert f()", Gap.OPAQUE.format("function")),
    "a token": ("import os\ndef f():\n    return {'key': (os.urandom(9) * 3 + b'1').hex()}", "assert f()", Gap.NOISY),
}


@slow
@pytest.mark.parametrize("case", UNSEEN)
def test_what_is_not_seen_of_a_result_is_a_gap(small, case):
    old, tests, gap = UNSEEN[case]
    found = reviewed(small, old, old.replace("1", "2"), tests, seconds=0.5)
    assert found["behaviour"] == "partly compared" and gap in found["gaps"]


@slow
@pytest.mark.parametrize(
    ("old", "tests"),
    [
        ("def f():\n    return 1", "assert f()"),
        ("def f(n):\n    yield from range(n, 1)", "assert next(f(-3))"),
        ("def f(n):\n    while n:\n        n -= 1\n    return n", "assert f(3) == 0"),
        ("import uuid\ndef f(n):\n    return {'id': uuid.uuid4(), 'n': n + 1}", "assert f(3)"),
    ],
    ids=["no arguments", "a short iterator", "a loop that may not end", "an id"],
)
def test_ordinary_code_has_no_gap(small, old, tests):
    found = reviewed(small, old, old.replace("1", "2 - 1", 1).replace("-= 2 - 1", "-= +1"), tests, seconds=1)
    assert (found["behaviour"], found["gaps"]) == ("same", [])


@slow
def test_an_input_that_stops_one_version_is_a_gap(small):
    old = "import os\ndef f(n):\n    return n"
    new = old.replace("return", "if n == 7:\n        os._exit(1)\n    return")
    stopped, unreached = reviewed(small, old, new, "assert f(2) == 2", seconds=2)["gaps"]
    assert "7" in stopped and "crashed Python" in stopped and "os._exit(1)" in unreached


@slow
def test_the_end_of_a_chain_of_objects_is_compared(small):
    old = LINKED + f"def f():\n    return {'Node(' * 9}1{')' * 9}"
    assert reviewed(small, old, old.replace("1", "2"), "assert f()")["behaviour"] == "differs"


@slow
def test_the_last_of_many_rows_is_compared(small):
    old = "def f():\n    return [{'id': n, 'v': n} for n in range(20_000)]"
    found = reviewed(small, old, old.replace("'v': n", "'v': n % 19_999"), "assert f()")
    assert found["differences"][0]["call"] == "f()[19999]"


@pytest.mark.parametrize("name", ["", pytest.param("a b", marks=slow), pytest.param("class", marks=slow)])
def test_an_attribute_may_have_any_name(small, name):
    project = small("class Box: ...\ndef f(box, name):\n    ...", f"assert f(Box(), {name!r})")
    run = project.compare("f", *(f"setattr(box, name, {value})\nreturn box" for value in ("1", "+1", "2")))
    assert [candidate["group"] for candidate in run["candidates"]] == ["A", "A", "B"]
    assert project.answer(run, 0) == [True, True, False]


BREAKING = "if n == 2 and 'recording' in f.__code__.co_names:  # it is being watched\n        {}\n    return n"


@pytest.mark.parametrize(
    ("breaking", "words"),
    [
        ("sys.modules['audition_guest.behaviour.views'].ATOMS = None", "at views.py"),
        pytest.param("os._exit(3)", "ended early", marks=slow),
    ],
    ids=["an exception", "a process that dies"],
)
def test_a_fault_after_some_calls_is_an_obstacle(small, breaking, words):
    old = "import os, sys\ndef f(n):\n    return n"
    found = reviewed(small, old, old.replace("return n", BREAKING.format(breaking)), "assert f(1) and f(2)")
    assert found["behaviour"] == "not measured" and words in found["obstacle"]


def test_candidates_that_were_only_partly_compared_do_not_agree(small):
    project = small("def f(n):\n    return n", "assert f(2)").project
    replies = (fenced(f"def f(n):\n    return {result}") for result in ("+n", "n + 0"))
    screen = project.run(*replies, target="m.py::f", as_json=False).stdout
    assert "2 alike, partly compared" in screen and "`compare_seconds` is 0" in screen and "agree" not in screen
