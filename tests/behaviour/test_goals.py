"""The search aims at the changed branches, and versions are the same only where it reached them all."""

import textwrap

import pytest

pytestmark = pytest.mark.slow
LOCKED = "hashlib.sha256(ascii(word).encode()).hexdigest().endswith('00000000')"  # no input makes this true


def reviewed(small, source, test, *edits, flags=()):
    project = small(source, test).project
    text = project.read("m.py")
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    project.write({"m.py": text})
    project.env |= {"AUDITION_COMPARE_SECONDS": "60", "SHOP_TOKEN": "correct-horse-battery"}
    return project.audition("review", *flags), project


def function_in(review):
    return next(found for found in review["candidates"][0]["functions"] if found["target"] == "m.py::f")


def locked(body):
    body = textwrap.indent(textwrap.dedent(body).strip().replace("LOCKED", LOCKED), "    ")
    return f"import hashlib\n\nBONUS = 5\nPRIZE = BONUS * 2\n\ndef f(word, extra=1):\n{body}\n"


@pytest.mark.parametrize(
    ("body", "edit", "unreached"),
    [
        ("if LOCKED:\n    return 1\nreturn 0", ("return 1", "return 2"), [(8, "return 2", None, False)]),
        (
            "if LOCKED:\n    return 1\nreturn 0",
            (f"    if {LOCKED}:\n        return 1\n", ""),
            [(8, "return 1", None, True)],
        ),
        ("return 1 if LOCKED else 0", ("return 1", "return 2"), [(7, LOCKED, "true", False)]),
        ("return int(LOCKED and 1)", ("and 1", "and 2"), [(7, LOCKED, "true", False)]),
        ("return len([1 for _ in word if LOCKED])", ("[1 ", "[2 "), [(7, "2", "evaluated", False)]),
        ("if LOCKED:\n    return PRIZE\nreturn 0", ("= 5", "= 6"), [(8, "return PRIZE", None, False)]),
        ("if LOCKED:\n    return extra\nreturn 0", ("extra=1", "extra=2"), [(8, "return extra", None, False)]),
        ("n = 1\nif LOCKED:\n    return n\nreturn 0", ("n = 1", "n = 2"), [(9, "return n", None, False)]),
        (
            "if word == 'b':\n    return 0\nif LOCKED:\n    return 1\nreturn 0",
            ("word == 'b'", "word == 'c'"),
            [(10, "return 1", None, False)],
        ),
        (
            "return 0",
            ("    return 0", f"    return _g(word)\n\ndef _g(word):\n    if {LOCKED}:\n        return 1\n    return 0"),
            [(11, "return 1", None, False)],
        ),
    ],
    ids=["statement", "deleted", "choice", "operand", "item", "constant", "default", "variable", "newly", "helper"],
)
def test_changed_code_that_no_input_reached_is_named(small, body, edit, unreached):
    review, _ = reviewed(small, locked(body), "assert f('a') == 0", *edit)
    found = function_in(review)
    assert (review.code, found["behaviour"]) == (0, "partly compared")
    assert [(place["line"], place["code"], place["way"], place["base"]) for place in found["unreached"]] == unreached


def test_the_page_names_an_unreached_statement_once_and_a_strict_review_fails(small):
    source = locked("if LOCKED:\n    return 1\nreturn 0")
    _, project = reviewed(small, source, "assert f('a') == 0", "return 1", "return 2")
    page = project.audition("review", "--strict", as_json=False)
    assert page.code == 1
    assert "No input reached" in page.text and page.text.count("return 2") == 1


def test_candidates_agree_only_where_their_branches_were_reached(small):
    project = small(locked("raise NotImplementedError"), "assert f('a') == 0")
    run = project.search("f", "return 0", "return 1 - 1", f"if {LOCKED}:\n    return 1\nreturn 0")
    assert [[place["code"] for place in each["unreached"]] for each in run["candidates"]] == [[], [], ["return 1"]]
    shown = project.project.audition("show", run["run"], as_json=False).text
    assert "3 alike, partly compared" in shown and "`return 1` never ran" in shown


