"""Real installers, interpreters and plugins. These download packages."""

import os
import shutil
import subprocess
import sys

import pytest

from projects import ALSO_RIGHT, RIGHT, RIGHT_BODY, SOLVED, STUB, TESTS, WRONG, fenced, reply

pytestmark = pytest.mark.slow
SHOP_TESTS = TESTS.replace("from prices", "from shop.prices")
BACKENDS = {
    "setuptools, renamed folder": (
        "setuptools",
        "setuptools.build_meta",
        '[tool.setuptools]\npackages = ["shop"]\npackage-dir = {shop = "lib"}',
        ["-e", "."],
    ),
    "setuptools, strict": ("setuptools", "setuptools.build_meta", "", ["-e", ".", "-C", "editable_mode=strict"]),
    "setuptools, plain": ("setuptools", "setuptools.build_meta", "", ["."]),
    "hatchling, exact": (
        'hatchling", "editables',
        "hatchling.build",
        "[tool.hatch.build]\ndev-mode-exact = true",
        ["-e", ".", "editables"],
    ),
    "poetry": ("poetry-core", "poetry.core.masonry.api", "", ["-e", "."]),
}


def uv(project, *words):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *words], cwd=project.root, check=True)


def install(project, *packages, python=sys.executable):
    shutil.rmtree(project.root / ".venv")
    uv(project, "venv", "--no-project", "--python", python)
    uv(project, "pip", "install", "--python", ".venv/bin/python", "--link-mode=copy", "--compile-bytecode", *packages)


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_kind_of_install(make, backend):
    requires, module, options, how = BACKENDS[backend]
    folder = "lib" if "renamed" in backend else "src/shop"
    child = (
        "import subprocess, sys\n\ndef test_child():\n"
        "    code = 'from shop.prices import discount; assert discount(8, 150) == 0'\n"
        "    subprocess.run([sys.executable, '-c', code], cwd='/', env={}, check=True)\n"
    )
    project = make(
        {
            ".gitignore": ".venv\nbuild\n*.egg-info\n",
            "prices.py": None,
            "pytest.ini": "[pytest]\n",
            "pyproject.toml": f'[build-system]\nrequires = ["{requires}"]\nbuild-backend = "{module}"\n[project]\nname = "shop"\nversion = "1"\n{options}\n',
            f"{folder}/__init__.py": "",
            f"{folder}/prices.py": SOLVED,
            "tests/test_prices.py": SHOP_TESTS,
            "tests/test_child.py": child,
        }
    )
    install(project, "pytest", *how)
    project.env["AUDITION_SANDBOX"] = "none"
    run = project.run(WRONG, ALSO_RIGHT, target=f"{folder}/prices.py::discount")
    assert [(c["passed"], c["total"]) for c in run["candidates"]] == [(2, 4), (4, 4)]


@pytest.mark.parametrize(
    ("variable", "version"),
    [("OLDEST_PYTHON", "pytest==7.0.1"), ("OLDEST_PYTHON", "pytest"), ("NEWEST_PYTHON", "pytest")],
)
def test_other_interpreters_and_pytests(make, variable, version):
    if variable not in os.environ:
        pytest.skip(f"set {variable} to an interpreter")
    source = STUB.replace('zero."""', 'zero.\n\n    >>> discount(8, 150)\n    0\n    """')
    project = make({"prices.py": source, "pytest.ini": "[pytest]\npythonpath = .\nfilterwarnings = error\n"})
    install(project, version, python=os.environ[variable])
    imports = reply("return math.fabs(max(0, price - price * percent / 100)) or 0")
    run = project.run(
        WRONG, reply("import os", "os._exit(0)"), imports, RIGHT, flags=["--example", "discount(2, 50) == 1"]
    )
    assert run.verdicts == ["failed", "crashed", "passed", "passed"]
    assert (len(run["tests"]), [c["group"] for c in run["candidates"]][2:]) == (5, ["A", "A"])
    assert project.audition("accept").code == 0
    project.env["AUDITION_COMPARE_SECONDS"] = "120"  # it ends once inputs reach nothing new
    (changed,) = project.run(reply("return 1 if percent == 33 else max(0, price - price * percent / 100)"))[
        "candidates"
    ]
    assert "33" in changed["differs_from_current"][0]["call"]


def test_coverage_xdist_asyncio_and_ruff(make):
    waits = "\n\nasync def test_async():\n    assert discount(8, 150) == 0\n"
    ini = "[pytest]\npythonpath = .\nasyncio_mode = auto\naddopts = -n 2 --cov=prices --cov-fail-under=100\n"
    project = make(
        {
            "pytest.ini": ini,
            "prices.py": STUB + "\n\ndef uncovered():\n    unused = 1\n",
            "tests/test_prices.py": TESTS + waits,
            "pyproject.toml": '[tool.audition]\nchecks = ["ruff check --select F prices.py"]\n',
        }
    )
    install(project, "pytest", "pytest-cov", "pytest-xdist", "pytest-asyncio", "ruff")
    run = project.run(WRONG, reply("spare = 1", RIGHT_BODY), ALSO_RIGHT)
    assert [(c["verdict"], c["passed"]) for c in run["candidates"]] == [("failed", 2), ("failed", 4), ("passed", 4)]
    assert "F841" in run["candidates"][1]["reason"]


