"""What callers see is compared wherever the edit is."""

import pytest

from projects import fenced
from review.bags import behaviours, functions, review

slow = pytest.mark.slow


def a_test(*lines, imports="from shop import *"):
    return f"{imports}\n\n\ndef test_it():\n" + "".join(f"    {line}\n" for line in lines)


def edited(bag, files, path, old, new, search=False):
    assert old in files[path]
    project = bag(files, search)
    project.write({path: files[path].replace(old, new)})
    return project


def differences(answer):
    return answer["candidates"][0]["differs_from_current"]


def case(name, source, old, new, *test, search=False, marks=slow, **others):
    files = {"shop.py": source, "tests/test_shop.py": a_test(*test), **{f"{k}.py": text for k, text in others.items()}}
    return pytest.param(files, old, new, search, id=name, marks=marks)


SIZES = "import enum\n\n\nclass Size(enum.Enum):\n    SMALL = enum.auto()\n    LARGE = enum.auto()\n"
BOX = "from dataclasses import dataclass\n\n\n@dataclass\nclass Box:\n    width: int = 1\n    depth: int = 2\n"
PART = "class Part:\n    def code(self, text):\n        return text.upper()\n"
BOLT = "from parts import Part\n\n\nclass Bolt(Part):\n    size = 3\n"
CODE = "\n    def code(self, text):\n        return text[:3].upper()\n"
HALF = "def half(n):\n    return n // 2\n"
ROUTES = """\
ROUTES = {}


def route(path, status=200):
    return lambda view: ROUTES.setdefault(path, (status, view))[1]


@route("/")
def home():
    return "home"


def get(path):
    status, view = ROUTES[path]
    return status, view()
"""
PAIRS = """\
def pairs(a, b):
    return {"a": a, "b": b}


def query(a, b):
    return "&".join(f"{key}={value}" for key, value in pairs(a, b).items())
"""
CACHED = (
    "def start():\n    return [1]\n\n\ndef path():\n    steps = start()\n    steps.append(0)\n    return steps[:]\n"
)
CASES = [
    case("a field's default", BOX, "depth: int = 2", "depth: int = 3", "box = Box()", "assert box.width == 1", marks=()),
    case("a field of an object in passing", BOX, "depth: int = 2", "depth: int = 3", "assert Box().width == 1", search=True),
    case("the order of fields", BOX, "width: int = 1\n    depth: int = 2", "depth: int = 2\n    width: int = 1", "assert Box(5)"),
    case("a class's decorator", BOX, "@dataclass\n", "@dataclass(repr=False)\n", "assert str(Box())"),
    case("an enum's members", SIZES, "    LARGE", "    MEDIUM = enum.auto()\n    LARGE", "assert Size['LARGE'].value"),
    case("an enum's base", SIZES, "(enum.Enum)", "(enum.IntEnum)", "assert str(Size.SMALL)"),
    case("an exception's base", "class Late(ValueError):\n    pass\n", "ValueError", "Exception", "assert True"),
    case("a new override", BOLT, "size = 3\n", "size = 3\n" + CODE, "assert Bolt().code('m8') == 'M8'", search=True, parts=PART),
    case("a removed override", BOLT + CODE, CODE, "", "assert Bolt().code('m8') == 'M8'", search=True, parts=PART),
    case("a second def", HALF, "// 2\n", "// 2\n\n\ndef half(n):\n    return n / 2\n", "assert half(3)"),
    case("a wrapper", HALF, "// 2\n", "// 2\n\n\nplain = half\nhalf = lambda n: plain(abs(n))\n", "assert half(4) == 2", search=True),
    case("an import", HALF, HALF, "from other import halved as half\n", "assert half(3)", other="def halved(n):\n    return n / 2\n"),
    case("a library's function", "from math import floor as whole\n", "floor", "trunc", "assert whole(1.5) == 1", search=True),
    case("a shadowed builtin", "def best(xs):\n    return max(xs)\n", "def best", "def max(xs):\n    return xs[-1]\n\n\ndef best",
         "assert best([1, 2]) == 2", search=True),
    case("a registering decorator", ROUTES, '@route("/")', '@route("/", 201)', "assert get('/')[1] == 'home'"),
    case("a dict's order", PAIRS, '"a": a, "b": b', '"b": b, "a": a', "assert pairs(1, 2)", "assert sorted(query(1, 2).split('&')) == ['a=1', 'b=2']", search=True),
    case("a cached list", CACHED, "def start", "import functools\n\n\n@functools.cache\ndef start", "assert path()", search=True),
]  # fmt: skip


@pytest.mark.parametrize(("files", "old", "new", "search"), CASES)
def test_a_difference_outside_bodies_needs_a_decision(bag, files, old, new, search):
    answer = review(edited(bag, files, "shop.py", old, new, search))
    assert answer.verdicts == ["passed"]
    assert answer.code == 1 and differences(answer)[0]["cause"].startswith("shop.py:")


@pytest.mark.parametrize(
    "source",
    [
        "import json\n\n\ndef rate(name):\n    return json.load(open('rates.json'))[name]\n",
        pytest.param("import json\n\nRATES = json.load(open('rates.json'))\n\n\ndef rate(name):\n    return RATES[name]\n", marks=slow),
    ],
    ids=["by a function", "on import"],
)  # fmt: skip
def test_a_data_file_that_is_read(bag, source):
    files = {"shop.py": source, "rates.json": '{"tea": 7}', "tests/test_shop.py": a_test("assert rate('tea')")}
    answer = review(edited(bag, files, "rates.json", "7", "70"))
    assert [(d["cause"], d["current"], d["candidate"]) for d in differences(answer)] == [("rates.json:1", "7", "70")]
    assert answer.code == 1 and not functions(answer)


