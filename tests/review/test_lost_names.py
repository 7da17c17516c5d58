"""A change that takes away what the project still uses, in code that no test need import."""

import pytest

from audition.repo.git import Repository
from audition.service.checking.changes import Change
from projects import Checkout

UNITS = "GRAM = 1\n\n\ndef grams(n):\n    return n\n"
WITHOUT = {"shop/units.py": "GRAM = 1\n"}
STAR = {"shop/__init__.py": "from .units import *\n"}


async def broken(tmp_path, user, change, before=None):
    project = Checkout(tmp_path / "project", tmp_path / "home")
    project.root.mkdir(exist_ok=True)
    project.git("init", "--quiet")
    project.commit({"shop/__init__.py": "", "shop/units.py": UNITS, "shop/report.py": user, **(before or {})})
    project.commit(change)
    trees = (project.git("rev-parse", f"{commit}^{{tree}}").strip() for commit in ("HEAD~", "HEAD"))
    found = await Change.between(await Repository.containing(project.root), *trees, "it", ())
    return [(difference.candidate.removeprefix("raises "), str(difference.cause)) for difference in found.broken_uses]


@pytest.mark.parametrize(
    ("user", "change", "before", "error", "cause"),
    [
        ("from shop.units import (\n    GRAM,\n    grams,\n)\n", WITHOUT, {}, "ImportError", "shop/units.py:1"),
        ("def f():\n    from .units import grams as g\n", WITHOUT, {}, "ImportError", "shop/units.py:1"),
        ("from . import units as u\n\n\ndef f():\n    return u.grams(1)\n", WITHOUT, {}, "AttributeError", "shop/units.py:1"),
        ("import shop.units\n\nshop.units.grams(1)\n", WITHOUT, {}, "AttributeError", "shop/units.py:1"),
        ("from .units import *\n\ngrams(1)\n", WITHOUT, {}, "NameError", "shop/units.py:1"),
        ("from shop import grams\n", WITHOUT, STAR, "ImportError", "shop/units.py:1"),
        ("from . import grams\n", {"shop/__init__.py": ""}, STAR, "ImportError", "shop/__init__.py:1"),
        ("from shop import grams\n", {"shop/units.py": "__all__ = ['GRAM']\n" + UNITS}, STAR, "ImportError", "shop/units.py:1"),
        ("import shop.units\n", {"shop/units.py": None}, {}, "ModuleNotFoundError", "shop/units.py:1"),
        ("from . import units\n", {"shop/units.py": None}, {}, "ImportError", "shop/units.py:1"),
        ("import os\n\n\ndef f():\n    return os.sep\n", {"shop/report.py": "def f():\n    return os.sep\n"}, {}, "NameError", "shop/report.py:1"),
        ("import os\nf = lambda: os.sep\n", {"shop/report.py": "if TYPE_CHECKING:\n    import os\nf = lambda: os.sep\n"}, {}, "NameError", "shop/report.py:1"),
    ],
)  # fmt: skip
async def test_a_use_that_now_fails(tmp_path, user, change, before, error, cause):
    assert await broken(tmp_path, user, change, before) == [(error, cause)]


@pytest.mark.parametrize(
    ("user", "change"),
    [
        ("try:\n    from .units import grams\nexcept ImportError:\n    grams = None\n", WITHOUT),
        ("if TYPE_CHECKING:\n    from .units import grams\n", WITHOUT),
        ("from units import grams\n", WITHOUT),
        ("from . import units\n\n\ndef f(units):\n    return units.grams\n", WITHOUT),
        ("from .units import grams\n", {"shop/units.py": "from .mass import *\n", "shop/mass.py": UNITS}),
        ("from .units import grams\n", {"shop/units.py": "from a_library import *\n"}),
        ("from .units import grams\n", {"shop/units.py": "def __getattr__(name):\n    return name\n"}),
        ("from .units import grams\n", {"shop/units.py": None, "shop/units/__init__.py": UNITS}),
        ("import os\n\n\ndef f(x: os.PathLike):\n    pass\n", {"shop/report.py": "def f(x: 'os.PathLike'):\n    pass\n"}),
    ],
)  # fmt: skip
async def test_a_use_that_may_still_work(tmp_path, user, change):
    assert await broken(tmp_path, user, change) == []
