"""A review is clear only for what it examined."""

import os
import socket
import subprocess

import pytest

from review.bags import BAG, BROKEN, FAITHFUL, KEEPS_REPEATS, TEST_FILE, TESTS, behaviours, functions, review

slow = pytest.mark.slow
LABEL_CHANGED = BAG.replace(" items", " things")


def verdict(answer):
    return answer.code, answer["candidates"][0]["extent"]


def said(project):
    return " ".join(project.audition("show", as_json=False).stdout.split())


def test_the_headline_says_what_no_test_reached(bag):
    project = bag()
    project.write({"bag.py": LABEL_CHANGED, "page.html": "<p>", "README.md": "Words.\n"})
    assert verdict(review(project)) == (0, "out of the tests' reach")
    assert "No difference found, but 1 function and 1 file went uncompared." in said(project)
    assert review(project, "--strict").code == 1


@slow
@pytest.mark.parametrize(
    "files",
    [
        {"bag.py": BAG + "\n\ndef fresh():\n    return 1\n"},
        {"bag.py": BAG + "\n\nprint('loaded')\n"},
        {"word.txt": "other"},
        {"bag.py": "DEBUG = True\n" + FAITHFUL},
        {"bag.py": "import functools\n" + BAG.replace("def cap", "@functools.cache\ndef cap")},
    ],
    ids=["a new function", "a statement outside functions", "data that a test reads", "a setting", "a decorator"],
)
def test_strict_needs_all_of_it_examined(bag, files):
    project = bag(
        {"word.txt": "word", "tests/test_word.py": "def test_word():\n    assert open('word.txt').read()\n"},
        search=True,
    )
    project.write(files)
    assert verdict(review(project, "--strict")) == (1, "out of the tests' reach")


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


@pytest.mark.parametrize(
    "on_failure",
    [
        "raise",
        pytest.param("raise RuntimeError('no store')", marks=slow),
        pytest.param("pytest.skip('needs the store')", marks=slow),
    ],
    ids=["it fails", "it fails in other words", "it skips"],
)
def test_a_test_that_only_the_sandbox_stops(bag, port, on_failure):
    test = f"""\
import socket, pytest
from bag import label

def test_label():
    try:
        socket.create_connection(("127.0.0.1", {port})).close()
    except OSError:
        {on_failure}
    assert label(1) == "1 items"
"""
    project = bag({"tests/test_label.py": test})
    project.write({"bag.py": LABEL_CHANGED})
    assert verdict(review(project)) == (1, "not checked")
    assert "Could not check this change" in said(project) and "test_label" in said(project)
    assert review(project, "--exclude-test", "test_label.py").code == 0


@slow
def test_a_function_is_not_untested_while_its_tests_cannot_be_imported(bag):
    project = bag({"tests/test_label.py": "import not_installed\n"})
    project.write({"bag.py": LABEL_CHANGED})
    answer = review(project)
    assert (answer.code, behaviours(answer)) == (1, {"label": "not measured"})
    assert "not_installed" in functions(answer)["label"]["obstacle"]

    project.write({"bag.py": FAITHFUL})
    assert review(project).code == 0 and "1 test failed on both sides" in said(project)


@slow
def test_a_suite_that_is_cut_short(bag):
    project = bag(
        {
            "tests/test_slow.py": "import time\n\ndef test_a():\n    time.sleep(2)\n\ndef test_b():\n    pass\n\ndef test_c():\n    pass\n"
        }
    )
    project.write({"bag.py": FAITHFUL})
    project.env["AUDITION_PROBE_SECONDS"] = "1.9"
    answer = review(project)
    assert verdict(answer) == (1, "not checked") and "probe_seconds" in answer["candidates"][0]["not_checked"][0]


@slow
def test_a_test_that_is_too_slow_for_the_time_limit(bag):
    project = bag({"tests/test_slow.py": "import time\n\ndef test_slow():\n    time.sleep(600)\n"})
    project.write({"bag.py": FAITHFUL})
    answer = review(project, "--timeout", "1")
    assert verdict(answer) == (1, "not checked") and "Raise `timeout`" in answer["candidates"][0]["not_checked"][0]


