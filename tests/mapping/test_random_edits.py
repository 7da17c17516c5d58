"""Tests reach one of a few functions, each by another route. Edits point the routes elsewhere, and the map must follow."""

import os
import random
import subprocess
import sys

import pytest

from projects import fenced

LEAVES = ("north", "south", "east")
PYTHONS = ("", "NEWEST_PYTHON", "OLDEST_PYTHON")  # variables that name interpreters, each traced in its own way
PAIR = "def test_one():\n    assert {0}\n\ndef test_two():\n    assert {0}\n"
# Each route has files of its own, in which LEAF stands for the function that all of its tests depend on.
ROUTES = {
    "body": {"body.py": "import leaves\ndef get():\n    return leaves.LEAF()\n"},
    "constant": {
        "choice.py": "CHOICE = 'LEAF'\n",
        "constant.py": "import leaves\nfrom choice import CHOICE as C\nNAME = C + ''\ndef get():\n    return getattr(leaves, NAME)()\n",
    },
    "attribute": {"attribute.py": "import leaves\nclass A:\n    name = 'LEAF'\n    def go(self):\n        return getattr(leaves, self.name)()\nONE = A()\ndef get():\n    return ONE.go()\n"},
    "default": {"default.py": "import leaves\ndef get(name='LEAF'):\n    return getattr(leaves, name)()\n"},
    "imported": {"imported.py": "from leaves import LEAF as chosen\ndef get():\n    return chosen()\n"},
    "data": {"which.txt": "LEAF", "data.py": "import leaves, pathlib\ndef get():\n    return getattr(leaves, pathlib.Path('which' + '.txt').read_text())()\n"},
    "package": {"SITE/installed.py": "NAME = 'LEAF'\n", "package.py": "import installed, leaves\ndef get():\n    return getattr(leaves, installed.NAME)()\n"},
    "variable": {"ENV": "LEAF", "variable.py": "import leaves, os\ndef get():\n    return getattr(leaves, os.environ['WHICH'])()\n"},
    "cached": {"cached.py": "import functools, leaves\ndef _make():\n    return leaves.LEAF()\n@functools.cache\ndef get():\n    return _make()\n"},
    "wrapped": {"wrapped.py": "import functools, leaves\ndef _build():\n    return leaves.LEAF()\nfetch = functools.lru_cache(None)(_build)\ndef get():\n    return fetch()\n"},
    "memo": {"memo.py": "import leaves\n_SEEN = {}\ndef get():\n    if 1 not in _SEEN:\n        _SEEN[1] = leaves.LEAF()\n    return _SEEN[1]\n"},
    "singleton": {"singleton.py": "import functools, leaves\nclass S:\n    def __init__(self): pass\n    @functools.cached_property\n    def worth(self):\n        return leaves.LEAF()\nTHE = S()\ndef get():\n    return THE.worth\n"},
    "thread": {"thread.py": "import leaves\nfrom concurrent.futures import ThreadPoolExecutor\ndef get():\n    return ThreadPoolExecutor().submit(leaves.LEAF).result()\n"},
    "child": {"child.py": "import subprocess, sys\ndef get():\n    return not subprocess.call([sys.executable, '-c', 'import leaves; leaves.LEAF()'])\n"},
    "fixture": {"tests/test_fixture.py": "import leaves, pytest\n@pytest.fixture\ndef value():\n    return leaves.LEAF()\n" + PAIR.format("value").replace("()", "(value)")},
    "session": {
        "tests/conftest.py": "import leaves, pytest\n@pytest.fixture(scope='session')\ndef shared():\n    return leaves.LEAF()\n",
        "tests/test_session.py": PAIR.format("shared").replace("()", "(shared)"),
    },
    "conftest": {
        "tests/inner/conftest.py": "import leaves, pytest\nPICK = 'LEAF'\n@pytest.fixture\ndef picked():\n    return getattr(leaves, PICK)()\n",
        "tests/inner/test_conftest.py": PAIR.format("picked").replace("()", "(picked)"),
    },
    "set_up": {"tests/test_set_up.py": "import leaves, unittest\nclass T(unittest.TestCase):\n    @classmethod\n    def setUpClass(cls):\n        setattr(cls, 'v', leaves.LEAF())\n    def test_one(self): assert self.v\n    def test_two(self): assert self.v\n"},
    "file_variable": {"tests/test_file_variable.py": "import leaves\nSEEN = {}\ndef test_one():\n    SEEN[1] = leaves.LEAF()\ndef test_two():\n    assert SEEN[1]\n"},
    "emptied": {"emptied.py": "import leaves\nclass E:\n    def __init__(self):\n        self.held = None\n    def fill(self):\n        if self.held is None:\n            self.held = leaves.LEAF()\n        return self.held\nONLY = E()\ndef get():\n    return ONLY.fill()\n"},
    "parameter": {"tests/test_parameter.py": "import leaves, pytest\nCASES = ['LEAF']\n@pytest.mark.parametrize('name', CASES)\ndef test_one(name):\n    assert getattr(leaves, name)()\n"},
    "renamed": {"tests/test_renamed.py": "import leaves\ndef test_LEAF():\n    assert leaves.LEAF()\n"},
}  # fmt: skip


