"""Projects whose tests are unittest's, in an environment that has no pytest."""

import json
import os
import subprocess

import pytest

from projects import ALSO_RIGHT, RIGHT, RIGHT_BODY, SOLVED, STUB, WRONG, reply

slow = pytest.mark.slow
FILE = "tests/test_prices.py"
IMPORTS = "import unittest\nfrom prices import discount\n\n\n"
WEAK = (
    IMPORTS
    + "class Discount(unittest.TestCase):\n    def test_half(self):\n        self.assertEqual(discount(80, 50), 40)\n"
)
TESTS = WEAK + "\n    def test_never_negative(self):\n        self.assertEqual(discount(80, 150), 0)\n"


@pytest.fixture
def plain(make):
    def build(files=None):
        project = make({"pytest.ini": None, FILE: TESTS, **(files or {})})
        (project.site / "pytest.pth").unlink()
        return project

    return build


def own_runner(project, *words):
    command = [project.root / ".venv/bin/python", "-B", *(words or ("-m", "unittest", "discover", "-s", "tests"))]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True)


def test_from_candidates_to_a_verified_commit(plain):
    project = plain()
    installed = set(project.site.iterdir())
    run = project.run(WRONG, RIGHT, flags=["--example", "discount(2, 50) == 1"])
    assert run.verdicts == ["failed", "passed"]
    assert run["tests"][:2] == [f"{FILE}::Discount::test_half", f"{FILE}::Discount::test_never_negative"]
    assert "AssertionError: -40.0 != 0" in run["candidates"][0]["reason"]
    assert project.audition("accept").code == 0 and own_runner(project).returncode == 0
    assert '"unittest","discover","-s","tests"' in project.git("notes", "--ref=audition", "show").replace(
        " ", ""
    ).replace("\n", "")
    assert project.audition("verify", "--rerun").code == 0 and set(project.site.iterdir()) == installed


def test_only_a_reported_success_is_a_pass(plain):
    parts = "\n    def test_parts(self):\n        for off in (10, 20):\n            with self.subTest(off):\n                self.assertEqual(discount(100, off), 100 - off)\n"
    project = plain({FILE: TESTS + parts, "prices.py": SOLVED})
    run = project.run(
        reply("import unittest", "raise unittest.SkipTest('no')"),
        reply("import unittest", "if percent == 20: raise unittest.SkipTest('no')", RIGHT_BODY),
        reply("if percent == 20: return 0", RIGHT_BODY),
        reply("raise SystemExit(0)"),
        reply("import os", "os._exit(0)"),
        ALSO_RIGHT,
    )
    assert run.verdicts == ["failed", "failed", "failed", "failed", "crashed", "passed"]


SET_UPS = {
    "class": "class Floor(unittest.TestCase):\n    @classmethod\n    def setUpClass(cls):\n        cls.price = discount(1, 150)\n\n    def test_a(self): pass\n\n    def test_b(self):\n        self.assertEqual(self.price, 0)\n",
    "module": "def setUpModule():\n    global PRICE\n    PRICE = discount(1, 150)\n\nclass A(unittest.TestCase):\n    def test_a(self): pass\n\nclass B(unittest.TestCase):\n    def test_b(self):\n        self.assertEqual(PRICE, 0)\n",
    "import": "PRICE = discount(1, 150)\n\nclass Floor(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(PRICE, 0)\n",
    "tear-down": "class Floor(unittest.TestCase):\n    @classmethod\n    def tearDownClass(cls):\n        assert discount(1, 150) == 0\n\n    def test_it(self): pass\n",
    "async": "class Floor(unittest.IsolatedAsyncioTestCase):\n    async def test_it(self):\n        self.assertEqual(discount(1, 150), 0)\n",
    "load_tests": 'import doctest\n\ndef floor():\n    """\n    >>> discount(1, 150)\n    0\n    """\n\ndef load_tests(loader, tests, pattern):\n    return doctest.DocTestSuite(__name__)\n',
    "one method, many instances": "class Case(unittest.TestCase):\n    def check(self):\n        self.assertGreaterEqual(discount(1, self.off), 0)\n\ndef load_tests(loader, tests, pattern):\n    for off in (50, 150):\n        case = Case('check')\n        case.off = off\n        tests.addTest(case)\n    return tests\n",
    "a suite with its own run": "OFF = []\n\nclass Suite(unittest.TestSuite):\n    def run(self, result):\n        OFF.append(150)\n        super().run(result)\n        OFF.clear()\n\nclass Floor(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(discount(1, OFF[0]), 0)\n\ndef load_tests(loader, tests, pattern):\n    return Suite(tests)\n",
}  # fmt: skip


@pytest.mark.parametrize("way", [way if way == "class" else pytest.param(way, marks=slow) for way in SET_UPS])
def test_each_way_to_reach_the_function_counts(plain, way):
    project = plain({FILE: WEAK, "tests/test_floor.py": IMPORTS + SET_UPS[way]})
    assert project.run(WRONG, RIGHT).verdicts == ["failed", "passed"]