@slow
def test_python_that_cannot_be_read_is_not_checked_and_a_template_is_data(bag):
    large = "def f():\n    return 1\n" + "#" * 5_000_000
    project = bag({"template/app.py": "import {{ name }}\n", "large.py": large})
    project.write({"template/app.py": "import {{ other }}\n"})
    assert review(project).code == 0 and "No test reads template/app.py" in said(project)
    project.write({"large.py": large.replace("1", "2")})
    assert verdict(review(project)) == (1, "not checked") and "large.py" in said(project)


@slow
def test_a_function_that_tests_run_only_in_a_script(bag):
    script = "def main():\n    print(1 + 2)\n\n\nmain()\n"
    test = "import subprocess, sys\n\ndef test_cli():\n    assert subprocess.check_output([sys.executable, 'cli.py'])\n"
    project = bag({"cli.py": script, "tests/test_cli.py": test})
    project.write({"cli.py": script.replace("1 + 2", "2 + 1")})
    answer = review(project)
    assert (verdict(answer), behaviours(answer)) == ((0, "out of the tests' reach"), {"main": "not measured"})
    assert (answer["candidates"][0]["passed"], answer["hints"]) == (4, [])


@slow
@pytest.mark.parametrize(("source", "behaviour"), [(FAITHFUL, "same"), (KEEPS_REPEATS, "differs")])
def test_a_module_that_is_renamed_with_its_tests_is_compared(bag, source, behaviour):
    tests = "import bag\n\n\ndef test_repeats():\n    assert bag.tidy([2, 2])\n"
    project = bag({TEST_FILE: tests}, search=True)
    project.write(
        {"bag.py": None, TEST_FILE: None, "sack.py": source, "tests/test_sack.py": tests.replace("bag", "sack")}
    )
    assert behaviours(review(project))["tidy"] == behaviour


@slow
def test_a_change_to_a_project_whose_tests_did_not_run(bag):
    part = {"pytest.ini": "[pytest]\npythonpath = .\n", "bag.py": BAG, TEST_FILE: TESTS}
    project = bag({f"{folder}/{name}": text for folder in ("one", "two") for name, text in part.items()})
    project.write({"one/bag.py": FAITHFUL.replace("n, LIMIT", "LIMIT, n"), "two/bag.py": BROKEN})
    assert verdict(review(project)) == (1, "not checked") and "two/bag.py has tests of its own" in said(project)


NEWER = """\
type Items[T] = list[T]


def tidy[T](items: Items[T]):
    try:
        return sorted(set(items))
    except ValueError, TypeError:
        return t"{items!r:>{2}} cannot be sorted"
"""


@slow
@pytest.mark.skipif(not os.environ.get("NEWEST_PYTHON"), reason="NEWEST_PYTHON must name a Python 3.14")
def test_syntax_that_is_newer_than_auditions_own_python(bag, bare_pytest):
    tests = TESTS.partition("def test_cap")[0] + "def test_any[T]():\n    assert tidy([])== []\n"
    project = bag({"bag.py": NEWER, TEST_FILE: tests}, search=True)
    subprocess.run(
        [os.environ["NEWEST_PYTHON"], "-m", "venv", "--clear", "--without-pip", project.root / ".venv"], check=True
    )
    (next(project.root.glob(".venv/lib/*/site-packages")) / "pytest.pth").write_text(f"{bare_pytest}\n")
    project.write({"bag.py": NEWER.replace("set(items)", "items")})
    assert behaviours(review(project)) == {"tidy": "differs"}

    project.write({"bag.py": NEWER.replace("set(items)", "set(iter(items))")})
    assert behaviours(review(project)) == {"tidy": "same"}
    assert project.audition("accept").code == 0
    assert "bag.py::tidy" in project.git("log", "-1")

    project.write({"bag.py": NEWER + "def half(:\n"})
    assert "line 9" in review(project)["candidates"][0]["reason"]


