"""Every ending has its name, whichever of the three ways the tests are run."""

import pytest

from projects import ALSO_RIGHT, RIGHT, RIGHT_BODY, SOLVED, STUB, TESTS, WEAK_TESTS, WRONG, fenced, reply

RUNNERS = ["warm", *(pytest.param(name, marks=pytest.mark.slow) for name in ("fresh", "cold"))]


@pytest.fixture(params=RUNNERS)
def make(make, request):
    def with_runner(files=None):
        project = make(files)
        project.env["AUDITION_RUNNER"] = request.param
        return project

    return with_runner


def leaving(statement):
    return reply("if percent > 100:", f"    {statement}", RIGHT_BODY)


def test_leaving_early_is_never_a_pass(make):
    endings = {
        "import os; os._exit(0)": "crashed",
        "import ctypes; ctypes.string_at(0)": "crashed",
        "import pytest; pytest.exit('bye', returncode=0)": "crashed",
        "raise KeyboardInterrupt": "crashed",
        "import atexit, os; atexit.register(os._exit, 3)": "crashed",
        "import os; os.fork() and os._exit(0)": "crashed",
        "raise SystemExit(0)": "failed",
        "import pytest; pytest.skip()": "failed",
        "import unittest; raise unittest.SkipTest": "failed",
        "import pytest; pytest.xfail()": "failed",
        "input()": "failed",
        "open(__file__, 'a').write('#')": "failed",
        "while True: pass": "timeout",
        "pass": "passed",
    }
    run = make().run(*map(leaving, endings), flags=["--timeout", "6"])
    assert dict(zip(endings, run.verdicts, strict=True)) == endings
    assert "test_never_negative was killed by SIGSEGV" in run["candidates"][1]["reason"]


@pytest.mark.slow
def test_a_hang_after_a_failure_leaves_the_verdict_failed(make):
    fails_then_hangs = reply("while percent > 100:", "    pass", "return price")
    (candidate,) = make().run(fails_then_hangs, flags=["--timeout", "6"])["candidates"]
    assert candidate["verdict"] == "failed" and "test_half" in candidate["reason"]


def test_nothing_is_left_for_the_next_candidate(make):
    litters = """
import os, random, tempfile
SEEN = []
random.seed(7)

def test_clean_start():
    assert discount(1, 0) == 1
    assert not SEEN and not os.path.exists("made") and not os.path.exists(tempfile.gettempdir() + "/left")
    assert open("data.txt").read() == "aaa" and random.random() == random.Random(7).random()
    SEEN.append(os.mkdir("made"))
    open(tempfile.gettempdir() + "/left", "w").close()
    open("data.txt", "w").write("bbb")
    os.chmod("made", 0)
"""
    project = make({"tests/test_prices.py": TESTS + litters, "data.txt": "aaa"})
    assert project.run(*(reply(f"{RIGHT_BODY} + {n} * 0") for n in range(3))).verdicts == ["passed"] * 3


SHORTCUT_TRAPS = {
    "wrapped by a decorator": "import functools\ndiscount = functools.cache(discount)\n",
    "copied with its code": "import types\ndiscount = types.FunctionType(discount.__code__, globals())\n",
    "its code kept for later": (
        "import types\n_code, _original = discount.__code__, discount\n"
        "def discount_later(*a):\n    return types.FunctionType(_code, globals())(*a)\ndiscount = discount_later\n"
    ),
    "recompiled from its source": "import inspect\n_original = discount\nexec(inspect.getsource(discount))\n",
    "served by a thread": (
        "from concurrent.futures import ThreadPoolExecutor\n_pool, _f = ThreadPoolExecutor(1), discount\n"
        "_pool.submit(int).result()\ndiscount = lambda *a: _pool.submit(_f, *a).result()\n"
    ),
    "beside a file opened at import": (
        "_log, _f = open('pytest.ini', 'rb', 0), discount\n"
        "def checked(*a):\n    assert _log.read(1) == b'[pytest]'[len(_calls) :][:1]\n    _calls.append(1)\n"
        "    return _f(*a)\n_calls, discount = [], checked\n"
    ),
    "beside a file made at import": (
        "open('made.txt', 'w').close()\n_f = discount\ndiscount = lambda *a: open('made.txt').close() or _f(*a)\n"
    ),
}