def test_django_with_a_database(make):
    models = "from django.db import models\n\n\nclass Item(models.Model):\n    price = models.IntegerField()\n\n    @classmethod\n    def cheap(cls): ...\n"
    tests = (
        "from django.test import TestCase\nfrom shop.models import Item\n\nclass Cheap(TestCase):\n"
        "    @classmethod\n    def setUpTestData(cls):\n        Item.objects.create(price=1), Item.objects.create(price=9)\n\n"
        "    def test_one_query(self):\n        with self.assertNumQueries(1):\n"
        "            assert [item.price for item in Item.cheap()] == [1]\n"
    )
    project = make(
        {
            "pytest.ini": "[pytest]\npythonpath = .\nDJANGO_SETTINGS_MODULE = config\n",
            "config.py": "INSTALLED_APPS = ['shop']\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db'}}\n",
            "shop/__init__.py": "",
            "shop/models.py": models,
            "tests/test_prices.py": tests,
        }
    )
    install(project, "pytest", "pytest-django", "django")
    replies = (fenced(f"return cls.objects.filter(price__{test}=5)") for test in ("lt", "gt", "lte"))
    assert project.run(*replies, target="shop/models.py::Item.cheap").verdicts == ["passed", "failed", "passed"]


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_lfs_content_is_there(make):
    project = make()
    project.git("lfs", "install")
    project.git("lfs", "track", "*.bin")
    project.commit({"big.bin": "real", "tests/test_prices.py": "assert open('big.bin').read() == 'real'\n" + TESTS})
    assert project.accept(RIGHT).code == 0


def test_an_editable_install_by_meson_is_used_as_it_was_built(make):
    build = """
        project('shop')
        py = import('python').find_installation()
        py.install_sources('shop/__init__.py', 'shop/prices.py', subdir: 'shop')
        configure_file(input: 'built.in', output: 'built.py', copy: true, install_dir: py.get_install_dir() / 'shop')
    """
    manifest = '[project]\nname = "shop"\nversion = "1"\n[build-system]\nbuild-backend = "mesonpy"\nrequires = []\n'
    files = {
        "shop/__init__.py": "from shop.built import VERSION\n",
        "shop/prices.py": STUB,
        "built.in": "VERSION = 1\n",
    }
    files |= {"pyproject.toml": manifest, "meson.build": build, "prices.py": None, "tests/test_prices.py": SHOP_TESTS}
    project = make(files)
    install(project, "pytest", "meson-python", "ninja")
    uv(project, "pip", "install", "--python", ".venv/bin/python", "--no-build-isolation", "-e", ".")
    before = project.state()
    assert project.run(WRONG, RIGHT, target="shop/prices.py::discount").verdicts == ["failed", "passed"]
    assert project.state() == before


def test_the_interpreter_of_a_poetry_project(make):
    manifest = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["pytest"]\n'
    project = make({"pyproject.toml": manifest + "[tool.poetry]\npackage-mode = false\n"})
    install(project, "poetry")
    tools = (project.root / ".venv").rename(project.home / "tools")
    project.write({project.home / "bin/poetry": f'#!/bin/sh\nexec "{tools}/bin/python" -m poetry "$@"\n'})
    (project.home / "bin/poetry").chmod(0o755)
    project.env["PATH"] += f":{project.home / 'bin'}"
    subprocess.run(["poetry", "env", "use", sys.executable], cwd=project.root, env=project.env, check=True)
    (python,) = project.home.glob(".cache/pypoetry/virtualenvs/*/bin/python")
    uv(project, "pip", "install", "--python", python, "--compile-bytecode", "pytest")
    assert str(python) in project.audition("doctor").stdout
    assert project.run(WRONG, RIGHT).verdicts == ["failed", "passed"]


@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_the_conda_environment_that_the_project_names(make):
    project = make({"environment.yml": "name: shop\n"})
    shutil.rmtree(project.root / ".venv")
    prefix = project.home / "conda/envs/shop"
    subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "python=3.9"], check=True)
    uv(project, "pip", "install", "--python", prefix / "bin/python", "--compile-bytecode", "pytest")
    project.env["MAMBA_ROOT_PREFIX"] = str(project.home / "conda")
    assert str(prefix) in project.audition("doctor").stdout
    assert project.run(WRONG, RIGHT).verdicts == ["failed", "passed"]