@pytest.mark.parametrize(
    ("path", "beside"),
    [
        ("shop/ab_test.py", ""),
        pytest.param("shop/test/client.py", "", marks=slow),
        pytest.param("shop/tests.py", "from . import tests\n", marks=slow),
    ],
)
def test_source_that_is_named_like_a_test(bag, path, beside):
    module, more = (
        path.removesuffix(".py").replace("/", "."),
        "\n\ndef test_odd(n):\n    return n % 2\n"
        if beside
        else "\n\ndef test(n):\n    return n % 2\n" * ("/test/" in path),
    )
    tests = TESTS.replace("from bag import *", f"from {module} import cap, tidy")
    project = bag({"bag.py": None, "shop/__init__.py": beside, path: BAG + more, TEST_FILE: tests})
    project.write({path: KEEPS_REPEATS + more})
    answer = review(project)
    assert (answer.code, behaviours(answer)) == (1, {"tidy": "differs"})


@slow
def test_a_change_cannot_choose_the_tests_that_judge_it(bag):
    project = bag()
    project.write({"bag.py": BROKEN, "pyproject.toml": '[tool.audition]\npytest_args = ["-k", "cap"]\n'})
    answer = review(project)
    assert answer.verdicts == ["failed"] and "those of its base" in " ".join(answer["hints"])


@slow
def test_staged_code_that_needs_an_ignored_module(bag):
    project = bag({".gitignore": ".venv\n__pycache__\n_*.py\n", "bag.py": "import _version\n" + BAG})
    project.write({"_version.py": "", "_unique.py": "unique = set\n", "bag.py": "import _version\n" + FAITHFUL})
    project.git("add", "--all")
    assert review(project, "--staged").code == 0

    project.write({"bag.py": "import _version\nfrom _unique import unique\n" + BAG.replace("set(", "unique(")})
    project.git("add", "--all")
    answer = review(project, "--staged")
    assert answer.code == 1 and "needs _unique.py, which git ignores" in answer["candidates"][0]["reason"]


@slow
def test_a_change_that_breaks_an_import_is_placed_and_its_functions_are_not_untested(bag):
    project = bag()
    project.write({"bag.py": "SORTERS = [tidy]\n" + FAITHFUL})
    answer = review(project)
    assert (answer.code, behaviours(answer)) == (1, {"tidy": "not measured"})
    assert "bag.py:1" in answer["candidates"][0]["reason"]


@slow
@pytest.mark.parametrize(
    ("files", "call", "words"),
    [({".env": "KEY=1\n"}, "pass", "Scratch lacks .env"), ({}, "tidy([1])", "KeyError: 'KEY'")],
    ids=["scratch lacks a file", "it names the function"],
)
def test_a_test_that_breaks_on_both_sides_and_may_bear_on_the_change(bag, files, call, words):
    test = f"import os\nfrom bag import *\n\ndef test_keyed():\n    os.environ['KEY']\n    {call}\n"
    project = bag({"tests/test_keyed.py": test})
    project.write({"bag.py": FAITHFUL, **files})
    assert verdict(review(project)) == (1, "not checked") and words in said(project)


SHAPES = "class Shape:\n    def sides(self):\n        return 0\n\n\nclass Square(Shape):\n    size = 1\n"
SHAPES_TEST = "from shapes import Square\n\n\ndef test_sides():\n    assert Square().sides() >= 0\n"


@slow
@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"shapes.py": SHAPES + "\n    def sides(self):\n        return 0\n"}, "takes the place of other code"),
        ({"bag.py": KEEPS_REPEATS.replace("tidy", "neaten"), TEST_FILE: TESTS.replace("tidy", "neaten")}, "as `tidy`"),
    ],
    ids=["an override", "a rename that a template does not follow"],
)
def test_a_new_function_that_replaces_other_code_is_not_called_examined(bag, files, words):
    project = bag({"shapes.py": SHAPES, "tests/test_shapes.py": SHAPES_TEST, "page.html": "{{ bag.tidy }}"})
    project.write(files)
    assert verdict(review(project)) == (0, "out of the tests' reach")
    assert "1 function went uncompared" in said(project) and words in said(project)
