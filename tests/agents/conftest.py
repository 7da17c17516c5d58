import os
import shutil
import sysconfig
from pathlib import Path

import pytest

from projects import Checkout
from review import bags

ROOT = Path(__file__).parents[2]


@pytest.fixture
def bag(make):
    return make(bags.FILES)


@pytest.fixture
def published(tmp_path):
    """Audition's repository as others would clone it, and the variables with which pip installs from there.

    Its dependencies are this environment's, which saves a minute. `.ci/run` installs the wheel with all of them.
    """
    clone = Checkout(tmp_path / "audition", tmp_path / "publisher")
    shutil.copytree(ROOT / "server", clone.root / "server", ignore=shutil.ignore_patterns("__pycache__"))
    for name in (
        "pyproject.toml",
        "README.md",
        "LICENSE",
        "requirements-light.txt",
        "action.yml",
        ".pre-commit-hooks.yaml",
    ):
        shutil.copy(ROOT / name, clone.root)
    clone.git("init", "--quiet")
    clone.commit()
    env = {name: value for name, value in os.environ.items() if name.upper().startswith(("PIP_", "SSL_", "HTTP"))}
    return clone, env | {"PYTHONPATH": sysconfig.get_path("purelib")}