class Routes:
    def __init__(self, make, tally, names, python=None):
        self.leaf_of, self.tally = dict.fromkeys(names, LEAVES[0]), tally
        # It takes long enough to be worth leaving out, and keeps count of its runs.
        unrelated = f"import time\ndef test_slow():\n    time.sleep(0.15)\n    open({str(tally)!r}, 'a').write('.')\n"
        self.project = make(
            {
                "prices.py": None,
                "tests/test_prices.py": None,
                "leaves.py": "".join(f"def {leaf}():\n    return 1\n" for leaf in LEAVES),
                "tests/test_leaves.py": "import leaves\n"
                + "".join(f"def test_{leaf}():\n    assert leaves.{leaf}()\n" for leaf in LEAVES),
                "tests/test_unrelated.py": unrelated,
            }
        )
        self.project.env["AUDITION_SANDBOX"] = "none"
        if python:
            uv, folder = [sys.executable, "-m", "uv", "--quiet"], self.project.root / ".venv"
            subprocess.run([*uv, "venv", "--clear", "--python", python, folder], check=True)
            subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", folder, "pytest"], check=True)
            (self.project.site,) = folder.glob("lib/python*/site-packages")
        for name in names:
            self.point(name, LEAVES[0])
            if f"{name}.py" in ROUTES[name]:
                self.project.write({f"tests/test_{name}.py": f"from {name} import get\n" + PAIR.format("get()")})

    def point(self, name, leaf):
        self.leaf_of[name] = leaf
        for path, text in ROUTES[name].items():
            if path == "ENV":
                self.project.env["WHICH"] = leaf
            else:
                self.project.write({path.replace("SITE", str(self.project.site)): text.replace("LEAF", leaf)})

    def check(self, leaf):
        """Gives whether the unrelated test was left out."""
        self.tally.write_text("")
        run = self.project.run(fenced(f"def {leaf}():\n    return 2"), target=f"leaves.py::{leaf}")
        assert run.verdicts == ["passed"], run.text
        expected = {f"test_leaves.py::test_{leaf}"}
        for name in (name for name, own in self.leaf_of.items() if own == leaf):
            inside = {
                "set_up": ("T::test_one", "T::test_two"),
                "parameter": (f"test_one[{leaf}]",),
                "renamed": (f"test_{leaf}",),
            }
            expected |= {f"test_{name}.py::{test}" for test in inside.get(name, ("test_one", "test_two"))}
        assert {test.rpartition("/")[2] for test in run["tests"]} == expected, self.leaf_of
        return not self.tally.read_text()


@pytest.mark.parametrize("python", [pytest.param(name, marks=[pytest.mark.slow] * bool(name)) for name in PYTHONS])
def test_a_cache_hides_no_test_and_an_edit_renews_only_what_it_reaches(make, tmp_path, python):
    if python and python not in os.environ:
        pytest.skip(f"set {python} to an interpreter")
    routes = Routes(make, tmp_path / "tally", ["body", "cached", "session", "memo"], os.environ.get(python))
    assert not routes.check("south")
    assert routes.check("north")
    routes.point("body", "east")
    assert routes.check("east")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 1))))
def test_no_relevant_test_is_lost(make, tmp_path, seed):
    chance = random.Random(seed)
    routes = Routes(make, tmp_path / "tally", ROUTES, os.environ.get(PYTHONS[seed % 3]))
    routes.check(LEAVES[1])
    names, narrowed = chance.sample(list(ROUTES), len(ROUTES)), []
    for pair in zip(names[::2], names[1::2], strict=True):
        for name in pair:
            routes.point(name, chance.choice([leaf for leaf in LEAVES if leaf != routes.leaf_of[name]]))
        narrowed.append(routes.check(chance.choice([*LEAVES, *map(routes.leaf_of.get, pair)])))
    narrowed += map(routes.check, LEAVES)
    assert narrowed.count(False) <= 2  # an installed package's edit renews all, and so may a conftest.py's
