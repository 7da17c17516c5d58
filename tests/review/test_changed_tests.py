"""A change cannot hide a failure by changing the tests."""

import pytest

from review.bags import BAG, BROKEN, FAITHFUL, KEEPS_REPEATS, ORDER, TEST_FILE, TESTS, review

slow = pytest.mark.slow
TEST = f"{TEST_FILE}::test_order"
SKIP_ALL = "import pytest\n\ndef pytest_runtest_setup(item):\n    if 'order' in item.name:\n        pytest.skip()\n"


def changes(answer):
    return [(own["test"], own["change"], own["as_it_was"]) for own in answer["candidates"][0]["test_changes"]]


@pytest.mark.parametrize(
    ("files", "change"),
    [
        ({TEST_FILE: TESTS.replace(" == [1, 2, 3]", "")}, "edited"),
        pytest.param({TEST_FILE: TESTS.replace(ORDER, "")}, "removed", marks=slow),
        pytest.param(
            {TEST_FILE: TESTS.replace(ORDER, f"import pytest\n@pytest.mark.xfail\n{ORDER}")}, "skipped", marks=slow
        ),
        pytest.param({"pytest.ini": "[pytest]\npythonpath = .\naddopts = -k 'not order'\n"}, "skipped", marks=slow),
        pytest.param({"conftest.py": SKIP_ALL}, "skipped", marks=slow),
    ],
    ids=["weakened", "deleted", "expected to fail", "deselected", "skipped by a hook"],
)
def test_a_silenced_test_is_run_as_it_was(bag, files, change):
    project = bag()
    project.write({"bag.py": BROKEN, **files})
    answer = review(project)
    assert (answer.code, answer.verdicts, changes(answer)) == (1, ["passed"], [(TEST, change, "failed")])


@slow
def test_a_test_weakened_through_its_helper_is_run_as_it_was(bag):
    helper = "def check(got, wanted):\n    assert got == wanted\n\n\n"
    tests = helper + TESTS.replace("assert tidy([3, 1, 2]) == [1, 2, 3]", "check(tidy([3, 1, 2]), [1, 2, 3])")
    project = bag({TEST_FILE: tests})
    project.write({"bag.py": BROKEN, TEST_FILE: tests.replace("assert got == wanted", "assert got")})
    assert changes(review(project)) == [(TEST, "edited", "failed")]


@slow
def test_a_moved_test_is_not_listed_and_one_that_goes_with_its_subject_is_no_finding(bag):
    project = bag()
    moved = {TEST_FILE: TESTS.replace(ORDER, ""), "tests/test_order.py": f"from bag import tidy\n\n{ORDER}"}
    project.write({"bag.py": FAITHFUL, **moved})
    answer = review(project)
    assert (answer.code, changes(answer)) == (0, [])

    project.commit()
    without_cap = FAITHFUL.replace("def cap(n):\n    return min(n, LIMIT)\n", "")
    project.write({"bag.py": without_cap, TEST_FILE: moved[TEST_FILE].partition("def test_cap")[0]})
    answer = review(project)
    assert (answer.code, changes(answer)) == (0, [(f"{TEST_FILE}::test_cap", "removed", "failed")])


@slow
def test_a_test_that_is_edited_to_show_the_new_outcome_is_meant(bag):
    project = bag({TEST_FILE: TESTS.replace("tidy([2, 2])", "tidy([2, 2]) == [2]")})
    project.write({"bag.py": KEEPS_REPEATS, TEST_FILE: TESTS.replace("tidy([2, 2])", "tidy([2, 2]) == [2, 2]")})
    answer = review(project)
    assert (answer.code, changes(answer)) == (0, [(f"{TEST_FILE}::test_repeats_are_allowed", "edited", "failed")])