@pytest.mark.parametrize(
    "body",
    [
        "while True:\n    if n <= 0:\n        return 0\n    return n\nreturn None",
        "if n < 0:\n    return 0\nelif n == 0:\n    return 0\nelif 0 < n:\n    return n",
        "if n <= 0:\n    return 0\nif not n <= 0:\n    return n\nraise AssertionError",
        "for least in (0,):\n    return least if n <= least else n",
    ],
)
def test_a_way_that_cannot_be_taken_is_no_gap(small, body):
    source = "def f(n: int):\n    if type(n) is not int:\n        raise TypeError\n    return max(n, 0)"
    review, _ = reviewed(small, source, "assert f(3) == 3", "    return max(n, 0)", textwrap.indent(body, "    "))
    assert function_in(review)["behaviour"] == "same"


def test_unchanged_code_that_no_input_reaches_is_no_gap(small):
    source = locked("if LOCKED:\n    return 1\nreturn len(word) * 2")
    review, _ = reviewed(small, source, "assert f('a') == 2", "len(word) * 2", "2 * len(word)")
    assert function_in(review)["behaviour"] == "same"


GUARDED = """
    import enum, os, re
    from dataclasses import dataclass, field
    from datetime import date

    LIMIT = 7 * 61
    TOKEN = os.environ["SHOP_TOKEN"]
    WORD = "nruter"[::-1]
    CODE = re.compile("[A-Z]{3}" + "-" + r"\\d{4}")
    State = enum.Enum("State", "NEW PAID LOST")

    @dataclass
    class Box:
        label: str = "plain"
        things: list = field(default_factory=list)

    class Door:
        def __init__(self):
            self.mode = "shut"
            self._knocks = 0

        def knock(self):
            self._knocks += 1

        def knocks(self):
            return self._knocks

    def f(x, *, how="usual"):
        if CONDITION:
            return 1
        return 0
    """


@pytest.mark.parametrize(
    ("condition", "given"),
    [
        ("x == LIMIT", "3"),
        ("x * 13 - 5 == LIMIT * 13 - 5", "3"),
        ("len(x) == LIMIT", "'abc'"),
        ("x.lower().startswith(WORD) and x.endswith(WORD.upper())", "'abc'"),
        ("x.split(':')[-1] in {WORD: 1}", "'a:b'"),
        ("int(x.partition('.')[2]) == LIMIT", "'1.2'"),
        ("CODE.fullmatch(x)", "'abc'"),
        ("x.get('kind') == WORD and x['size'] == LIMIT", "{'size': 1}"),
        ("WORD in x", "['a']"),
        ("x is State.LOST", "State.NEW"),
        ("x == date(1999, 12, 31)", "date(2020, 1, 1)"),
        ("how == WORD", "1"),
        ("x.label == WORD and len(x.things) == LIMIT", "Box()"),
        ("x.mode == WORD", "Door()"),
        ("x.knocks() == LIMIT", "Door(); x.knock()"),
    ],
)
def test_a_guard_is_passed_with_the_value_that_it_compares(small, condition, given):
    source = GUARDED.replace("CONDITION", condition)
    review, _ = reviewed(small, source, f"x = {given}\nassert f(x) == 0", "return 1", "return 2")
    assert [(found["current"], found["candidate"]) for found in function_in(review)["differences"]][:1] == [("1", "2")]


def test_an_old_and_a_new_condition_are_tried_where_they_disagree(small):
    source = GUARDED.replace("CONDITION", "sum(x) * 3 > LIMIT * 300")
    review, _ = reviewed(small, source, "assert (f([1, 2]), f([10**6])) == (0, 1)", "3 > LIMIT", "3 >= LIMIT")
    assert function_in(review)["behaviour"] == "differs"


def test_a_secret_that_the_code_compares_is_never_tried(small):
    source = GUARDED.replace("CONDITION", "x == TOKEN")
    review, _ = reviewed(small, source, "assert f('a') == 0", "return 1", "return 2")
    assert function_in(review)["behaviour"] == "partly compared" and "horse" not in review.text


def test_a_step_that_crashes_in_every_version_reaches_nothing(small):
    source = "def f(word):\n    if not isinstance(word, str):\n        return word.missing + 1\n    return 0"
    review, _ = reviewed(small, source, "assert f('a') + f('b') == 0", "+ 1", "+ 2")
    assert [place["line"] for place in function_in(review)["unreached"]] == [3]


def test_a_test_may_have_a_parameter_that_it_ignores(small):
    tests = "import pytest\n\n@pytest.mark.parametrize('n, _', [(2, 0)])\ndef test_it(n, _):\n    assert f(n) == 4"
    review, _ = reviewed(small, "def f(n: int):\n    return n * 2", tests, "n * 2", "2 * n")
    assert function_in(review)["behaviour"] == "same"