@slow
def test_a_class_is_set_up_once_and_a_broken_module_blocks_nothing(plain):
    once = "class Once(unittest.TestCase):\n    count = 0\n\n    @classmethod\n    def setUpClass(cls):\n        cls.count += 1\n\n    def test_a(self):\n        self.assertEqual(discount(self.count, 0), 1)\n\n    test_b = test_a\n"
    others = {
        "tests/test_gone.py": "import gone\n",
        "tests/test_skip.py": "import unittest\nraise unittest.SkipTest('no')\n",
    }
    project = plain({"tests/test_once.py": IMPORTS + once, **others})
    accepted = project.accept(RIGHT)
    assert accepted.code == 0 and "tests/test_gone.py" in project.git("notes", "--ref=audition", "show")


@slow
def test_an_expected_failure_that_passes_stops_the_commit(plain):
    known = (
        "\n    @unittest.expectedFailure\n    def test_known(self):\n        self.assertEqual(discount(80, 150), 0)\n"
    )
    project = plain(
        {FILE: WEAK + known, "prices.py": SOLVED.replace(RIGHT_BODY, "return price - price * percent / 100")}
    )
    assert project.run(RIGHT, reply("return price * (1 - percent / 100)")).verdicts == ["failed", "passed"]


@slow
def test_the_projects_own_command_has_the_last_word(plain):
    script = (
        "import os, sys, unittest\nos.environ['OFF'] = '50'\n"
        "result = unittest.TextTestRunner(failfast=True).run(unittest.defaultTestLoader.discover('tests'))\n"
        "sys.exit(not result.wasSuccessful() or 'reduced' in open('prices.py').read())\n"
    )
    tests = TESTS.replace("(80, 50)", "(80, int(__import__('os').environ['OFF']))")
    setting = '[tool.audition]\ntest_command = ["python", "-W", "error", "check.py"]\n'
    project = plain({"check.py": script, FILE: tests, "pyproject.toml": setting, "prices.py": SOLVED})
    run = project.run(WRONG, ALSO_RIGHT, reply("return max(price - price * percent / 100, 0)"))
    assert run.verdicts == ["failed", "failed", "passed"] and "runner itself failed" in run["candidates"][1]["reason"]
    assert project.audition("accept").code == 0 and own_runner(project, "check.py").returncode == 0


def test_an_answer_becomes_a_test_that_unittest_runs(plain):
    project = plain({FILE: WEAK})
    raising = reply("if percent > 100: raise ValueError('too much')", RIGHT_BODY)
    project.run(WRONG, raising, flags=["--try", "discount(1, 200)"])
    assert project.audition("answer", "B").verdicts == ["failed", "passed"]
    assert "with self.assertRaises(ValueError)" in project.read(FILE) and "pytest" not in project.read(FILE)
    assert project.audition("accept", "--with-tests").code == 0 and not project.git("status", "--short")
    assert "Ran 2 tests" in (done := own_runner(project)).stderr and done.returncode == 0


@slow
def test_a_review_finds_a_difference_inside_a_tests_set_up_and_a_silenced_test(plain):
    tests = TESTS.replace(
        "    def test_half", "    def setUp(self):\n        self.price = 80\n\n    def test_half"
    ).replace("(80", "(self.price")
    project = plain({FILE: tests, "prices.py": SOLVED})
    project.env["AUDITION_COMPARE_SECONDS"] = "120"  # it ends once inputs reach nothing new
    project.write({"prices.py": SOLVED.replace("return", "return 1 if percent == 33 else")})
    (function,) = project.audition("review")["candidates"][0]["functions"]
    assert "33" in function["differences"][0]["call"]
    assert project.audition("answer", "current").code == 1 and "33" in project.read(FILE)

    project.env["AUDITION_COMPARE_SECONDS"] = "0"
    skipped = tests.replace("    def test_never", "    @unittest.skip('later')\n    def test_never")
    project.write({FILE: skipped, "prices.py": SOLVED.replace("max(0,", "max(-99,")})
    review = project.audition("review")
    assert review.code == 1 and review["candidates"][0]["test_changes"][0]["as_it_was"] == "failed", json.dumps(review)


@slow
@pytest.mark.parametrize("variable", ["OLDEST_PYTHON", "NEWEST_PYTHON"])
def test_other_interpreters(plain, variable):
    if variable not in os.environ:
        pytest.skip(f"set {variable} to an interpreter")
    files = {f"tests/test_{place}.py": IMPORTS + text for place, text in enumerate(SET_UPS.values())}
    project = plain({**files, "tests/test_gone.py": "import gone\n", "prices.py": STUB})
    project.env["AUDITION_PYTHON"] = os.environ[variable]
    run = project.run(WRONG, RIGHT)
    assert [(c["verdict"], c["passed"], c["total"]) for c in run["candidates"]] == [
        ("failed", 4, 13),
        ("passed", 13, 13),
    ]