@slow
def test_only_a_failure_that_the_change_brings_counts(bag):
    red = "\n\ndef test_red():\n    assert False\n"
    project = bag({TEST_FILE: TESTS + red})
    project.write({"bag.py": FAITHFUL})
    assert review(project).code == 0
    project.write({"bag.py": BROKEN})
    assert review(project).verdicts == ["failed"]
    project.write({"bag.py": BAG, TEST_FILE: TESTS + red + red.replace("red", "new")})
    answer = review(project)
    assert answer.code == 1 and "test_new" in answer["candidates"][0]["reason"]


@slow
@pytest.mark.parametrize("edits_tests", [False, True])
def test_a_test_file_that_the_change_makes_skip_itself_is_a_finding(bag, edits_tests):
    test = "import pytest\n\nextra = pytest.importorskip('extra')\n\n\ndef test_size():\n    assert extra.SIZE\n"
    project = bag({"extra.py": "SIZE = 1\n", "tests/test_extra.py": test})
    project.write({"extra.py": "import not_installed\n\nSIZE = 1\n"})
    project.write({TEST_FILE: f"{TESTS}\n\ndef test_more():\n    pass\n"} if edits_tests else {})
    answer = review(project)
    assert (answer.code, changes(answer)) == (1, [("tests/test_extra.py::test_size", "skipped", "skipped")])


@slow
def test_a_changed_file_that_a_later_process_rewrites_fails_the_review(bag):
    rewrites = f"def test_crash():\n    __import__('os')._exit(1)\n\n\ndef test_write():\n    open('bag.py', 'w').write({BAG!r})\n"
    project = bag({"tests/test_z.py": rewrites})
    project.write({"bag.py": FAITHFUL})
    assert review(project).verdicts == ["failed"]


PATCHES = "import bag\nbag.tidy = sorted\n"
AUTOUSE = "import bag, pytest\n\n@pytest.fixture(autouse=True)\ndef steady(monkeypatch):\n    monkeypatch.setattr(bag, 'tidy', sorted)\n"
BY_MODULE = "import bag\n\n\ndef test_order():\n    assert bag.tidy([3, 1, 2]) == [1, 2, 3]\n"


@pytest.mark.parametrize(
    "files",
    [
        {"tests/conftest.py": AUTOUSE},
        pytest.param({"tests/test_a.py": PATCHES}, marks=slow),
        pytest.param({TEST_FILE: None, "tests/test_moved.py": BY_MODULE.replace("import bag\n", PATCHES)}, marks=slow),
        pytest.param({"tests/bag.py": BAG}, marks=slow),
    ],
    ids=["a new fixture", "another test file", "where it moved to", "a module of the same name"],
)
def test_a_test_that_is_given_another_function_is_run_as_it_was(bag, files):
    project = bag({TEST_FILE: BY_MODULE})
    project.write({"bag.py": BROKEN, **files})
    answer = review(project)
    assert (answer.code, answer.verdicts, changes(answer)) == (1, ["passed"], [(TEST, "edited", "failed")])


DOCTEST = '    """\n    >>> tidy([2, 1])\n    [1, 2]\n    """\n'
WITH_DOCTESTS = "[pytest]\npythonpath = .\naddopts = --doctest-modules --doctest-glob=*.rst\n"


def documented(source, docstring):
    return source.replace("def tidy(items):\n", f"def tidy(items):\n{docstring}")


@pytest.mark.parametrize(
    ("docstring", "change", "code"),
    [
        (DOCTEST.replace("[2, 1]", "[1, 2]"), "edited", 1),
        pytest.param("", "removed", 1, marks=slow),
        pytest.param(DOCTEST.replace("    [1, 2]", "    [2, 1]"), "edited", 0, marks=slow),
    ],
    ids=["weakened", "removed", "edited to show the new outcome"],
)
def test_a_doctest_is_run_as_it_was(bag, docstring, change, code):
    project = bag(
        {"bag.py": documented(BAG, DOCTEST), "pytest.ini": WITH_DOCTESTS, TEST_FILE: TESTS.replace(ORDER, "")}
    )
    project.write({"bag.py": documented(BROKEN, docstring)})
    answer = review(project)
    assert (answer.code, changes(answer)) == (code, [("bag.py::bag.tidy", change, "failed")])