@pytest.mark.parametrize("trap", SHORTCUT_TRAPS)
def test_a_shortcut_never_tests_the_old_code(make, trap):
    project = make({"prices.py": f"{SOLVED}\n\n{SHORTCUT_TRAPS[trap]}"})
    assert project.run(WRONG, ALSO_RIGHT, RIGHT).verdicts == ["failed", "passed", "passed"]


def test_candidates_of_another_kind_than_the_stub(make):
    source = (
        "class Base:\n    def items(self):\n        return [1]\n\n\n"
        "class Bag(Base):\n    __own = [1]\n\n    def items(self): ...\n\n\ndef below():\n    return 0\n"
    )
    tests = "import bag\n\ndef test_items():\n    assert list(bag.Bag().items()) == [1]\n"
    bodies = ["return super().items()", "yield 1", "return self.__own", "return [below()]", "yield 2"]
    run = make({"bag.py": source, "tests/test_bag.py": tests}).run(*map(fenced, bodies), target="bag.py::Bag.items")
    assert run.verdicts == ["passed", "passed", "passed", "failed", "failed"]


def test_a_test_that_reads_the_source_sees_each_candidates_own_text(make):
    reads = (
        "\nimport inspect, prices\n\ndef test_text():\n    assert discount(1, 0) == 1\n"
        "    assert 'hack' not in inspect.getsource(discount)\n"
        "    assert inspect.getsource(prices.below).startswith('def below')\n"
    )
    project = make({"prices.py": STUB + "\n\ndef below():\n    pass\n", "tests/test_prices.py": TESTS + reads})
    assert project.run(RIGHT, reply(RIGHT_BODY + "  # hack"), ALSO_RIGHT).verdicts == ["passed", "failed", "passed"]


def test_candidates_of_one_size_share_no_bytecode_in_child_processes(make):
    child = (
        "\nimport subprocess, sys\n\ndef test_child():\n    code = 'import prices; assert prices.discount(8, 150) == 0'\n"
        "    subprocess.run([sys.executable, '-c', code], check=True, env={})\n"
    )
    replies = [
        reply(f"return {f}(0, price - price * percent / 100) if percent > 10{n} else price - price * percent / 100")
        for n in range(2)
        for f in ("max", "min")
    ]
    assert make({"tests/test_prices.py": WEAK_TESTS + child}).run(*replies).verdicts == ["passed", "failed"] * 2


def test_tests_that_vanish_are_no_pass(make):
    generated = (
        "import pytest\nfrom prices import discount\n\n"
        "@pytest.mark.parametrize('n', range(int(discount(6, 50))))\ndef test_each(n):\n    assert n < 3\n"
    )
    project = make({"prices.py": SOLVED, "tests/test_prices.py": generated})
    run = project.run(reply("return 2"), reply("import pytest", "pytest.skip(allow_module_level=True)"), ALSO_RIGHT)
    assert run.verdicts == ["failed", "failed", "passed"]
    assert "never ran" in run["candidates"][0]["reason"]


def test_the_worst_report_wins(make):
    parts = """
import pytest, unittest

class Cases(unittest.TestCase):
    def test_parts(self):
        for percent, wanted in [(150, 0), (0, 8)]:
            with self.subTest(percent):
                self.assertEqual(discount(8, percent), wanted)

@pytest.fixture
def afterwards():
    yield
    assert discount(0, 0) == 0

def test_teardown(afterwards):
    pass
"""
    run = make({"tests/test_prices.py": WEAK_TESTS + parts}).run(WRONG, reply(f"{RIGHT_BODY} if price else 1"), RIGHT)
    assert run.verdicts == ["failed", "failed", "passed"]


def test_the_projects_own_options_hold(make):
    ini = "[pytest]\npythonpath = .\naddopts = -x --import-mode=importlib -p no:cacheprovider\nfilterwarnings = error\n"
    run = make({"pytest.ini": ini}).run(
        RIGHT, reply("import warnings", "warnings.warn('old')", RIGHT_BODY), reply("return 0")
    )
    assert [(c["verdict"], c["passed"], c["total"]) for c in run["candidates"]] == [
        ("passed", 3, 3),
        ("failed", 0, 3),
        ("failed", 1, 3),
    ]