@slow
@pytest.mark.parametrize("line", ["assert open('sample.txt').read()", "assert size('sample.txt')"])
def test_a_file_that_only_the_tests_name_is_their_input(bag, line):
    source = "def size(path):\n    return len(open(path).read())\n"
    files = {"shop.py": source, "sample.txt": "tea", "tests/test_shop.py": a_test(line)}
    assert review(edited(bag, files, "sample.txt", "tea", "coffee")).code == 0


@slow
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from parts import Part\n", "import os\nfrom parts import Part\n\nSPARE = 2\n"),
        ("size = 3\n", "size = 3\n\n    def code(self, text):\n        return super().code(text)\n"),
        ("size = 3\n", "size = 3\n    grade = 8\n\n    def spare(self):\n        return 1\n"),
        ("class Bolt(Part)", "class Marked:\n    pass\n\n\nclass Bolt(Marked, Part)"),
    ],
    ids=["an import and a constant", "a faithful override", "new members", "an empty base"],
)
def test_a_harmless_edit_raises_no_alarm_and_lists_no_bystander(bag, old, new):
    files = {"parts.py": PART, "shop.py": BOLT, "tests/test_shop.py": a_test("assert Bolt().code('m8') == 'M8'")}
    answer = review(edited(bag, files, "shop.py", old, new, search=True))
    assert answer.code == 0 and set(behaviours(answer).values()) <= {"new"}


@slow
@pytest.mark.parametrize(("body", "behaviour"), [("n >> 1", "same"), ("int(n / 2)", "differs")])
def test_a_renamed_function_is_compared_with_what_it_was(bag, body, behaviour):
    test = a_test("assert half(4) == 2")
    project = bag({"shop.py": HALF.replace("n //", "int(n) //"), "tests/test_shop.py": test}, search=True)
    new = f"def halved(n):\n    n = int(n)\n    return {body}\n"
    project.write({"shop.py": new, "tests/test_shop.py": test.replace("half", "halved")})
    assert behaviours(review(project)) == {"halved": behaviour, "half": "removed"}


def test_a_removed_name_that_an_untested_module_imports(bag):
    files = {"shop.py": HALF + "\n\ndef third(n):\n    return n // 3\n", "report.py": "from shop import half, third\n"}
    answer = review(edited(bag, files, "shop.py", HALF + "\n\n", ""))
    (found,) = differences(answer)
    assert (answer.code, found["kind"], found["cause"]) == (1, "crash", "shop.py:1")
    assert "from shop import half" in found["call"] and "report.py:1" in found["call"]


WORDS = "def _words(text):\n    return text.split()\n\n\ndef sentence(text):\n    return ' '.join(_words(text))\n"
WORDS_FILES = {"shop.py": WORDS, "tests/test_shop.py": a_test("assert sentence('a  b') == 'a b'")}


@pytest.mark.parametrize("search", [False, pytest.param(True, marks=slow)])
def test_a_private_function_whose_callers_make_up_for_its_change(bag, search):
    answer = review(edited(bag, WORDS_FILES, "shop.py", "text.split()", "tuple(text.split())", search))
    assert (answer.code, behaviours(answer)) == (0, {"_words": "partly compared"})
    assert "no call of its callers showed that" in functions(answer)["_words"]["gaps"][0]


@slow
def test_a_private_function_is_shown_by_its_callers(bag):
    answer = review(edited(bag, WORDS_FILES, "shop.py", "text.split()", "tuple(text.split()[:2])", search=True))
    assert answer.code == 1 and all(found["call"].startswith("sentence(") for found in differences(answer))


@slow
def test_a_private_function_with_a_caller_that_no_test_runs(bag):
    files = WORDS_FILES | {"shop.py": WORDS + "\n\ndef padded(text):\n    return _words(text) + ['']\n"}
    assert review(edited(bag, files, "shop.py", "text.split()", "tuple(text.split())")).code == 1


@slow
def test_an_override_that_only_a_new_test_runs_is_compared_with_what_was_inherited(bag):
    project = bag({"parts.py": PART, "shop.py": BOLT}, search=True)
    project.write({"shop.py": BOLT + CODE, "tests/test_shop.py": a_test("assert Bolt().code('m8') == 'M8'")})
    answer = review(project)
    assert answer.code == 1 and differences(answer)[0]["call"].startswith("Bolt().code(")


def test_a_namesake_in_another_module_is_no_reader(bag):
    user = "import math\nimport shop\n\n\ndef turn():\n    return math.tau\n\n\ndef half():\n    return shop.tau / 2\n"
    project = edited(bag, {"shop.py": "tau = 6\n", "user.py": user}, "shop.py", "6", "7")
    assert set(behaviours(review(project))) == {"half"}


@slow
def test_candidates_that_differ_only_in_a_class_do_not_agree(make):
    source = BOX + "\n\ndef width(box):\n    return box.width\n"
    project = make({"shop.py": source, "tests/test_shop.py": a_test("box = Box()", "assert width(box) == 1")})
    body = source.replace("box.width", "+box.width")
    replies = (fenced(body), fenced(body.replace("depth: int = 2", "depth: int = 3")))
    answer = project.run(*replies, target="shop.py::width", flags=("--scope", "file"))
    assert answer.verdicts == ["passed"] * 2 and len({each["group"] for each in answer["candidates"]}) == 2