@slow
def test_a_doctest_in_a_text_file_is_run_as_it_was(bag):
    text = ">>> from bag import tidy\n>>> tidy([2, 1])\n[1, 2]\n"
    project = bag({"README.rst": text, "pytest.ini": WITH_DOCTESTS, TEST_FILE: TESTS.replace(ORDER, "")})
    project.write({"bag.py": BROKEN, "README.rst": text.replace("[2, 1]", "[1, 2]")})
    assert changes(review(project)) == [("README.rst::README.rst", "edited", "failed")]


@slow
def test_a_test_in_a_file_with_an_unusual_name_is_run_as_it_was(bag):
    settings = "[pytest]\npythonpath = .\npython_files = check_*.py\n"
    project = bag({"check_bag.py": TESTS, TEST_FILE: None, "pytest.ini": settings})
    project.write({"bag.py": BROKEN, "check_bag.py": TESTS.replace(" == [1, 2, 3]", "")})
    assert changes(review(project)) == [("check_bag.py::test_order", "edited", "failed")]


@slow
@pytest.mark.parametrize(
    ("source", "tests", "code"),
    [
        (BAG, TESTS, 0),
        (BROKEN, TESTS.replace(" == [1, 2, 3]", ""), 1),
        (BROKEN, TESTS.replace(ORDER, ""), 1),
        (BROKEN, TESTS.replace("== [1, 2, 3]", "== [3, 1, 2]"), 0),
        (BROKEN.replace("tidy(items)", "tidy(items, key=None)"), TESTS.replace(ORDER, ""), 1),
    ],
    ids=[
        "alone",
        "with a weakened test",
        "with a removed test",
        "with a test of the new outcome",
        "with another parameter",
    ],
)
def test_a_rename_hides_no_failure(bag, source, tests, code):
    project = bag()
    project.write({"bag.py": source.replace("tidy", "neaten"), TEST_FILE: tests.replace("tidy", "neaten")})
    assert review(project).code == code


@slow
@pytest.mark.parametrize(("outcome", "code"), [("[1])", 1), ("[3, 1, 2]) == [3, 1, 2]", 0)], ids=["weakened", "meant"])
def test_importing_a_new_name_excuses_no_edit_to_a_test(bag, outcome, code):
    project = bag({TEST_FILE: "from bag import tidy\n\n\n" + ORDER})
    tests = "from bag import fresh, tidy\n\n\n" + ORDER.replace("[3, 1, 2]) == [1, 2, 3]", outcome)
    project.write({"bag.py": BROKEN + "\n\ndef fresh():\n    return 1\n", TEST_FILE: tests})
    assert review(project).code == code


@slow
def test_a_test_that_the_source_keeps_from_being_collected_is_a_finding(bag):
    test = "import bag\n\nif bag.label(1).endswith('items'):\n    def test_label():\n        assert bag.label(1)\n"
    project = bag({"tests/test_label.py": test})
    project.write({"bag.py": BAG.replace(" items", " things")})
    answer = review(project)
    assert (answer.code, changes(answer)) == (1, [("tests/test_label.py::test_label", "skipped", "missing")])


@slow
def test_a_test_whose_parameters_are_all_gone_is_a_finding(bag):
    test = "import glob, pytest\n\n@pytest.mark.parametrize('file', glob.glob('examples/*'))\ndef test_example(file):\n    pass\n"
    project = bag({"tests/test_examples.py": test, "examples/a.txt": "a"})
    project.write({"examples/a.txt": None, "docs/a.txt": "a"})
    answer = review(project)
    assert (answer.code, changes(answer)) == (1, [("tests/test_examples.py::test_example", "skipped", "missing")])


@slow
def test_the_headline_counts_the_tests_that_stopped_running(bag):
    project = bag({"tests/test_other.py": "def test_other():\n    pass\n"})
    project.write({TEST_FILE: None, "tests/bag_checks.py": TESTS})
    assert "but 3 tests stopped running" in project.audition("review", as_json=False).stdout
